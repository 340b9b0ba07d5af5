import type { Call } from '../../core/run.js';
import { ownRun } from '../steps/open-session.js';
import type { Scene } from './scene.js';

/**
 * Notes how a call stands before it is planned, and returns a test of whether it still stands so. Each write that
 * follows from the plan asks that test, which is what keeps two attempts at one step from both acting.
 */
export function watchCall({ cursor, run }: Scene, call: Call): () => boolean {
  const { attempts, ticket } = call;
  return () =>
    ownRun(cursor, run) !== undefined && !call.result && call.attempts === attempts && call.ticket === ticket;
}
