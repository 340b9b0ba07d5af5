import * as z from 'zod/mini';
import { sameJson } from '../base/json.js';
import type { JsonObject } from '../base/json-types.js';
import { type Gate, type GateAnswer, type GateOptions, readGateAnswer } from './gate.js';
import { ruleFor } from './gate-rules.js';
import type { Preview, Tool } from './tool.js';
import { type AgentTree, DEFAULT_APPROVAL_TIMEOUT_SECONDS, type GateSetting } from './tree.js';

/* A gate run goes through the same pipeline as any call. This makes the tool that its call stands for. */

export interface OpenedGate {
  readonly name: string;
  readonly args: JsonObject;
  /** The caller's terms. */
  readonly options: GateOptions;
  readonly isClaimable: boolean;
  readonly title?: string;
  readonly preview?: Preview;
}

const ANY_ARGUMENTS = z.any();

/** A rule that asks or denies sets the terms alone. One that asks nobody frees only a run whose approval is used up. */
function gateUnder(rule: Gate, { options, isClaimable }: OpenedGate): Gate {
  const orCallersTerms = (answer: GateAnswer): GateAnswer => {
    const { kind } = readGateAnswer(answer, 'its answer');
    return isClaimable || kind === 'ask' || kind === 'deny' ? answer : options;
  };
  return typeof rule === 'function' ? async (args, ctx) => orCallersTerms(await rule(args, ctx)) : orCallersTerms(rule);
}

export function gateTool({ gateRules, root }: AgentTree, opened: OpenedGate): { node: GateSetting; tool: Tool } {
  const { name, args, options, title, preview } = opened;
  const { gate, budgets } = ruleFor(gateRules, name) ?? {};
  const approvalTimeoutSeconds =
    (gate !== undefined && root?.approvalTimeoutSeconds) || DEFAULT_APPROVAL_TIMEOUT_SECONDS;
  const tool: Tool = {
    name,
    description: '',
    parameters: ANY_ARGUMENTS,
    jsonSchema: { type: 'object' },
    requireConfirmation: gate === undefined ? options : gateUnder(gate, opened),
    budgets,
    // The caller's title and preview are of the caller's arguments, and would mislead beside edited ones.
    title: (shown) => (sameJson(shown, args) && title) || '',
    preview: preview === undefined ? undefined : (shown) => (sameJson(shown, args) ? preview : ''),
    execute(): never {
      throw new Error("A gate run's opener acts on its call, and Countersign never does");
    },
  };
  return { node: { name: 'gate', approvalTimeoutSeconds, interruptOn: new Map() }, tool };
}
