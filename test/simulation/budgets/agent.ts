import * as z from 'zod';
import { defineAgent } from '../../../lib/core/agent/agent.js';
import type { Budget } from '../../../lib/core/agent/budget.js';
import type { GateAnswer } from '../../../lib/core/agent/gate.js';
import type { GateRule } from '../../../lib/core/agent/gate-rules.js';
import type { Model } from '../../../lib/core/agent/model.js';
import { defineTool } from '../../../lib/core/agent/tool.js';
import { type AgentTree, buildTree } from '../../../lib/core/agent/tree.js';
import { OutcomeUnknownError } from '../../../lib/core/base/errors.js';
import { LIFETIMES } from '../deployment.js';
import { Injected } from '../kernel.js';
import { type BudgetName, LIMITS, type Limit, POLICIES, TOOLS, type ToolName, type ToolRules } from './company.js';
import { BEHAVIOURS } from './scenario.js';
import type { Args, BudgetWorld, Entry } from './world.js';

const TOOL_SECONDS = 10;

const parameters = z.object({
  ref: z.string(),
  amount: z.number(),
  account: z.string(),
  memo: z.string(),
  does: z.enum(BEHAVIOURS),
});

/** The tool pays at the rate that its own step was last quoted. */
function quote(world: BudgetWorld, { ref, amount }: Args): number {
  const task = world.kernel.current!;
  const cost = amount * world.exchangeRate;
  world.quotes.set(task, (world.quotes.get(task) ?? new Map()).set(ref, cost));
  return cost;
}

/** It keeps its side of the promise: it throws a plain error only where it has had no effect. */
export async function execute(world: BudgetWorld, entry: Omit<Entry, 'time'>): Promise<string> {
  const { kernel } = world;
  const { tool, args, task } = entry;
  const { began } = kernel.current!;
  const isRepeat = world.entries.some((earlier) => earlier.args.ref === args.ref);
  const does = isRepeat ? kernel.pick(['return', 'throw', 'act slowly'] as const) : args.does;
  world.entries.push({ ...entry, time: kernel.now });
  if (does === 'act slowly') await kernel.sleep(TOOL_SECONDS * 500);
  if (does === 'act late' || does === 'throw late') await kernel.sleep(TOOL_SECONDS * 4_000);
  if (does === 'throw' || does === 'throw late') throw new Error('The bank said no');
  if (does === 'lose the request') throw new OutcomeUnknownError('The connection dropped');
  const act = (): boolean => {
    // No code outlives the timeout of the function that started it.
    if (kernel.now > began + LIFETIMES.tools * 1000) return false;
    const cost = world.quotes.get(task)?.get(args.ref) ?? args.amount;
    world.effects.push({ ...entry, cost, time: kernel.now });
    kernel.log(`EFFECT ${tool} ${args.ref} ${cost}`);
    return true;
  };
  const hasActed =
    does !== 'hang' &&
    (await kernel.call('tool effect', act).catch(() => {
      throw new OutcomeUnknownError('The bank did not answer');
    }));
  if (!hasActed || does === 'act and hang') await new Promise(() => {});
  if (does === 'lose the answer') throw new OutcomeUnknownError('The connection dropped');
  return 'done';
}

function budgetsOf(world: () => BudgetWorld, { budgets, converts }: ToolRules): Budget<Args>[] {
  return Object.entries(budgets).map(([name, over]) => {
    const { max, windowSeconds, perAccount, countsCalls }: Limit = LIMITS[name as BudgetName];
    return {
      name,
      max,
      windowSeconds,
      amount: countsCalls ? undefined : (args) => (converts ? quote(world(), args) : args.amount),
      per: perAccount ? ({ account }) => account : undefined,
      over: over === 'hard' ? undefined : { ...over, allowEdit: true },
    };
  });
}

function shiftingGate({ kernel, policy, rulings }: BudgetWorld): GateAnswer {
  rulings.push({ task: kernel.current!, policy, time: kernel.now });
  const answer = POLICIES[policy];
  if (answer === undefined) throw new Injected('The gate failed');
  return answer;
}

/**
 * A prompt is the number of a planned run. The model makes that run's calls, and then answers. Every tool is also
 * exposed, and its gate and budgets are the rule for gate runs of its name.
 */
export function budgetedTree(world: () => BudgetWorld): AgentTree {
  const gateOf = {
    finance: { approvers: 'finance', allowEdit: true },
    policy: () => ({ approve: 'Small change' }),
    shifting: () => shiftingGate(world()),
  };
  const tools = Object.entries<ToolRules>(TOOLS).map(([name, rules]) =>
    defineTool({
      name,
      description: name,
      parameters,
      timeoutSeconds: TOOL_SECONDS,
      idempotent: rules.idempotent,
      requireConfirmation: rules.gate && gateOf[rules.gate],
      budgets: budgetsOf(world, rules),
      execute: (args, { runId }) =>
        execute(world(), { runId, tool: name as ToolName, args, task: world().kernel.current! }),
    }),
  );
  const model: Model = {
    id: 'simulated',
    async generate({ messages }) {
      const last = messages.at(-1);
      if (last?.role !== 'user') return { text: 'Done.', calls: [] };
      const calls = world().scenario.runs![Number(last.text)]!.map(({ tool, ...args }, index) => ({
        name: tool,
        arguments: JSON.stringify({ ref: `${last.text}.${index}`, memo: '', ...args }),
      }));
      return { text: '', calls };
    },
  };
  const gates = Object.fromEntries(
    tools.map(({ name, requireConfirmation: gate, budgets }) => [name, { ...(gate && { gate }), budgets } as GateRule]),
  );
  return buildTree(defineAgent({ name: 'desk', model, tools, expose: true, gates, approvalTimeoutSeconds: 900 }));
}
