import { GetObjectCommand, PutObjectCommand } from '@aws-sdk/client-s3';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import type { Bucket } from './bucket.js';

/* S3 checks the time when a transfer starts, so these need not cover a slow line. */
const UPLOAD_SECONDS = 900;
const DOWNLOAD_SECONDS = 300;

/** A URL works until it expires, so the length and "only if new" are signed to make it good for one body. */
export async function presignUpload(
  bucket: Bucket,
  key: string,
  size: number,
): Promise<{ url: string; headers: Record<string, string> }> {
  const command = new PutObjectCommand({ Bucket: bucket.name, Key: key, ContentLength: size, IfNoneMatch: '*' });
  const url = await getSignedUrl(bucket.client, command, {
    expiresIn: UPLOAD_SECONDS,
    signableHeaders: new Set(['content-length', 'if-none-match']),
  });
  return { url, headers: { 'If-None-Match': '*' } };
}

export function downloadUrl(
  bucket: Bucket,
  key: string,
  headers: { readonly contentType: string; readonly contentDisposition: string },
): Promise<string> {
  const command = new GetObjectCommand({
    Bucket: bucket.name,
    Key: key,
    ResponseContentType: headers.contentType,
    ResponseContentDisposition: headers.contentDisposition,
    ResponseCacheControl: 'no-store',
  });
  return getSignedUrl(bucket.client, command, { expiresIn: DOWNLOAD_SECONDS });
}
