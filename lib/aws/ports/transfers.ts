import type { Blobs, Transfers } from '../../workflow/ports.js';
import { INLINE_BLOB_BYTES, objectKey } from '../layout.js';
import type { Bucket } from './bucket.js';

const presigned = (): Promise<typeof import('./presigned.js')> => import('./presigned.js');

/** Large bodies go between the client and the bucket. A lifecycle rule clears the staging folder. */
export function s3Transfers(bucket: () => Promise<Bucket>, blobs: Blobs): Transfers {
  return {
    async beginUpload(stagingKey, size): ReturnType<Transfers['beginUpload']> {
      return (await presigned()).presignUpload(await bucket(), objectKey('uploads', stagingKey), size);
    },

    async adoptUpload(stagingKey, key): ReturnType<Transfers['adoptUpload']> {
      const store = await bucket();
      const staged = objectKey('uploads', stagingKey);
      const size = await store.sizeOf(staged);
      if (size === undefined) return undefined;
      // The staged object stays: while it exists its URL, which is still valid, cannot store other bytes.
      if (size > INLINE_BLOB_BYTES) await store.copy(staged, objectKey('blobs', key));
      else await blobs.put(key, await store.get(staged));
      return { key, size };
    },

    async downloadUrl(ref, contentType, contentDisposition): Promise<string> {
      const headers = { contentType, contentDisposition };
      return (await presigned()).downloadUrl(await bucket(), objectKey('blobs', ref.key), headers);
    },
  };
}
