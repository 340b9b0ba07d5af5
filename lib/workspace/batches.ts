const BATCH_SIZE = 16;

/** Each item with what `load` gives for it, in order. On AWS each load is a round trip, so several go at once. */
export async function* inBatches<T, R>(items: readonly T[], load: (item: T) => Promise<R>): AsyncGenerator<[T, R]> {
  for (let from = 0; from < items.length; from += BATCH_SIZE) {
    const batch = items.slice(from, from + BATCH_SIZE);
    yield* await Promise.all(batch.map(async (item): Promise<[T, R]> => [item, await load(item)]));
  }
}
