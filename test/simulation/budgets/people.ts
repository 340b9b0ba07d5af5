import type { Caller } from '../../../lib/core/agent/people.js';
import { apiViewer, type Viewer } from '../../../lib/core/approval/access.js';
import { logIdOf } from '../../../lib/core/approval/log-rows.js';
import {
  ConflictError,
  ForbiddenError,
  GoneError,
  InvalidInputError,
  NotFoundError,
} from '../../../lib/core/base/errors.js';
import { decide } from '../../../lib/service/decide.js';
import { locateRequest } from '../../../lib/service/find.js';
import { resolveOutcome } from '../../../lib/service/log.js';
import { showRequest } from '../../../lib/service/requests.js';
import { cancelRun } from '../../../lib/service/runs.js';
import { deleteSession } from '../../../lib/service/sessions.js';
import { startRun } from '../../../lib/service/start.js';
import { GROUPS, membersOf, REQUESTER } from '../company.js';
import type { Services } from '../machine.js';
import { AUDITOR } from './company.js';
import { callsIn } from './history.js';
import { type BudgetWorld, sessionOf } from './world.js';

const REFUSALS = [ConflictError, ForbiddenError, GoneError, InvalidInputError, NotFoundError];

/** The runs that have not ended. */
export function openRuns({ store }: BudgetWorld): { sessionId: string; runId: string }[] {
  const open = new Map<string, string>();
  for (const { event, sessionId } of store.written) {
    if (event.type === 'run_started') open.set(sessionId, `run_${event.seq}_${sessionId}`);
    if (event.type === 'run_finished') open.delete(sessionId);
  }
  return [...open].map(([sessionId, runId]) => ({ sessionId, runId }));
}

/** What people do. They peek at the journals to find something worth doing, and call the functions behind the routes. */
export class People {
  private runs = 0;

  constructor(
    private readonly world: BudgetWorld,
    private readonly services: Services,
  ) {}

  /** `undefined` if it was refused or the function died. */
  private async send<T>(person: string, what: string, work: (caller: Caller, viewer: Viewer) => Promise<T>) {
    const { world } = this;
    const caller = { id: person, email: person };
    world.kernel.log(`${person}: ${what}`);
    const answer = await world.invoke('api', 'api', () =>
      work(caller, apiViewer(this.services.directory, caller)).catch((error) => {
        if (!REFUSALS.some((kind) => error instanceof kind)) throw error;
        return void world.kernel.note(`refused: ${error.code}`, what);
      }),
    );
    return answer?.value;
  }

  private sendPerhapsTwice(...request: Parameters<People['send']>) {
    if (this.world.repeats()) void this.send(...request);
    return this.send(...request);
  }

  prompt() {
    if (this.runs === this.world.scenario.runs?.length) return;
    const input = { prompt: String(this.runs), session_id: sessionOf(this.runs++) };
    return this.send(REQUESTER, 'prompt', (caller) => startRun(this.services, caller, input, { seconds: 0 }));
  }

  pickRun(): { sessionId: string; runId: string } | undefined {
    const open = openRuns(this.world);
    return open.length > 0 ? this.world.kernel.pick(open) : undefined;
  }

  async cancel(thenDelete: boolean) {
    const run = this.pickRun();
    if (!run) return;
    await this.send(REQUESTER, `cancel ${run.runId}`, (_, viewer) => cancelRun(this.services, viewer, run.runId));
    if (thenDelete) await this.delete(run.sessionId);
  }

  delete(sessionId: string) {
    return this.send(REQUESTER, 'delete', (caller) => deleteSession(this.services, caller, sessionId));
  }

  /** Reads the newest request of an open run, and decides the calls that it lets them decide. An `intruder` tries all. */
  async vote(approved: boolean, edit?: { amount: number } | { memo: string }, intruder?: string) {
    const { world, services } = this;
    const { kernel } = world;
    const sessionId = this.pickRun()?.sessionId;
    const events = world.store.written.filter((each) => each.sessionId === sessionId).map(({ event }) => event);
    const request = events.findLast((event) => event.type === 'approval_requested');
    if (!request) return;
    const id = `req_${request.seq}_${sessionId}`;
    const wasEdited = events.some(
      (event) => event.seq > request.seq && event.type === 'approval_decided' && event.votes[0]?.edit,
    );
    const group = kernel.chance(0.05) ? kernel.pick(Object.keys(GROUPS)) : kernel.pick(request.calls).approvers;
    // An edit puts the call to the tool's gate, and no gate here asks security.
    const person = intruder ?? kernel.pick(membersOf(wasEdited && kernel.chance(0.8) ? 'finance' : group));
    const view = await this.send(person, `read ${id}`, async (_, viewer) => {
      const found = await locateRequest(services, viewer, id);
      return found && showRequest(services, found);
    });
    const calls = view?.tools.filter(({ can_decide }) => can_decide || intruder) ?? [];
    if (calls.length === 0) return;
    const decisions = calls.map((shown, index) => {
      const args = edit && index === 0 ? { ...shown.args, ...edit } : undefined;
      if (approved) world.approvals.push({ person, runId: view!.run_id, shown, edit: args, time: kernel.now });
      return { id: shown.id, approved, args };
    });
    await this.sendPerhapsTwice(person, `decide ${JSON.stringify(decisions)}`, async (_, viewer) => {
      const found = await locateRequest(services, viewer, id);
      if (found) await decide(services, found, decisions);
    });
  }

  /** A careful person first looks whether the call has taken effect so far. Any other says that it has not. */
  resolve(isCareful: boolean, person = AUDITOR) {
    const { world, services } = this;
    const unknown = callsIn(world).filter(({ result }) => result?.status === 'unknown');
    if (unknown.length === 0) return;
    const { sessionId, id, proposedAt, effects, ref } = world.kernel.pick(unknown);
    const finding = { took_effect: isCareful && effects.length > 0, note: 'Asked the bank' };
    return this.sendPerhapsTwice(person, `resolve ${ref} ${finding.took_effect}`, (caller) =>
      resolveOutcome(services, caller, logIdOf(sessionId, id, proposedAt), finding),
    );
  }
}
