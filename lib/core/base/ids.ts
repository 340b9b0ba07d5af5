import { CountersignError, describe, InvalidInputError } from './errors.js';

/** A place in a journal. Run and request ids spell one out, so that reading can start there. */
export interface Position {
  readonly sessionId: string;
  readonly seq: number;
}

export const SESSION_ID = /^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$/;
const POSITION = /^(run|req)_([1-9]\d{0,11})_(.+)$/;

export function checkSessionId(id: string): string {
  if (SESSION_ID.test(id)) return id;
  throw new InvalidInputError(
    `session_id is ${describe(id)}; expected 1-128 of A-Z a-z 0-9 . _ - starting with a letter or digit; ` +
      'choose another or leave it out',
  );
}

/** 96 random bits in hex, from the three wholly random groups of a UUID, which Node makes faster than random bytes. */
export function randomId(): string {
  const uuid = crypto.randomUUID();
  return uuid.slice(0, 8) + uuid.slice(9, 13) + uuid.slice(24);
}

export function runIdOf(sessionId: string, seq: number): string {
  return `run_${seq}_${sessionId}`;
}

export function requestIdOf(sessionId: string, seq: number): string {
  return `req_${seq}_${sessionId}`;
}

/** The id of the `index`th call that the event at `seq` introduces. */
export function callIdOf(seq: number, index: number): string {
  return `call_${seq}_${index}`;
}

export function parseId(kind: 'run' | 'req', id: string): Position | undefined {
  const [, found, seq, sessionId = ''] = POSITION.exec(id) ?? [];
  return found === kind && SESSION_ID.test(sessionId) ? { sessionId, seq: Number(seq) } : undefined;
}

/** As `parseId`, for an id that our own code made. */
export function positionOf(kind: 'run' | 'req', id: string): Position {
  const position = parseId(kind, id);
  if (position) return position;
  throw new CountersignError('invalid_payload', `The payload names ${describe(id)}, which is no ${kind} id`);
}

export function isoTime(epochMs: number): string {
  return new Date(epochMs).toISOString();
}
