import type { Context } from 'hono';
import { INBOX_PATH } from '../../ui/sign-in/paths.js';
import type { Links } from '../../workflow/ports.js';

/** The address travels in a mailed link or a cookie. */
const LONGEST_RETURN = 1_000;

const ANY_ORIGIN = 'https://inbox.invalid';

/** A page of the inbox to go on to after signing in. Anything else, such as another site, gives its first page. */
export function returnPath(wanted: string | null | undefined): string {
  if (!wanted?.startsWith(INBOX_PATH)) return INBOX_PATH;
  const { pathname, search } = new URL(wanted, ANY_ORIGIN);
  const path = pathname + search.replaceAll('\\', '%5C');
  const isPage = /^\/inbox(\/|$)/.test(pathname) && !/^\/inbox\/(sign-in|sign-out|callback)(\/|$)/.test(pathname);
  return isPage && path.length <= LONGEST_RETURN ? path : INBOX_PATH;
}

/** The page that a signed-out person wanted: the one they opened, or the one whose form they sent. */
export function wantedPath(c: Context): string {
  const address = isReading(c) ? c.req.url : (c.req.header('referer') ?? '');
  if (!URL.canParse(address)) return INBOX_PATH;
  const { pathname, search } = new URL(address);
  return returnPath(pathname + search);
}

export function isReading(c: Context): boolean {
  return c.req.method === 'GET' || c.req.method === 'HEAD';
}

/**
 * Where links and the provider send the browser back to: the configured URL, never a host that a request names.
 * Local mode also answers as `localhost`, whose cookies the browser would not send to 127.0.0.1.
 */
export function siteUrl(c: Context, links: Links): string {
  const alias = links.baseUrl().replace(/^http:\/\/127\.0\.0\.1\b/, 'http://localhost');
  return new URL(c.req.url).origin === alias ? alias : links.baseUrl();
}

/** Whether the browser says that another site, or a sibling domain, made this request. */
export function isFromElsewhere(c: Context, links: Links): boolean {
  const site = c.req.header('sec-fetch-site');
  if (site !== undefined && site !== 'same-origin' && site !== 'none') return true;
  const origin = c.req.header('origin');
  return origin !== undefined && ![c.req.url, links.baseUrl()].some((own) => new URL(own).origin === origin);
}
