import * as z from 'zod';
import { defineAgent } from '../../../lib/core/agent/agent.js';
import type { Budget } from '../../../lib/core/agent/budget.js';
import type { Model } from '../../../lib/core/agent/model.js';
import { defineTool } from '../../../lib/core/agent/tool.js';
import { type AgentTree, buildTree } from '../../../lib/core/agent/tree.js';
import { OutcomeUnknownError } from '../../../lib/core/base/errors.js';
import { LIFETIMES } from '../deployment.js';
import { type BudgetName, LIMITS, type Limit, TOOLS, type ToolName, type ToolRules } from './company.js';
import { BEHAVIOURS } from './scenario.js';
import type { Args, BudgetWorld } from './world.js';

const TOOL_SECONDS = 10;
const GATES = { finance: { approvers: 'finance', allowEdit: true }, policy: () => ({ approve: 'Small change' }) };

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
async function execute(world: BudgetWorld, tool: ToolName, args: Args): Promise<string> {
  const { kernel } = world;
  const task = kernel.current!;
  const does = world.started.has(args.ref) ? kernel.pick(['return', 'throw', 'act slowly'] as const) : args.does;
  world.started.add(args.ref);
  if (does === 'act slowly') await kernel.sleep(TOOL_SECONDS * 500);
  if (does === 'act late' || does === 'throw late') await kernel.sleep(TOOL_SECONDS * 4_000);
  if (does === 'throw' || does === 'throw late') throw new Error('The bank said no');
  if (does === 'lose the request') throw new OutcomeUnknownError('The connection dropped');
  const act = (): boolean => {
    // No code outlives the timeout of the function that started it.
    if (kernel.now > task.began + LIFETIMES.tools * 1000) return false;
    const cost = world.quotes.get(task)?.get(args.ref) ?? args.amount;
    world.effects.push({ tool, args, cost, task, time: kernel.now });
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

/** A prompt is the number of a planned run. The model makes that run's calls, and then answers. */
export function budgetedTree(world: () => BudgetWorld): AgentTree {
  const tools = Object.entries<ToolRules>(TOOLS).map(([name, rules]) =>
    defineTool({
      name,
      description: name,
      parameters,
      timeoutSeconds: TOOL_SECONDS,
      idempotent: rules.idempotent,
      requireConfirmation: rules.gate && GATES[rules.gate],
      budgets: budgetsOf(world, rules),
      execute: (args) => execute(world(), name as ToolName, args),
    }),
  );
  const model: Model = {
    id: 'simulated',
    async generate({ messages }) {
      const last = messages.at(-1);
      if (last?.role !== 'user') return { text: 'Done.', calls: [] };
      const calls = world().scenario.runs[Number(last.text)]!.map(({ tool, ...args }, index) => ({
        name: tool,
        arguments: JSON.stringify({ ref: `${last.text}.${index}`, memo: '', ...args }),
      }));
      return { text: '', calls };
    },
  };
  return buildTree(defineAgent({ name: 'desk', model, tools, approvalTimeoutSeconds: 900 }));
}
