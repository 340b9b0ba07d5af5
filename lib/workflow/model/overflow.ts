import { addUsage, type ModelReply } from '../../core/agent/model.js';
import type { RunError, Trim } from '../../core/journal/events.js';

/** A reply, with the trim that it took if the prompt had to be shortened; or why there is none. */
export type ModelAnswer = { readonly reply: ModelReply; readonly trim?: Trim } | { readonly error: RunError };

/** Servers word an overflow as they like, and some answer it with a 500. A user's `Model` may throw any error. */
const MAY_BE_OVERFLOW = ['model_bad_request', 'model_unavailable', 'model_error'];
/** Every model's context holds a request of this size. */
const ALWAYS_FITS_BYTES = 2_000;

export interface Attempts {
  /** The size of the request that failed. */
  readonly bytes: number;
  /** Ever shorter prompts. */
  readonly trims: readonly Trim[];
  /** Asks the model under `trim`, or with the prompt as it was. */
  ask(trim?: Trim): Promise<ModelAnswer>;
}

function isStillTooLong({ code }: RunError, first: RunError): boolean {
  return code === first.code || code === 'context_overflow';
}

/** Asks under each trim in turn, until the model replies or fails for another reason. */
async function firstThatFits(
  error: RunError,
  trims: readonly (Trim | undefined)[],
  ask: Attempts['ask'],
): Promise<ModelAnswer> {
  let answer: ModelAnswer = { error };
  for (const trim of trims) {
    answer = await ask(trim);
    if ('reply' in answer) return { ...answer, trim };
    if (!isStillTooLong(answer.error, error)) break;
  }
  return answer;
}

/**
 * After a failed request, gets a reply to a shorter prompt if the prompt's size was the cause. A trim is returned only
 * with a reply, so a request that nothing can save costs the session none of its history.
 */
export async function recoverFromOverflow(error: RunError, { bytes, trims, ask }: Attempts): Promise<ModelAnswer> {
  if (error.code === 'context_overflow') return firstThatFits(error, trims, ask);
  const shortest = trims.at(-1);
  if (!shortest || bytes <= ALWAYS_FITS_BYTES || !MAY_BE_OVERFLOW.includes(error.code)) return { error };

  // If the shortest prompt fails too, a shorter history is no cure.
  const probe = await ask(shortest);
  if ('error' in probe) return { error };
  // The whole prompt goes first again, since the failure may have been a passing one.
  const answer = await firstThatFits(error, [undefined, ...trims.slice(0, -1)], ask);
  if ('reply' in answer) {
    const { usage } = probe.reply;
    return usage ? { ...answer, reply: { ...answer.reply, usage: addUsage(usage, answer.reply.usage) } } : answer;
  }
  return isStillTooLong(answer.error, error) ? { ...probe, trim: shortest } : answer;
}
