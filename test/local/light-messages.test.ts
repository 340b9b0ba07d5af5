import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { openShop } from '../support/shop.js';

test.each([
  ['a Uint8Array of another realm, as under Jest', runInNewContext('new Uint8Array([1, 2, 3])')],
  ['a view of a part of a buffer', new DataView(new Uint8Array([0, 1, 2, 3, 4]).buffer, 1, 3)],
])("local mode's own client uploads the bytes of %s", async (_, content) => {
  const { client } = await openShop([]);
  await client.uploadArtifact('s', 'a.bin', content);
  expect([...(await client.downloadArtifact('s', 'a.bin')).bytes]).toEqual([1, 2, 3]);
});
