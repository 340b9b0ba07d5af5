import type { Local } from 'countersign-cdk/local';
import type { Page } from 'playwright-core';

/** Opens an address of the inbox signed out, and signs in as a person would. */
export async function signInWith(page: Page, local: Local, email: string, path = '/inbox') {
  await page.goto(local.url + path);
  await page.getByLabel('Work email').fill(email);
  await page.getByRole('button', { name: 'Email me a sign-in link' }).click();
  await page.getByRole('heading', { name: 'Check your mail' }).waitFor();
  await page.goto((await local.outbox()).findLast((mail) => mail.to === email)!.link);
  await page.getByRole('button', { name: 'Sign in' }).click();
  await page.waitForURL((url) => !url.pathname.startsWith('/inbox/sign-in'));
}
