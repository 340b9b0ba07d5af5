/** An http or https URL with no user or password in it, which `fetch` would refuse. */
export function parseHttpUrl(text = ''): URL | undefined {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  return url && /^https?:$/.test(url.protocol) && url.username + url.password === '' ? url : undefined;
}

/** How long a `Retry-After` header asks to wait, whether it gives seconds or a date. */
export function retryAfterMs(headers: Headers | undefined): number | undefined {
  const value = headers?.get('retry-after') || undefined;
  const wait = [Number(value) * 1000, Date.parse(value ?? '') - Date.now()].find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, wait);
}
