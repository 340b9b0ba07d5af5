/*
 * Clients wait for people on moto, in an account of ten functions. docs/performance.md has the method.
 * The arguments are the number of waiters, each with a run of its own, and the seconds for which they are watched.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { createClient } from 'countersign-cdk';
import { startExampleStack, sum } from '../test/aws/cycle.js';
import { loadRelease } from '../test/aws/harness/release.js';
import { RELEASED_COMMITS } from '../test/aws/upgrade/releases.js';
import { approveOnPage, FEW_FUNCTIONS, openGates, startWaiter, untilAnswered, WAITERS } from '../test/aws/waiters.js';

const TARGET = { share: 0.02, seconds: 10 };
const [count = 100, seconds = 60] = process.argv.slice(2).map(Number);

const release = await loadRelease(RELEASED_COMMITS[0]!);
const ways = Object.entries(WAITERS).map(([name, waiter]) => ({ name, waiter, create: createClient }));
const releasedWay = { name: 'wait, in the release', waiter: WAITERS.wait, create: release.createClient };

const cloud = await startExampleStack();
try {
  cloud.lambdas.concurrency = FEW_FUNCTIONS;
  const runs = await openGates(cloud, count);
  while ((await cloud.mails()).length < count) await sleep(1000);
  await cloud.settle();
  const waiters = runs.map((run, n) => {
    // The release's client takes no `fetch`, so its requests are known by their run.
    const { name, create, waiter } = n === 0 ? releasedWay : ways[n % ways.length]!;
    const invocations = () =>
      cloud.lambdas.invocations.filter(({ fn, event }) => fn.id === 'Api' && event.includes(`/runs/${run.run_id}`));
    return { name, ...startWaiter(cloud, create, waiter, run), invocations };
  });
  await untilAnswered(waiters, 3);

  const before = waiters.map(({ invocations }) => invocations().length);
  await sleep(seconds * 1000);
  const used = waiters.map(({ invocations }, n) => invocations().slice(before[n]));

  const rows = [];
  let refusals = 0;
  for (const [n, { name, run, answer }] of waiters.entries()) {
    const clickedAt = performance.now();
    refusals += await approveOnPage(cloud, run);
    const share = sum(used[n]!.map(({ ms = 0 }) => ms)) / 1000 / seconds;
    rows.push(answer.then(({ at }) => ({ name, share, requests: used[n]!.length, delay: (at - clickedAt) / 1000 })));
  }
  const results = await Promise.all(rows);

  console.log(
    '| Waiter | Requests a minute | Holds a function | Longest from the click to the answer | Targets |\n|---|--:|--:|--:|---|',
  );
  for (const { name } of [...ways, releasedWay]) {
    const own = results.filter((each) => each.name === name);
    const mean = (key: 'share' | 'requests') => sum(own.map((each) => each[key])) / own.length;
    const delay = Math.max(...own.map((each) => each.delay));
    const isMet = mean('share') <= TARGET.share && delay <= TARGET.seconds;
    const cells = [((mean('requests') * 60) / seconds).toFixed(1), `${(mean('share') * 100).toFixed(2)}%`];
    console.log(`| ${name} | ${cells.join(' | ')} | ${delay.toFixed(1)} s | ${isMet ? 'met' : 'missed'} |`);
  }
  console.log(`\nAll ${count} got their answers. The page was refused ${refusals} times.`);
  console.log(`Lambda throttled ${cloud.lambdas.throttled.length} invocations.`);
} finally {
  await cloud.close();
}
