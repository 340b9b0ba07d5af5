import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import Provider, { type Configuration } from 'oidc-provider';
import { onTestFinished, vi } from 'vitest';
import { type Visitor, visitor } from './sign-in.js';

export const CLIENT = { clientId: 'the-inbox', clientSecret: 'a secret: with+odd/characters%' };

/** Claims by login, which is also the `sub`. */
const ACCOUNTS: Record<string, object> = {
  cfo: { email: 'CFO@example.com', email_verified: true },
  'flag-as-text': { email: 'cfo@example.com', email_verified: 'true' },
  unverified: { email: 'cfo@example.com', email_verified: false },
  'false-as-text': { email: 'cfo@example.com', email_verified: 'false' },
  'no-flag': { email: 'cfo@example.com' },
  kelvin: { email: 'ris\u212a@example.com', email_verified: true },
  stranger: { email: '<b>someone</b>@example.com', email_verified: true },
};

const key = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' });

/** A real provider on loopback, for one test. It serves once `register` has told it the site's URL. */
export async function startProvider(configuration: Configuration = {}) {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const issuer = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  function close() {
    server.close();
    server.closeAllConnections();
  }
  onTestFinished(close);

  function register(site: string) {
    // It warns that its memory store and its own login pages are not for production.
    const warnings = vi.spyOn(console, 'warn').mockImplementation(() => {});
    const provider = new Provider(issuer, {
      clients: [
        { client_id: CLIENT.clientId, client_secret: CLIENT.clientSecret, redirect_uris: [`${site}/inbox/callback`] },
      ],
      findAccount: (_context, sub) => ({ accountId: sub, claims: () => ({ sub, ...ACCOUNTS[sub] }) }),
      claims: { email: ['email', 'email_verified'] },
      pkce: { required: () => true },
      jwks: { keys: [key] },
      cookies: { keys: ['for tests'] },
      ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
      ...configuration,
    });
    warnings.mockRestore();
    // Its pages would make a browser fetch a font from the internet.
    provider.use(async (context, next) => {
      await next();
      if (typeof context.body === 'string') context.body = context.body.replace(/@import url\(.*?\);/g, '');
    });
    server.on('request', provider.callback());
  }

  /** Goes through the provider's own pages, and gives the address to which it sends the browser back. */
  async function logIn(authorizationUrl: string, login: string) {
    const browser = visitor(fetch);
    let url = authorizationUrl;
    while (url.startsWith(`${issuer}/`)) {
      const page = await browser.get(url);
      const prompt = /name="prompt" value="(\w+)"/.exec(page.text)?.[1];
      const { location } = prompt ? await browser.post(url, { prompt, login, password: 'any' }) : page;
      if (!location) throw new Error(`The provider answered ${page.status}: ${page.text}`);
      url = new URL(location, url).href;
    }
    return url;
  }

  return {
    issuer,
    options: { issuer, ...CLIENT },
    register,
    logIn,
    close,
    /** The whole way from the site and back. Gives the site's last reply. */
    async signIn(browser: Visitor, login: string, start = '/inbox/sign-in/start') {
      return browser.get(await logIn((await browser.get(start)).location!, login));
    },
  };
}
