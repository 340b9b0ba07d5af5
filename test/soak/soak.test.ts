import { beforeAll, expect, test } from 'vitest';
import { CONTROLLER } from './company.js';
import { type Case, type Evidence, judgeMemory, judgePromises } from './judge.js';
import { soak } from './run.js';

let evidence: Evidence;

beforeAll(async () => {
  evidence = await soak({ seconds: 16, seed: 1, longestLifeMs: 2_000 });
});

/* The caches are still filling when a soak this short ends, so only `npm run soak` judges the server's memory. */
test('with every feature on and the server killed at random, nothing is lost and no promise is broken', () => {
  expect(judgePromises(evidence)).toEqual([]);
  expect(evidence.mostHungSockets).toBeGreaterThan(0);
  expect(evidence.memory[0]!.live).toBeGreaterThan(0);
});

const effectOf = ({ id }: Case, more = {}) => ({ args: { id, dollars: 30, ...more }, at: Date.now() });
const without = (each: Case, type: string) => (each.trail = each.trail.filter((event) => event.type !== type));

test.each<[string, string, (each: Case, all: Evidence) => unknown]>([
  ['denial', 'ran without approval', (each) => each.effects.push(effectOf(each))],
  ['edit', 'ran without approval', (each) => (each.effects = [effectOf(each)])],
  ['guard', 'ran without approval', (each) => (each.effects[0]!.at = each.permits[0]!.at - 1)],
  ['guard', 'ran twice', (each) => each.effects.push(effectOf(each))],
  ['guard', 'never ran', (each) => each.effects.pop()],
  ['guard', 'is not stored as such', (each) => without(each, 'call_finished')],
  ['denial', 'was not carried out', (each) => each.permits.push(effectOf(each))],
  ['approval', 'broken chain', (each) => (each.trail[0].prompt = 'Other')],
  ['approval', 'lost the end', (each) => without(each, 'run_finished')],
  ['approval', 'never ended', (each) => without(each, 'run_finished')],
  ['approval', 'nobody asked for', (each) => each.runs.pop()],
  ['approval', 'lost an acknowledged vote', (each) => each.voters.push(CONTROLLER)],
  ['approval', 'exactly one result', (each) => without(each, 'call_finished')],
  ['silence', 'not denied by silence', (each) => without(each, 'call_finished')],
  ['summary', 'has no summary', (each) => without(each, 'context_trimmed')],
  ['exposed', 'is in the log as []', (each) => each.logRows.pop()],
  ['stream', 'was not announced', (each) => (each.announced = [])],
  ['stream', 'lost an announced event', (each) => each.announced.push({ type: 'run.finished', hash: 'gone' })],
  ['budget', 'overspent', (each) => each.effects.push(effectOf(each, { pot: '0', dollars: 101 }))],
  ['sandbox', 'never finished', (each) => (each.isDone = false)],
  ['sandbox', 'failed: Oops', (each) => (each.error = 'Oops')],
  ['quorum', 'never played', (_, all) => (all.cases = all.cases.filter(({ kind }) => kind !== 'quorum'))],
  ['quorum', 'had a problem', (_, all) => all.problems.push('A step failed')],
  ['quorum', 'never killed', (_, all) => (all.kills = 1)],
  ['quorum', 'held 33 sockets', (_, all) => (all.mostHungSockets = 33)],
])('given a %s story that was tampered with, the judge finds: %s', (kind, finding, tamper) => {
  const copy = structuredClone(evidence);
  tamper(copy.cases.find((each) => each.kind === kind)!, copy);
  expect(judgePromises(copy)).toContainEqual(expect.stringContaining(finding));
});

test('the judge tells memory that levels off from memory that keeps growing', () => {
  const judge = (live: (at: number) => number, resident = (_: number) => 200) =>
    judgeMemory({ memory: Array.from({ length: 60 }, (_, at) => ({ live: live(at), resident: resident(at) })) });
  expect(judge((at) => 50 + Math.min(at, 15) + (at % 3))).toEqual([]);
  expect(judge((at) => 50 + at / 4)).toEqual(['The live memory grew by 14%']);
  expect(
    judge(
      () => 50,
      (at) => 200 + 3 * at,
    ),
  ).toEqual(['The resident memory grew by 34%']);
  expect(judgeMemory({ memory: [] })).toHaveLength(1);
});
