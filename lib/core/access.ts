import type { AskedCall } from './events.js';
import { type Caller, type Directory, OWNER } from './people.js';
import { isOverdue, type Ticket, versionsOf } from './request.js';
import type { RunState } from './run.js';

/** Someone looking at a run: an API caller, or the holder of a mailed link, who has only an address. */
export interface Viewer {
  readonly caller?: Caller;
  readonly person?: string;
  /** The name that their votes are recorded under. */
  readonly name: string;
}

export function apiViewer(directory: Directory, caller: Caller): Viewer {
  const person = directory.personOf(caller);
  return { caller, person, name: person ?? caller.id };
}

export function linkViewer(person: string): Viewer {
  return { person, name: person };
}

/** One viewer's rights in one run at one moment, by the groups as they are now and not as they were. */
export class Access {
  readonly directory: Directory;
  readonly run: RunState;
  readonly viewer: Viewer;
  readonly now: number;

  constructor(directory: Directory, run: RunState, viewer: Viewer, now: number) {
    this.directory = directory;
    this.run = run;
    this.viewer = viewer;
    this.now = now;
  }

  get isOwner(): boolean {
    return this.viewer.caller?.id === this.run.requester.id;
  }

  private isAsked(ticket: Ticket, asked: AskedCall): boolean {
    return groupsOf(ticket, asked, this.now).some((group) =>
      group === OWNER ? this.isOwner : this.directory.includes(group, this.viewer.person),
    );
  }

  maySee(ticket: Ticket): boolean {
    return this.isOwner || versionsOf(ticket).some((asked) => this.isAsked(ticket, asked));
  }

  maySeeRun(): boolean {
    return this.isOwner || this.run.requests.some(({ tickets }) => tickets.some((ticket) => this.maySee(ticket)));
  }

  isExcluded(asked: AskedCall): boolean {
    return asked.excluded !== undefined && asked.excluded === this.viewer.person;
  }

  /** Whether their vote would count on these terms. */
  isEligible(ticket: Ticket, asked: AskedCall = ticket.asked): boolean {
    return this.isAsked(ticket, asked) && !this.isExcluded(asked);
  }

  ownVote(ticket: Ticket): Ticket['votes'][number] | undefined {
    return ticket.votes.find((vote) => vote.by === this.viewer.name);
  }

  canDecide(ticket: Ticket): boolean {
    return (
      ticket.status === 'pending' && !isOverdue(ticket, this.now) && this.isEligible(ticket) && !this.ownVote(ticket)
    );
  }
}

/**
 * The group that a call has escalated to. While it is open the clock is enough, because the mail goes out before
 * the event is written; a call that was settled in time never escalates.
 */
export function escalatedTo(ticket: Ticket, asked: AskedCall, now: number): string | undefined {
  const { escalate } = asked;
  if (!escalate) return undefined;
  const lastVote = ticket.votes.at(-1)?.at;
  const asOf = ticket.status === 'pending' ? now : lastVote ? Date.parse(lastVote) : 0;
  return ticket.mailed.has('approval_escalated') || asOf >= Date.parse(escalate.at) ? escalate.to : undefined;
}

export function groupsOf(ticket: Ticket, asked: AskedCall, now: number): string[] {
  const escalated = escalatedTo(ticket, asked, now);
  return escalated === undefined ? [asked.approvers] : [asked.approvers, escalated];
}
