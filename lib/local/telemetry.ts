import { messageOf } from '../core/base/errors.js';
import type { JsonObject } from '../core/base/json.js';
import { logLineOf } from '../core/journal/telemetry.js';
import type { Telemetry } from '../workflow/ports.js';
import type { LocalOptions } from './options.js';

type Line = JsonObject & { readonly message: string };

function problemLine(message: string, error: unknown, fields?: JsonObject): Line {
  return { level: 'error', message, error: messageOf(error), ...fields };
}

function logToStderr(line: Line): void {
  console.error(JSON.stringify(line));
}

export function localTelemetry(log: LocalOptions['log']): Telemetry {
  /** A log that throws, as one on a full disk does, must neither fail a step nor escape from an error handler. */
  function write(line: Line): void {
    try {
      (log ?? logToStderr)(line);
    } catch (error) {
      logToStderr(problemLine('The log function threw', error, { line }));
    }
  }
  return {
    recorded: (sessionId, event) => log && write(logLineOf(sessionId, event)),
    problem: (message, error, fields) => write(problemLine(message, error, fields)),
  };
}
