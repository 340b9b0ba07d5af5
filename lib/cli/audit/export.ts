import { describe, InvalidInputError } from '../../core/base/errors.js';
import { isObject } from '../../core/base/json.js';
import { parseEvent } from '../../core/journal/chain.js';
import type { JournalEvent } from '../../core/journal/events.js';
import { readText } from '../files.js';

const EXPECTED = 'expected one event a line; export it with countersign audit --format jsonl';

function isEvent(line: string): boolean {
  try {
    const value: unknown = JSON.parse(line);
    return isObject(value) && typeof value.v === 'number' && typeof value.seq === 'number';
  } catch {
    return false;
  }
}

/** The events of a JSON Lines export. */
export function readExport(path: string): JournalEvent[] {
  const events = readText(path)
    .split('\n')
    .flatMap((line, index) => {
      if (line.trim() === '') return [];
      if (isEvent(line)) return [parseEvent(line)];
      throw new InvalidInputError(`Line ${index + 1} of ${path} is ${describe(line)}; ${EXPECTED}`);
    });
  if (events.length === 0) throw new InvalidInputError(`${path} is empty; ${EXPECTED}`);
  return events;
}
