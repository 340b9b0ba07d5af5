/** Parses an http or https URL. One that holds a user or password is refused by default, as `fetch` would refuse it. */
export function parseHttpUrl(text = '', { allowCredentials = false } = {}): URL | undefined {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) return undefined;
  return allowCredentials || url.username + url.password === '' ? url : undefined;
}

/** How long a `Retry-After` header asks to wait, whether it gives seconds or a date. */
export function retryAfterMs(headers: Headers | undefined): number | undefined {
  const value = headers?.get('retry-after') || undefined;
  const wait = [Number(value) * 1000, Date.parse(value ?? '') - Date.now()].find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, wait);
}
