import { type LocalOptions, startLocal } from 'countersign-cdk/local';
import type { Configuration } from 'oidc-provider';
import { expect, test } from 'vitest';
import { CLIENT, startProvider } from '../support/oidc-provider.js';
import { CFO, CONTROLLER } from '../support/shop.js';
import { csrfOf, signIn } from '../support/sign-in.js';
import { isSignedIn, openSite } from './support.js';

const START = '/inbox/sign-in/start';
const BY_SUBJECT = { finance: [CFO, 'risk@example.com', { email: CONTROLLER, principals: ['u-17'] }] };

async function openWithProvider(configuration: Configuration = {}, options: LocalOptions = {}) {
  const provider = await startProvider(configuration);
  const site = await openSite({ signIn: provider.options, approvers: BY_SUBJECT, ...options });
  provider.register(site.shop.local.url);
  return { ...site, provider };
}

test.each<[string, Configuration]>([
  ['puts the address in the ID token', { conformIdTokenClaims: false, features: { userinfo: { enabled: false } } }],
  ['leaves the address to UserInfo', {}],
  ['takes the secret only by Basic', { clientAuthMethods: ['client_secret_basic'] }],
])('a provider that %s signs a person in, and they return to what they opened', async (_name, configuration) => {
  const { browser, provider } = await openWithProvider(configuration);
  const cfo = browser();
  const page = await cfo.get('/inbox/requests/req_3_s?x=1');
  expect(page.status).toBe(200);
  const start = /class="go" href="([^"]+)"/.exec(page.text)![1];

  expect(await provider.signIn(cfo, 'cfo', start)).toMatchObject({ location: '/inbox/requests/req_3_s?x=1' });
  expect((await cfo.get('/inbox')).text).toContain(CFO);
  expect([...cfo.cookies.keys()]).toEqual(['countersign-session-80']);
  await cfo.post('/inbox/sign-out', { csrf: csrfOf(cfo) });
  expect(await isSignedIn(cfo)).toBe(false);
});

test('only a verified address of a member, or a subject among principals, gets in', async () => {
  const { browser, provider } = await openWithProvider();
  const logins = ['flag-as-text', 'u-17', 'unverified', 'false-as-text', 'no-flag', 'kelvin', 'stranger', CFO];
  const admitted: string[] = [];
  for (const login of logins) {
    const person = browser();
    const { status, text } = await provider.signIn(person, login);
    if (await isSignedIn(person)) admitted.push(login);
    else expect([status, text.includes(login), text.includes('<b>someone')]).toEqual([403, true, false]);
  }
  expect(admitted).toEqual(['flag-as-text', 'u-17']);
});

test('taking a subject out of principals ends its session', async () => {
  const { shop, browser, provider } = await openWithProvider();
  const person = browser();
  await provider.signIn(person, 'u-17');
  expect((await person.get('/inbox')).text).toContain(CONTROLLER);
  await shop.restart({}, { approvers: { finance: [CONTROLLER] } });
  expect(await isSignedIn(person)).toBe(false);
});

test("the provider's answer works once, in time, in the browser that set out", async () => {
  const { shop, browser, provider } = await openWithProvider();
  const [cfo, other] = [browser(), browser()];
  const callback = await provider.logIn((await cfo.get(START)).location!, 'cfo');
  const [copy, late] = [browser(cfo.cookies), browser(cfo.cookies)];
  expect((await other.get(callback)).status).toBe(400);
  await other.get(START);
  expect((await other.get(callback)).status).toBe(400);

  expect((await cfo.get(callback)).status).toBe(303);
  expect((await copy.get(callback)).status).toBe(502);
  shop.clock.advance(900);
  expect((await late.get(callback)).status).toBe(400);
  expect(await Promise.all([cfo, other, copy, late].map(isSignedIn))).toEqual([true, false, false, false]);
});

test.each(['nonce', 'code_challenge'])('a code that was issued for another %s is refused', async (name) => {
  const { browser, provider } = await openWithProvider();
  const cfo = browser();
  const url = new URL((await cfo.get(START)).location!);
  expect(url.searchParams.get(name)).toHaveLength(43);
  url.searchParams.set(name, 'a'.repeat(43));
  expect((await cfo.get(await provider.logIn(url.href, 'cfo'))).status).toBe(502);
  expect(await isSignedIn(cfo)).toBe(false);
});

test('the return address cannot be another site, and another account can be asked for', async () => {
  const { browser, provider } = await openWithProvider();
  expect((await provider.signIn(browser(), 'cfo', `${START}?next=//other.example`)).location).toBe('/inbox');
  expect((await browser().get(`${START}?again`)).location).toContain('prompt=login');
});

test('a refusal, a wrong secret and a provider that is down each get a page, and the log says why', async () => {
  const { shop, browser, provider } = await openWithProvider();
  const cfo = browser();
  const state = new URL((await cfo.get(START)).location!).searchParams.get('state');
  expect((await cfo.get(`/inbox/callback?error=access_denied&state=${state}`)).text).toContain('cancelled or refused');

  await shop.restart({}, { signIn: { ...provider.options, clientSecret: 'not-the-secret' } });
  expect(await provider.signIn(cfo, 'cfo')).toMatchObject({ status: 502 });
  expect(JSON.stringify(shop.logs)).toContain('invalid_client');
  expect(JSON.stringify(shop.logs)).not.toContain('not-the-secret');

  provider.close();
  expect(await cfo.get(START)).toMatchObject({ status: 502, text: expect.stringContaining('could not be completed') });
  expect((await cfo.get('/inbox')).status).toBe(200);
});

test('turning it on ends mailed sign-in, with the links and sessions that there were', async () => {
  const { shop, asked } = await openSite();
  const cfo = await signIn(shop, CFO);
  const { asker, link } = await asked();
  await shop.restart({}, { signIn: (await startProvider()).options });

  expect((await asker.post(link)).status).toBe(401);
  expect((await asker.post('/inbox/sign-in', { email: CFO })).status).toBe(401);
  expect(await shop.mailedTo()).toHaveLength(2);
  expect([await isSignedIn(cfo), await isSignedIn(asker)]).toEqual([false, false]);
});

test.each([
  [{ issuer: 'http://login.example.com' }, /signIn\.issuer to "http:.*expected the provider's https/],
  [{ issuer: 'https://login.example.com/.well-known/openid-configuration' }, /with no \/\.well-known/],
  [{ clientId: '' }, /signIn\.clientId to ""/],
  [{ clientSecret: undefined }, /signIn\.clientSecret to a value of type undefined/],
  [{ scope: 'openid' }, /"signIn\.scope"; expected \{ issuer, clientId, clientSecret \}/],
])('startLocal refuses %j', async (mistake, message) => {
  const options = { issuer: 'https://login.example.com', ...CLIENT, ...mistake };
  await expect(startLocal({ signIn: options as any })).rejects.toThrow(message);
});
