/** How long a function goes on with a secret's old value. */
export const SECRET_CACHE_MS = 5 * 60_000;

/** Shares one result of `load` for `maxAgeMs`. A failure is not kept, so the next call tries again. */
export function cached<T>(load: () => Promise<T>, maxAgeMs = Number.POSITIVE_INFINITY): () => Promise<T> {
  let held: { readonly value: Promise<T>; readonly until: number } | undefined;
  return () => {
    if (held && Date.now() < held.until) return held.value;
    const value = load().catch((error: unknown) => {
      if (held?.value === value) held = undefined;
      throw error;
    });
    held = { value, until: Date.now() + maxAgeMs };
    return value;
  };
}
