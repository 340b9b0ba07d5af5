import type { World } from '../world.js';
import { nothingRunsUnapproved, silenceDenies } from './approvals.js';
import { type Facts, gather } from './facts.js';
import { decisionsWakeTheRun, noRunIsStranded } from './progress.js';
import { acknowledgedIsKept, chainHolds } from './record.js';
import { atMostOnce, oneResultInOrder, validOnBothWires } from './results.js';
import { noteSituations } from './situations.js';

export interface Violation {
  readonly check: string;
  readonly problem: string;
}

const CHECKS: Record<string, (facts: Facts) => Iterable<string>> = {
  'promise 1': nothingRunsUnapproved,
  'promise 2': atMostOnce,
  'promise 3': oneResultInOrder,
  'promise 4': silenceDenies,
  'promise 5': acknowledgedIsKept,
  'promise 6': noRunIsStranded,
  'hash chain': chainHolds,
  'prompt wake-up': decisionsWakeTheRun,
  'model wires': validOnBothWires,
  'no error of its own': ({ world }) => world.surprises,
};

export function judge(world: World, rested: boolean): Violation[] {
  if (!rested) return [{ check: 'promise 6', problem: 'The schedule never came to rest' }];
  const facts = gather(world);
  noteSituations(facts);
  return Object.entries(CHECKS).flatMap(([check, find]) => [...find(facts)].map((problem) => ({ check, problem })));
}
