import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { openSite } from '../sign-in/support.js';
import { startProvider } from '../support/oidc-provider.js';
import { CFO } from '../support/shop.js';
import { signInWith } from './sign-in.js';
import { expectAccessible, open, press, sees } from './support.js';

const SERVED = { port: 0 };

async function ask(page: Page) {
  await page.getByLabel('Work email').fill(CFO);
  await press(page, 'Email me a sign-in link');
  await sees(page, 'Check your mail');
}

test('by keyboard and without JavaScript, on localhost, a person signs in and gets the page they wanted', async () => {
  const { shop, latestLink } = await openSite(SERVED);
  const wanted = `${shop.local.url.replace('127.0.0.1', 'localhost')}/inbox?q=kettle`;
  const page = await open(wanted, { javaScriptEnabled: false });
  await page.keyboard.press('Tab');
  await page.keyboard.type(`${CFO}\n`);
  await sees(page, 'Check your mail');
  await page.goto(await latestLink());
  for (const key of ['Tab', 'Enter']) await page.keyboard.press(key);
  await page.waitForURL(wanted);
  await sees(page, CFO);
});

test('a link that is opened on another device gets that device a link of its own', async () => {
  const { shop, latestLink } = await openSite(SERVED);
  const laptop = await open(`${shop.local.url}/inbox`);
  await expectAccessible(laptop, 'sign-in-form');
  await ask(laptop);
  await laptop.getByText('No mail?').click();
  await expectAccessible(laptop, 'sign-in-sent');

  const phone = await open(await latestLink());
  await sees(phone, 'This link is for another browser');
  await expectAccessible(phone, 'sign-in-elsewhere');
  await press(phone, 'Email me a new link');
  await sees(phone, 'Check your mail');
  await phone.goto(await latestLink());
  await expectAccessible(phone, 'sign-in-finish');
  await press(phone, 'Sign in');
  await phone.waitForURL(`${shop.local.url}/inbox`);
  await sees(phone, CFO);
  expect(await phone.evaluate('document.cookie')).toBe('');
});

test('signing out leaves nothing to go back to', async () => {
  const { shop } = await openSite(SERVED);
  const page = await open(`${shop.local.url}/inbox`);
  await signInWith(page, shop.local, CFO);
  await press(page, 'Sign out');
  await sees(page, 'You are signed out');
  await expectAccessible(page, 'sign-in-signed-out');
  await page.goBack();
  await page.getByLabel('Work email').waitFor();
});

test('at a provider on another site, an unknown account is turned away and a known one gets in', async () => {
  const provider = await startProvider();
  const { shop } = await openSite({ ...SERVED, signIn: provider.options });
  // To a browser, localhost and the provider's 127.0.0.1 are different sites.
  const site = shop.local.url.replace('127.0.0.1', 'localhost');
  provider.register(site);
  const page = await open(`${site}/inbox?q=kettle`);
  // This tab is meant to leave its origin, for the provider's alone.
  const origins = new Set<string>();
  page
    .context()
    .removeAllListeners('request')
    .on('request', (request) => origins.add(new URL(request.url()).origin));
  await expectAccessible(page, 'sign-in-provider');

  async function logIn(link: string, login: string) {
    await page.getByRole('link', { name: link }).click();
    await page.locator('[name=login]').fill(login);
    await page.locator('[name=password]').fill('any');
    await press(page, 'Sign-in');
    await press(page, 'Continue');
  }
  await logIn('Sign in with your work account', 'stranger');
  await sees(page, '<b>someone</b>@example.com');
  await expectAccessible(page, 'sign-in-unknown');
  await logIn('Use another account', 'cfo');
  await page.waitForURL(`${site}/inbox?q=kettle`);
  expect(origins).toEqual(new Set([site, provider.issuer]));
  await sees(page, CFO);
});
