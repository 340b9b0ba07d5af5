import { Access, type Viewer } from '../../core/access.js';
import { describe, NotFoundError } from '../../core/errors.js';
import { checkSessionId, parseId, SESSION_ID } from '../../core/ids.js';
import type { Caller } from '../../core/people.js';
import type { ApprovalRequest } from '../../core/request.js';
import type { RunState } from '../../core/run.js';
import type { SessionState } from '../../core/session.js';
import type { RunCursor, SessionCursor } from '../ledger.js';
import type { ApiServices } from '../services.js';
import { freeIfStranded } from './stranded.js';

/* What does not exist and what is someone else's get the same answer, so that ids cannot be probed. */

export function notFound(kind: string, id: string): NotFoundError {
  return new NotFoundError(`There is no ${kind} ${describe(id)} that you may see; check the id and who you call as`);
}

export interface FoundRun {
  readonly cursor: RunCursor;
  readonly run: RunState;
  /** The viewer's rights as of now. */
  access(): Access;
}

export interface FoundRequest extends FoundRun {
  readonly request: ApprovalRequest;
}

export async function locate(
  { ledger, directory, clock }: ApiServices,
  viewer: Viewer,
  kind: 'run' | 'req',
  id: string,
): Promise<FoundRun | undefined> {
  const position = parseId(kind, id);
  const cursor = position && (await ledger.run(position));
  const run = cursor?.state.run;
  if (!cursor || !run || (kind === 'run' ? run.id : run.requests[0]?.id) !== id) {
    return undefined;
  }
  return { cursor, run, access: () => new Access(directory, run, viewer, clock.now()) };
}

export async function findRun(services: ApiServices, viewer: Viewer, runId: string): Promise<FoundRun> {
  const found = await locate(services, viewer, 'run', runId);
  if (found?.access().maySeeRun()) return found;
  throw notFound('run', runId);
}

export async function findRequest(services: ApiServices, viewer: Viewer, requestId: string): Promise<FoundRequest> {
  const found = await locate(services, viewer, 'req', requestId);
  const request = found?.run.requests[0];
  if (found && request?.tickets.some((ticket) => found.access().maySee(ticket))) return { ...found, request };
  throw notFound('request', requestId);
}

/** A session that nobody has made yet is anyone's to make. */
export function checkOwner(session: SessionState, caller: Caller): void {
  if (session.owner !== undefined && session.owner !== caller.id) throw notFound('session', session.id);
}

/** A session that the caller is about to write to, freed first if a stranded run holds it. */
export async function findOrMakeSession(services: ApiServices, caller: Caller, id: string): Promise<SessionCursor> {
  const cursor = await services.ledger.session(checkSessionId(id));
  checkOwner(cursor.state, caller);
  await freeIfStranded(services, cursor);
  return cursor;
}

export async function findSession(services: ApiServices, caller: Caller, id: string): Promise<SessionCursor> {
  const cursor = SESSION_ID.test(id) ? await services.ledger.session(id) : undefined;
  if (cursor?.state.owner === caller.id) return cursor;
  throw notFound('session', id);
}
