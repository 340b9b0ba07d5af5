import { expect, test } from 'vitest';
import { eventually } from '../scenarios/stage.js';
import type { Cloud } from './harness/cloud.js';
import { CFO } from './people-stack.js';

export function pageChecks(cloudOf: () => Cloud) {
  test("a link's page sends an upload, and takes an edit from a browser through its redirects", async () => {
    const cloud = cloudOf();
    const client = cloud.clientFor('shopper');
    const photo = new Uint8Array([0xff, 0xd8, 0, 0x80]);
    const files = [{ name: 'dent.jpg', content: photo, mimeType: 'image/jpeg' }];
    const run: any = await client.run('goodwill {"dollars":400}', { files });
    const mail = await eventually(
      async () => (await cloud.mails()).find(({ to, text }) => to === CFO && text.includes(run.request_id))!.text,
    );
    expect(mail).toContain('Call: Give 400 € back');
    const link = /^http\S+/m.exec(mail)![0];
    expect(new Uint8Array(await (await fetch(`${link}?upload=0`)).arrayBuffer())).toEqual(photo);

    async function submit(fields: Record<string, string>) {
      const body = new FormData();
      for (const field of Object.entries({ call: run.tools[0].id, 'arg.0': '310,50', ...fields })) body.set(...field);
      const reply = await fetch(link, { method: 'POST', body, headers: { accept: 'text/html' } });
      expect([reply.status, reply.redirected]).toEqual([200, true]);
      return reply.text();
    }
    const reviewed = /name="reviewed" value="(\w+)"/.exec(await submit({ decision: 'edit' }))![1]!;
    expect(await submit({ decision: 'confirm', reviewed })).toMatch(/Your decision is recorded.*Give 310.5 € back/s);
    expect(await client.wait(run)).toMatchObject({ status: 'complete' });
  });
}
