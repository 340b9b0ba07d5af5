import { addUsage, type ModelReply } from '../../core/agent/model.js';
import { callIdOf } from '../../core/base/ids.js';
import { LIMITS } from '../../core/base/limits.js';
import type { ModelReplied, Outcome, RunFinished } from '../../core/journal/events.js';
import { endRun } from '../../core/journal/results.js';
import type { RunState } from '../../core/journal/run.js';
import { type CheckedOutput, invalidOutput } from './output.js';
import type { ModelAnswer } from './overflow.js';
import type { StepTokens } from './tokens.js';

/** What one model step came to. */
export interface StepResult {
  readonly agent: string;
  readonly answer: ModelAnswer;
  readonly tokens: StepTokens;
  /** Set for a final reply of an agent that has an `output`. */
  readonly checked?: CheckedOutput;
}

type LastReply = Pick<RunFinished, 'reply' | 'unused_reply'>;

function finished(run: RunState, { agent, tokens }: StepResult, outcome: Outcome, last?: LastReply): RunFinished {
  return Object.assign(endRun(run, outcome), { agent, usage: addUsage(run.usage, tokens.usage) }, last);
}

function replied(run: RunState, { agent, tokens }: StepResult, reply: ModelReply, seq: number): ModelReplied {
  const calls = reply.calls.map(({ provider_id, name, arguments: json }, index) => ({
    id: callIdOf(seq, index),
    provider_id,
    name,
    arguments: json,
  }));
  const spent = { usage: tokens.usage, estimated_tokens: tokens.estimated || undefined };
  return { type: 'model_replied', run: run.seq, agent, text: reply.text, calls, raw: reply.raw, ...spent };
}

/** The one event that stores a step's result, at `seq`. */
export function eventFor(run: RunState, result: StepResult, seq: number): ModelReplied | RunFinished {
  const { answer, tokens, checked } = result;
  if ('error' in answer) return finished(run, result, { status: 'failed', error: answer.error });
  const { reply } = answer;
  const { text, calls, raw } = reply;
  const unused_reply = { text, calls };
  // The run ends in the same event that stores the reply, so no crash can leave its calls to run.
  if (tokens.isPastLimit) return finished(run, result, { status: 'failed', error: tokens.error }, { unused_reply });
  if (calls.length > 0) return replied(run, result, reply, seq);
  if (!checked) return finished(run, result, { status: 'complete', output: text }, { reply: { raw } });
  if ('output' in checked) return finished(run, result, { status: 'complete', ...checked }, { reply: { text, raw } });
  if (run.corrections < LIMITS.outputCorrections) {
    return { ...replied(run, result, reply, seq), correction: checked.problem };
  }
  const outcome = invalidOutput(
    `The model's answer does not fit the agent's output after ${run.corrections} corrections (${checked.problem}); ` +
      'simplify the schema, describe its fields, or use a stronger model',
  );
  return finished(run, result, outcome, { unused_reply });
}
