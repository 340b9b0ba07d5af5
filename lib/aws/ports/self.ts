import type { LaterWork } from '../../api/later.js';
import { cached } from './cached.js';

const self = cached(async () => {
  const { RemoteFunction } = await import('./functions.js');
  return new RemoteFunction<LaterWork>(process.env.AWS_LAMBDA_FUNCTION_NAME ?? '');
});

/** Lambda freezes a function once it has answered, so the Api function sends itself the work that is to follow. */
export async function tellSelf(input: LaterWork): Promise<void> {
  await (await self()).tell(input);
}
