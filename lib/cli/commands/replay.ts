import { Console } from 'node:console';
import type { Agent } from '../../core/agent/agent.js';
import { checkBudgetsAgree } from '../../core/agent/budget.js';
import { type AgentTree, budgetHoldersOf, buildTree, isGuarded } from '../../core/agent/tree.js';
import { jsonLine } from '../../core/base/json-line.js';
import { clip } from '../../core/base/limits.js';
import { visibleLine } from '../../core/base/visible.js';
import { loadDefaultExport } from '../../loader/load.js';
import { type Change, Replay, type ReplayReport } from '../../replay/replay.js';
import { connect, type RemoteFlags } from '../connect.js';
import { EXIT, type ExitCode } from '../exit.js';
import { prepare } from '../host.js';
import { print, printJson } from '../output.js';
import { Progress } from '../progress.js';

interface ReplayFlags extends RemoteFlags {
  readonly since?: string;
}

const EXAMPLES = 3;
const EXAMPLE_CHARS = 200;
const LABELS = { free: 'let through', approve: 'approved by policy', ask: 'asked', deny: 'denied', unknown: 'unknown' };

function totalsTable({ totals }: ReplayReport): string[] {
  const line = (label: string, was: string | number, now: string | number): string =>
    `  ${label.padEnd(20)}${String(was).padStart(9)}${String(now).padStart(9)}`;
  const answers = Object.keys(LABELS) as (keyof typeof LABELS)[];
  return [line('', 'Was', 'Now'), ...answers.map((each) => line(LABELS[each], totals.was[each], totals.now[each]))];
}

/** The changes by tool and kind, each with its first few calls. */
function changeLines(changed: readonly Change[]): string[] {
  const groups = new Map<string, Change[]>();
  for (const change of changed) {
    const title = `${change.name}: was ${LABELS[change.was]}, now ${LABELS[change.now]}`;
    const group = groups.get(title) ?? [];
    group.push(change);
    groups.set(title, group);
  }
  return [...groups].flatMap(([title, group]) => [
    '',
    `${title} (${group.length})`,
    ...group
      .slice(0, EXAMPLES)
      .map(({ id, example, why }) => `  ${id}  ${example}${why ? `  (${clip(why, EXAMPLE_CHARS)})` : ''}`),
    ...(group.length > EXAMPLES ? [`  and ${group.length - EXAMPLES} more; --json lists them all`] : []),
  ]);
}

function formatReport(report: ReplayReport, tree: AgentTree): string {
  const { calls, changed, totals, notReplayed, toolNames } = report;
  const guarded = [...tree.agents.values()].flatMap((node) =>
    [...node.tools.values()].filter((tool) => isGuarded(node, tool)).map(({ name }) => name),
  );
  const untried = [...new Set(guarded)].filter((name) => !toolNames.has(name));
  const unknown = totals.now.unknown;
  return [
    `Logged calls: ${calls}. Would change: ${changed.length - unknown}. Unknown: ${unknown}.`,
    ...(notReplayed > 0
      ? [`Not replayed: ${notReplayed} (gate runs with no rule, and calls that never reached their gate).`]
      : []),
    ...(untried.length > 0 ? [`The log has no calls to try for: ${untried.join(', ')}.`] : []),
    '',
    ...totalsTable(report),
    ...changeLines(changed),
  ]
    .map((line) => visibleLine(line))
    .join('\n');
}

export async function replay(file: string, flags: ReplayFlags): Promise<ExitCode> {
  const client = connect(flags);
  // What the agent's own code logs would break the report.
  globalThis.console = new Console(process.stderr);
  await prepare(file, {});
  const tree = buildTree((await loadDefaultExport(file)) as Agent);
  checkBudgetsAgree(budgetHoldersOf(tree));

  const since = flags.since === undefined ? 0 : Date.parse(flags.since);
  const replaying = new Replay(tree, since, (args) => clip(jsonLine(args), EXAMPLE_CHARS));
  const progress = new Progress('Read');
  for await (const row of client.log({ since: new Date(replaying.readFrom) })) {
    await replaying.add(row);
    progress.count(row);
  }
  const report = replaying.finish();
  progress.finish();

  const changed = report.changed.map(({ id, name, was, now }) => ({ id, name, was, now }));
  if (flags.json) printJson({ calls: report.calls, changed });
  else print(formatReport(report, tree));
  return EXIT.ok;
}
