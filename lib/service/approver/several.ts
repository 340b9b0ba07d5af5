/** Runs `work` for each item, `atOnce` at a time. Once `isLate` says so it starts no more, and returns how many it left. */
export async function forEachOf<Item>(
  items: readonly Item[],
  atOnce: number,
  work: (item: Item) => Promise<void>,
  isLate = (): boolean => false,
): Promise<number> {
  const queue = items.toReversed();
  const worker = async (): Promise<void> => {
    while (queue.length > 0 && !isLate()) await work(queue.pop() as Item);
  };
  await Promise.all(Array.from({ length: atOnce }, worker));
  return queue.length;
}
