import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { returnPath } from '../../lib/api/sign-in/addresses.js';
import { CFO, CONTROLLER } from '../support/shop.js';
import { signIn } from '../support/sign-in.js';
import { AUDITOR, isSignedIn, openSite } from './support.js';

describe('a mailed link', () => {
  test.each([CFO, AUDITOR])('signs %s in, and returns them to the address that they opened', async (email) => {
    const { shop, browser, latestLink } = await openSite();
    const person = browser();
    const form = await person.get('/inbox/requests/req_3_s?q=a%20b&tool=refund');
    expect(form.status).toBe(200);
    const next = /name="next" value="([^"]*)"/.exec(form.text)![1]!.replaceAll('&amp;', '&');

    await person.post('/inbox/sign-in', { email: ` ${email.toUpperCase()} `, next });
    expect(await shop.local.outbox()).toMatchObject([{ to: email, subject: 'Sign in to Countersign' }]);
    expect((await person.get(await latestLink())).text).toContain(email);
    expect(await isSignedIn(person)).toBe(false);

    const used = await person.post(await latestLink());
    expect(used).toMatchObject({ status: 303, location: '/inbox/requests/req_3_s?q=a%20b&tool=refund' });
    expect((await person.get('/inbox')).text).toContain(email);
  });

  test('survives a scanner that opens and posts it, and a browser that asked for the same address', async () => {
    const { browser, asked } = await openSite();
    const { asker, link } = await asked();
    const [scanner, { asker: other }] = [browser(), await asked()];
    for (const stranger of [scanner, other]) {
      for (const method of ['HEAD', 'GET', 'POST']) {
        const { status, text } = await stranger.send(link, { method });
        expect([status, text.includes(CFO)]).toEqual([403, false]);
      }
      expect(await isSignedIn(stranger)).toBe(false);
    }
    expect((await asker.post(link)).status).toBe(303);
  });

  test('gives one session to racing uses, and none later, even after a restart', async () => {
    const { shop, browser, asked } = await openSite();
    const { asker, link } = await asked();
    const tabs = Array.from({ length: 6 }, () => browser(asker.cookies));
    const replies = await Promise.all(tabs.map((tab) => tab.post(link)));
    expect(replies.map(({ status }) => status).sort()).toEqual([303, 410, 410, 410, 410, 410]);
    expect((await Promise.all(tabs.map(isSignedIn))).filter(Boolean)).toHaveLength(1);
    await shop.restart();
    expect((await asker.post(link)).text).toContain('This link has been used');
  });

  test('works for 15 minutes, and asking again does not spoil it', async () => {
    const { shop, asked, latestLink } = await openSite();
    const { asker, link } = await asked();
    await asker.post('/inbox/sign-in', { email: CFO });
    shop.clock.advance(899);
    expect((await asker.post(link)).status).toBe(303);
    shop.clock.advance(1);
    expect(await asker.post(await latestLink())).toMatchObject({
      status: 410,
      text: expect.stringContaining('expired'),
    });
    shop.clock.advance(86_400);
    expect((await asker.post(link, { replace: 'yes' })).status).toBe(404);
  });

  test('is refused when it names someone else, is cut short, or its person has left', async () => {
    const { shop, asked } = await openSite();
    const { asker, link } = await asked();
    const renamed = link.replace(/[\w-]+(?=\.[\w-]+$)/, (body) =>
      Buffer.from(Buffer.from(body, 'base64url').toString().replace(CFO, CONTROLLER)).toString('base64url'),
    );
    for (const wrong of [renamed, link.slice(0, -1)]) expect((await asker.post(wrong)).status).toBe(404);
    await shop.restart({}, { approvers: { finance: [CONTROLLER] } });
    expect((await asker.post(link)).status).toBe(404);
  });

  test('points at localhost for someone who came by that name, and at no other host that a request names', async () => {
    const { browser, latestLink } = await openSite();
    await browser().post('http://localhost/inbox/sign-in', { email: CFO });
    expect(await latestLink()).toMatch(/^http:\/\/localhost\/inbox\//);
    await browser().post('http://other.example/inbox/sign-in', { email: CFO });
    expect(await latestLink()).toMatch(/^http:\/\/127\.0\.0\.1\/inbox\//);
  });
});

describe('the form', () => {
  test('answers a member, a stranger, a member at their limit and a failed mail alike', async () => {
    const { shop, browser } = await openSite();
    const person = browser();
    await person.get('/inbox');
    async function answer(email: string) {
      const { status, headers, text } = await person.post('/inbox/sign-in', { email });
      return { status, headers: [...headers], text };
    }
    const toStranger = await answer('nobody@example.com');
    for (let count = 0; count < 4; count++) expect(await answer(CFO)).toEqual(toStranger);
    expect(await shop.mailedTo()).toEqual([CFO, CFO, CFO]);

    rmSync(join(shop.data, 'outbox'), { recursive: true });
    writeFileSync(join(shop.data, 'outbox'), 'in the way');
    expect(await answer(CONTROLLER)).toEqual(toStranger);
    expect(shop.logs).toMatchObject([{ message: 'A sign-in link could not be sent' }]);
  });

  test.each(['', 'cfo', `${CFO}, ${CONTROLLER}`, '"><b>@x', `${'a'.repeat(250)}@x.io`])(
    'refuses %j at the field',
    async (email) => {
      const { shop, browser } = await openSite();
      const { status, text } = await browser().post('/inbox/sign-in', { email });
      expect([status, await shop.mailedTo()]).toEqual([400, []]);
      expect(text).toContain('Enter one address');
      expect(text).not.toContain('"><b>');
    },
  );

  test('sends three mails for fifty requests at once, and more after 15 minutes', async () => {
    const { shop, browser, asked } = await openSite();
    await Promise.all(Array.from({ length: 50 }, () => browser().post('/inbox/sign-in', { email: CFO })));
    await asked(CONTROLLER);
    expect(await shop.mailedTo()).toEqual([CFO, CFO, CFO, CONTROLLER]);
    shop.clock.advance(900);
    expect(await isSignedIn(await signIn(shop, CFO))).toBe(true);
  });

  test('sends twenty a day to a person whom a stranger keeps naming, and any of those gets them in', async () => {
    const { shop, browser, latestLink } = await openSite();
    for (let round = 0; round < 9; round++) {
      await Promise.all([1, 2, 3, 4].map(() => browser().post('/inbox/sign-in', { email: CFO })));
      shop.clock.advance(900);
    }
    const cfo = browser();
    await cfo.post('/inbox/sign-in', { email: CFO });
    expect(await shop.mailedTo()).toHaveLength(20);

    expect((await cfo.get(await latestLink())).text).toContain('Email me a new link');
    await cfo.post(await latestLink(), { replace: 'yes' });
    await cfo.post(await latestLink());
    expect(await isSignedIn(cfo)).toBe(true);
  });

  test('limits a scanner that presses the button in each new mail', async () => {
    const { shop, browser, asked, latestLink } = await openSite();
    await asked();
    for (let count = 0; count < 10; count++) await browser().post(await latestLink(), { replace: 'yes' });
    expect(await shop.mailedTo()).toEqual([CFO, CFO, CFO, CFO]);
  });

  test('does not count links that were used', async () => {
    const { shop } = await openSite();
    for (let count = 0; count < 5; count++) await signIn(shop, CFO);
    expect(await shop.mailedTo()).toHaveLength(5);
  });
});

describe('the address to return to', () => {
  test.each([
    'https://other.example/inbox',
    '//other.example/inbox',
    '/\\other.example',
    '/inbox/..//other.example',
    '/inbox/%2e%2e/agent/log',
    '/inboxes',
    '/inbox/sign-out',
    '/inbox/callback?code=1',
    `/inbox?q=${'a'.repeat(1_000)}`,
  ])('is the inbox itself in place of %.40s', async (next) => {
    const { asked } = await openSite();
    const { asker, link } = await asked(CFO, next);
    expect((await asker.post(link)).location).toBe('/inbox');
  });

  test('is the same with a slash at the end', async () => {
    expect((await (await openSite()).browser().get('/inbox/?q=a')).location).toBe('/inbox?q=a');
  });

  test('always stays in the inbox, and fits a header', () => {
    const piece = fc.constantFrom('/', '\\', '..', '%2e', '@', ':', '?', '#', '\r\n', '\t', 'é', '\ud800', 'a.example');
    const staysInside = fc.property(fc.array(piece), (pieces) => {
      expect(returnPath(`/inbox${pieces.join('')}`)).toMatch(/^\/inbox([/?][!-[\]-~]*)?$/);
    });
    fc.assert(staysInside, { seed: 1, numRuns: 2_000 });
  });
});
