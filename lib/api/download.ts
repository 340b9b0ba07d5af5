import { LIMITS } from '../core/base/limits.js';
import type { StoredDownload } from '../service/files.js';
import type { Blobs } from '../workflow/ports.js';

function attachment(name: string): string {
  const base = (name.split('/').findLast(Boolean) ?? 'download').toWellFormed();
  const encoded = encodeURIComponent(base).replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
  return `attachment; filename="${base.replace(/[^\w .-]/g, '_')}"; filename*=UTF-8''${encoded}`;
}

/** Stored bytes under their own type, yet never as a page of this origin: an attachment, and sandboxed if opened. */
export async function download(blobs: Blobs, find: () => Promise<StoredDownload>): Promise<Response> {
  const { name, mimeType, version, blob } = await find();
  const headers = new Headers({ 'content-security-policy': "sandbox; default-src 'none'" });
  if (version !== undefined) headers.set('x-artifact-version', String(version));
  if (blobs.transfers && blob.size > LIMITS.directTransferBytes) {
    headers.set('location', await blobs.transfers.downloadUrl(blob, mimeType, attachment(name)));
    return new Response(null, { status: 307, headers });
  }
  headers.set('content-type', mimeType);
  headers.set('content-disposition', attachment(name));
  try {
    return new Response(blob.size === 0 ? new Uint8Array() : ((await blobs.get(blob)) as Uint8Array<ArrayBuffer>), {
      headers,
    });
  } catch (error) {
    // If the session was deleted meanwhile, looking again throws the 404 that is the true answer.
    await find();
    throw error;
  }
}
