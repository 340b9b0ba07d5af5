import type { LocalOptions } from 'countersign-cdk/local';
import { CFO, openShop } from '../support/shop.js';
import { type Visitor, visitor } from '../support/sign-in.js';

export const AUDITOR = 'audit@example.com';

/** Only the signed-out pages lead to signing in. */
export async function isSignedIn(browser: Visitor) {
  const { status, text } = await browser.get('/inbox');
  return status === 200 && !text.includes('/inbox/sign-in');
}

export async function openSite(options: LocalOptions = {}) {
  const shop = await openShop([], {}, { auditors: [AUDITOR], ...options });
  const browser = (cookies?: Map<string, string>) =>
    visitor((url, init) => shop.local.fetch(url, init), new Map(cookies));
  const latestLink = async () => (await shop.local.outbox()).at(-1)!.link;
  return {
    shop,
    /** A new browser, or a copy of one that has these cookies. */
    browser,
    latestLink,
    /** A new browser that has asked for a link. */
    async asked(email = CFO, next = '/inbox') {
      const asker = browser();
      await asker.post('/inbox/sign-in', { email, next });
      return { asker, link: await latestLink() };
    },
  };
}
