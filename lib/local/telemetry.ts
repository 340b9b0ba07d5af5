import { messageOf } from '../core/errors.js';
import { logLineOf } from '../core/telemetry.js';
import type { Telemetry } from '../workflow/ports.js';
import type { LocalOptions } from './options.js';

export function localTelemetry(log: LocalOptions['log']): Telemetry {
  return {
    recorded: (sessionId, event) => log?.(logLineOf(sessionId, event)),
    problem(message, error, fields): void {
      const line = { level: 'error', message, error: messageOf(error), ...fields };
      if (log) log(line);
      else console.error(JSON.stringify(line));
    },
  };
}
