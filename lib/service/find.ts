import type { Caller } from '../core/agent/people.js';
import { Access, type Viewer } from '../core/approval/access.js';
import { describe, NotFoundError } from '../core/base/errors.js';
import { checkSessionId, parseId, SESSION_ID } from '../core/base/ids.js';
import type { RequestState } from '../core/journal/request.js';
import type { RunState } from '../core/journal/run.js';
import type { SessionState } from '../core/journal/session.js';
import type { ApiServices } from '../workflow/services.js';
import type { RunJournal, SessionJournal } from '../workflow/store/journal-cache.js';
import { freeIfStranded } from './stranded.js';

/* What does not exist and what is someone else's get the same answer, so that ids cannot be probed. */

export function notFound(kind: string, id: string): NotFoundError {
  return new NotFoundError(`There is no ${kind} ${describe(id)} that you may see; check the id and who you call as`);
}

export interface FoundRun {
  readonly journal: RunJournal;
  readonly run: RunState;
  /** The viewer's rights as of now. */
  access(): Access;
}

export interface FoundRequest extends FoundRun {
  readonly request: RequestState;
}

export async function locate(
  { journals, directory, clock }: ApiServices,
  viewer: Viewer,
  kind: 'run' | 'req',
  id: string,
): Promise<FoundRun | undefined> {
  const position = parseId(kind, id);
  const journal = position && (await journals.run(position));
  const run = journal?.state.run;
  if (!journal || !run || (kind === 'run' ? run.id : run.requests[0]?.id) !== id) {
    return undefined;
  }
  return { journal, run, access: () => new Access(directory, run, viewer, clock.now()) };
}

export async function findRun(services: ApiServices, viewer: Viewer, runId: string): Promise<FoundRun> {
  const found = await locate(services, viewer, 'run', runId);
  if (found?.access().maySeeRun()) return found;
  throw notFound('run', runId);
}

export async function findRequest(services: ApiServices, viewer: Viewer, requestId: string): Promise<FoundRequest> {
  const found = await locate(services, viewer, 'req', requestId);
  const request = found?.run.requests[0];
  if (found && request?.approvals.some((approval) => found.access().maySee(approval))) return { ...found, request };
  throw notFound('request', requestId);
}

/** A session that nobody has made yet is anyone's to make. */
export function checkOwner(session: SessionState, caller: Caller): void {
  if (session.owner !== undefined && session.owner !== caller.id) throw notFound('session', session.id);
}

/** A session that the caller is about to write to, freed first if a stranded run holds it. */
export async function findOrMakeSession(services: ApiServices, caller: Caller, id: string): Promise<SessionJournal> {
  const journal = await services.journals.session(checkSessionId(id));
  checkOwner(journal.state, caller);
  await freeIfStranded(services, journal);
  return journal;
}

export async function findSession(services: ApiServices, caller: Caller, id: string): Promise<SessionJournal> {
  const journal = SESSION_ID.test(id) ? await services.journals.session(id) : undefined;
  if (journal?.state.owner === caller.id) return journal;
  throw notFound('session', id);
}
