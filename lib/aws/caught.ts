import { isObject } from '../core/base/json.js';
import { clip } from '../core/base/limits.js';
import type { RunError } from '../core/journal/events.js';
import type { Caught } from './steps.js';

/** Our own errors, whose messages were written for the run's owner. Others may quote roles, tables or keys. */
const EXPLAINED: Readonly<Record<string, string>> = {
  DefinitionError: 'invalid_definition',
  FormatError: 'unsupported_format',
};

const TIMEOUTS = ['Sandbox.Timedout', 'States.Timeout'];

/** The message in what Lambda reports of a function that failed. */
export function messageIn(cause: string): string {
  try {
    const thrown: unknown = JSON.parse(cause);
    return isObject(thrown) && typeof thrown.errorMessage === 'string' ? thrown.errorMessage : cause;
  } catch {
    return cause;
  }
}

/** The failed run's `error`, from what the state machine caught. */
export function runErrorOf({ error }: Caught): RunError {
  const { Error: name = 'an unknown error', Cause: cause = '' } = error ?? {};
  const code = Object.hasOwn(EXPLAINED, name) ? EXPLAINED[name] : undefined;
  if (code) return { code, message: clip(messageIn(cause), 1_000) };
  if (TIMEOUTS.includes(name)) {
    return { code: 'step_failed', message: "A step kept running out of time; raise its function's timeout" };
  }
  return {
    code: 'step_failed',
    message: `A step kept failing with ${clip(name, 100)}; the stack's logs have the cause`,
  };
}
