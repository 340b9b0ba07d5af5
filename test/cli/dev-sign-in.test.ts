import { expect, test } from 'vitest';
import { isSignedIn } from '../sign-in/support.js';
import { CLIENT, startProvider } from '../support/oidc-provider.js';
import { visitor } from '../support/sign-in.js';
import { project } from './harness.js';

test('dev says where the inbox is, and signs people in at the provider that its flags name', async () => {
  const provider = await startProvider();
  const flags = ['--auditor', 'cfo@example.com', '--oidc-issuer', provider.issuer, '--oidc-client-id', CLIENT.clientId];
  await expect(project().dev(flags)).rejects.toThrow(/COUNTERSIGN_OIDC_CLIENT_SECRET is missing/);

  const dev = await project().dev(flags, { env: { COUNTERSIGN_OIDC_CLIENT_SECRET: CLIENT.clientSecret } });
  const [, inbox, callback] = await dev.prints(/sign in at (\S+)\n.*redirect URI (\S+)\n/);
  expect([inbox, callback]).toEqual([`${dev.url}/inbox`, `${dev.url}/inbox/callback`]);
  provider.register(dev.url);
  const cfo = visitor((url, init) => fetch(new URL(url, dev.url), init));
  await provider.signIn(cfo, 'cfo');
  expect(await isSignedIn(cfo)).toBe(true);
});
