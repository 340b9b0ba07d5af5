import type { Call } from '../../core/journal/run.js';
import { ifStillOpen } from '../steps/open-session.js';
import type { StepContext } from './scene.js';

/**
 * Notes how a call stands before it is planned, and returns a test of whether it still stands so. Each write that
 * follows from the plan asks that test, which is what keeps two attempts at one step from both acting.
 */
export function watchCall({ journal, run }: StepContext, call: Call): () => boolean {
  const { attempts, approval } = call;
  return () =>
    ifStillOpen(journal, run) !== undefined && !call.result && call.attempts === attempts && call.approval === approval;
}
