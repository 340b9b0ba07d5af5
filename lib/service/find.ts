import type { Caller } from '../core/agent/people.js';
import { Access, type Viewer } from '../core/approval/access.js';
import { describe, NotFoundError } from '../core/base/errors.js';
import { checkSessionId, parseId, SESSION_ID } from '../core/base/ids.js';
import type { RequestState } from '../core/journal/request.js';
import type { PartialRun, RunState } from '../core/journal/run.js';
import type { SessionState } from '../core/journal/session.js';
import type { ApiServices } from '../workflow/services.js';
import type { RunJournal, SessionJournal } from '../workflow/store/journal-cache.js';
import { freeIfStranded } from './stranded.js';

/* What does not exist and what is someone else's get the same answer, so that ids cannot be probed. */

export function notFound(kind: string, id: string): NotFoundError {
  return new NotFoundError(`There is no ${kind} ${describe(id)} that you may see; check the id and who you call as`);
}

export interface FoundRun<Run extends PartialRun = PartialRun> {
  readonly journal: RunJournal<Run>;
  readonly run: Run;
  /** The viewer's rights as of now. */
  access(): Access;
}

export interface FoundRequest extends FoundRun {
  readonly request: RequestState;
}

function accessTo({ directory, clock }: ApiServices, run: PartialRun, viewer: Viewer): () => Access {
  return () => new Access(directory, run, viewer, clock.now());
}

export async function findRun(services: ApiServices, viewer: Viewer, runId: string): Promise<FoundRun<RunState>> {
  const position = parseId('run', runId);
  const journal = position && (await services.journals.run(position));
  const run = journal?.state.run;
  const access = run && accessTo(services, run, viewer);
  if (journal && run && access?.().maySeeRun()) return { journal, run, access };
  throw notFound('run', runId);
}

/** A request, whether or not the viewer may see it. */
export async function locateRequest(
  services: ApiServices,
  viewer: Viewer,
  requestId: string,
): Promise<FoundRequest | undefined> {
  const position = parseId('req', requestId);
  const opened = position && (await services.journals.request(position));
  return opened && { access: accessTo(services, opened.run, viewer), ...opened };
}

export function maySeeRequest({ request, access }: FoundRequest): boolean {
  return request.approvals.some((approval) => access().maySee(approval));
}

export async function findRequest(services: ApiServices, viewer: Viewer, requestId: string): Promise<FoundRequest> {
  const found = await locateRequest(services, viewer, requestId);
  if (found && maySeeRequest(found)) return found;
  throw notFound('request', requestId);
}

/** A session that nobody has made yet is anyone's to make. */
export function checkOwner(session: SessionState, caller: Caller): void {
  if (session.owner === undefined || session.owner === caller.id) return;
  if (!caller.customer) throw notFound('session', session.id);
  throw new NotFoundError(`There is no session ${describe(session.id)} that you may use; start one with a random id`);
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
