import { CSRF_HEADER } from '../../sign-in/paths.js';
import { one, setText } from './dom.js';
import { localize } from './times.js';

export const SIGNED_OUT = 'You are signed out. Reload the page to sign in again.';

export function warn(text: string): void {
  setText(one('#toast'), text);
}

/** Fetches one of the inbox's pages. `undefined` if it is still at `version`. Throws a message for the reader. */
export async function fetchPage(
  url: string,
  { version, form }: { version?: string; form?: URLSearchParams } = {},
): Promise<Document | undefined> {
  const response = await fetch(url, {
    method: form ? 'POST' : 'GET',
    body: form,
    headers: { [CSRF_HEADER]: document.body.dataset.csrf ?? '', ...(version && { 'if-none-match': `"${version}"` }) },
    signal: AbortSignal.timeout(60_000),
  }).catch(() => undefined);
  if (response?.status === 304) return undefined;
  if (response?.status === 401) throw new Error(SIGNED_OUT);
  if (!response || response.status >= 500) {
    throw new Error(
      form
        ? 'No answer came, so that may not be recorded. Sending it again does no harm.'
        : 'The server cannot be reached, so this list may be out of date.',
    );
  }
  const page = new DOMParser().parseFromString(await response.text(), 'text/html');
  if (!response.ok) throw new Error(one('[role=alert]', page)?.textContent || 'That was refused. Reload the page.');
  localize(page);
  return page;
}
