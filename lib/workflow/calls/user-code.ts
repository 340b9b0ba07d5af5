import type { ToolServices } from '../services.js';
import type { ParsedCall } from './gating.js';
import type { StepContext } from './scene.js';
import { within } from './timeout.js';

/** Runs a tool, schema, gate, preview or facts function. Its signal aborts when its time is up or the process stops. */
export function runUserCode<T>(
  { clock, stopped, onAbandonedWork }: ToolServices,
  seconds: number,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  return within(clock, seconds, (timeout) => {
    const controller = new AbortController();
    const stop = (): void => controller.abort(stopped?.reason);
    stopped?.addEventListener('abort', stop);
    timeout.addEventListener('abort', () => {
      stopped?.removeEventListener('abort', stop);
      onAbandonedWork?.();
      controller.abort(timeout.reason);
    });
    return work(controller.signal).finally(() => stopped?.removeEventListener('abort', stop));
  });
}

/** Gives operators the detail of a failure. It can hold secrets or the names of groups, so nobody else gets it. */
export function reportFailure(
  { services, run }: StepContext,
  { call }: ParsedCall,
  part: 'gate' | 'preview' | 'facts',
  error: unknown,
): void {
  const fields = { session_id: run.sessionId, run_id: run.id, call: call.id, tool: call.name };
  services.telemetry.problem(`The ${part} of a tool failed`, error, { ...fields, metric: 'HooksFailed' });
}
