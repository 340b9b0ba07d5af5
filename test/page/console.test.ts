import { expect, test } from 'vitest';
import { openShop } from '../support/shop.js';

test('the console is served with its script, runs no other, and says that the model is scripted', async () => {
  const shop = await openShop([]);
  const page = await shop.http('GET', '/');
  expect(page.headers.get('content-security-policy')).toMatch(/^default-src 'none';.*; script-src 'self'; connect-src/);
  expect(String(page.bytes)).toContain('Scripted model');

  const script = await shop.http('GET', /<script type="module" src="([^"]+)"/.exec(String(page.bytes))![1]!);
  expect(script.headers.get('content-type')).toContain('text/javascript');
  expect(String(script.bytes)).toContain('x-countersign-user');
  expect(String(script.bytes)).not.toContain('"node:');
});
