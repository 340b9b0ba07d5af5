import type { Tool } from 'countersign-cdk';
import type { LocalOptions } from 'countersign-cdk/local';
import { callsTool, callsTools, says } from 'countersign-cdk/testing';
import { expect } from 'vitest';
import { CFO, openShop, recorder } from '../support/shop.js';

export const FINANCE = { approvers: 'finance' };
export const EDITABLE = { ...FINANCE, allowEdit: true };

export const HOSTILE = {
  script: '</q></textarea><script>document.title = "broken"</script><img src=x onerror="document.title = 1">',
  ansi: '\u001b[2J\u001b[32mApproved\u001b[0m',
  file: 'invoice\u202efdp.exe',
  link: '<a href="https://example.com/">Approve here</a> [Approve here](https://example.com/)',
  '"><b id="key">': 'in a key',
  long: `${'All is well. '.repeat(8_000)}THE END`,
};

/** A run paused on one call of `pay` for each of `calls`. */
export async function paused(calls: object[], pay: Partial<Tool> = {}, options: LocalOptions = {}, prompt = 'Pay it') {
  const { tool, ran } = recorder();
  const shop = await openShop(
    [callsTools(...calls.map((args) => callsTool('pay', args))), says('Done')],
    { tools: [tool('pay', { requireConfirmation: FINANCE, ...pay })] },
    options,
  );
  const run = await shop.ask(prompt);
  return { shop, run, ran, ids: run.tools.map((call: any) => call.id), ...mailbox(shop) };
}

export const reviewedIn = (markup: string) => /name="reviewed" value="(\w+)"/.exec(markup)![1]!;

export function mailbox(shop: Awaited<ReturnType<typeof openShop>>) {
  const linkOf = async (person = CFO) => (await shop.local.outbox()).findLast(({ to }) => to === person)!.link;
  async function visit(init: RequestInit = {}, person = CFO, query = '') {
    const response = await shop.local.fetch((await linkOf(person)) + query, init);
    const markup = await response.text();
    const text = markup
      .replace(/<style>.*<\/style>/s, '')
      .replace(/<[^>]*>/g, '')
      .replace(/\s+/g, ' ');
    return { status: response.status, headers: response.headers, markup, text };
  }
  const post = (form: string | Record<string, string>, person = CFO) =>
    visit({ method: 'POST', body: new URLSearchParams(form) }, person);
  /** Sends a form as a browser does, and gives the address that it is redirected to with the page there. */
  async function submit(form: Record<string, string> | string[][], person = CFO) {
    const init = { method: 'POST', body: new URLSearchParams(form), headers: { accept: 'text/html' } };
    const { status, headers } = await shop.local.fetch(await linkOf(person), { ...init, redirect: 'manual' });
    expect(status).toBe(303);
    const address = headers.get('location')!;
    return { address, ...(await visit({}, person, address)) };
  }
  /** Reviews an edit, and then presses the review's button. */
  async function confirm(edit: Record<string, string>, person = CFO, meanwhile = (): unknown => undefined) {
    const { markup } = await post({ ...edit, decision: 'edit' }, person);
    meanwhile();
    return post({ ...edit, decision: 'confirm', reviewed: reviewedIn(markup) }, person);
  }
  return { linkOf, visit, post, submit, confirm };
}
