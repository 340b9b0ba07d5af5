import type { Patch } from './load.js';

export interface Mutant extends Patch {
  /** The safeguard that is taken out. */
  readonly without: string;
  /** The check that has to notice. */
  readonly caughtBy: string;
}

export const MUTANTS: readonly Mutant[] = [
  {
    without: 'the conditional write',
    caughtBy: 'promise 2',
    // The condition is the store's to enforce.
    file: 'test/simulation/store.ts',
    find: 'if (there !== undefined) {',
    replace: 'if (there?.includes(event.nonce)) {',
  },
  {
    without: 'the call_started claim',
    caughtBy: 'promise 2',
    file: 'lib/workflow/calls/execute.ts',
    find: '(await cursor.commit(() => (stands() ? claim : undefined))) !== undefined',
    replace: 'stands()',
  },
  {
    without: 'the re-read after a timeout',
    caughtBy: 'promise 5',
    file: 'lib/workflow/steps/expire.ts',
    find: 'return pendingTickets(request)',
    replace: 'return (isOpen(request) ? pendingTickets(request) : request.tickets)',
  },
  {
    without: 'heeding a lost write',
    caughtBy: 'promise 2',
    file: 'lib/workflow/cursor.ts',
    find: 'if (await this.append(event)) {',
    replace: 'if ((await this.append(event)) || true) {',
  },
  {
    without: "keeping a step to its payload's run",
    caughtBy: 'promise 6',
    file: 'lib/workflow/steps/fail.ts',
    find: "positionOf('run', payload.runId)",
    replace: "{ sessionId: 's', seq: (await services.ledger.session('s')).state.run?.seq ?? 1 }",
  },
  {
    without: "closing open calls at a run's end",
    caughtBy: 'promise 3',
    file: 'lib/core/results.ts',
    find: 'closed: closed.length > 0 ? closed : undefined',
    replace: 'closed: undefined',
  },
  {
    without: 'refusing votes after the deadline',
    caughtBy: 'promise 4',
    file: 'lib/core/ballot.ts',
    find: "status === 'pending' && isOverdue(ticket, now)",
    replace: 'false',
  },
  {
    without: 'keeping every token',
    caughtBy: 'prompt wake-up',
    file: 'lib/workflow/wake.ts',
    find: 'sha256(token), token',
    replace: "'last', token",
  },
  {
    without: 'reading the journal after storing the token',
    caughtBy: 'prompt wake-up',
    file: 'lib/workflow/steps/wait.ts',
    find: '!isOpen(request) || dueAt',
    replace: 'dueAt',
  },
  {
    without: 'waking the wait on cancel',
    caughtBy: 'prompt wake-up',
    file: 'lib/core/results.ts',
    find: 'request: openRequestOf(run)?.event.seq',
    replace: 'request: undefined',
  },
  {
    without: 'the lease',
    caughtBy: 'promise 2',
    file: 'lib/workflow/route.ts',
    find: '!exclusive && last > clock.now()',
    replace: 'false',
  },
  {
    without: 'mailing before recording it',
    caughtBy: 'promise 4',
    file: 'lib/workflow/mail.ts',
    find: 'await mailer.send(',
    replace: 'void ((notice: never) => mailer.send(notice).catch(() => {}))(',
  },
  {
    without: 'driving failed relay jobs again',
    caughtBy: 'promise 6',
    file: 'lib/aws/relay-inputs.ts',
    find: 'batchItemFailures.push({ itemIdentifier });',
    replace: '',
  },
  {
    without: 'the read after a claim',
    caughtBy: 'promise 3',
    file: 'lib/workflow/calls/execute.ts',
    find: 'ownRun(await cursor.refresh(), run) !== undefined',
    replace: 'true',
  },
  {
    without: 'repeating the purge of a deleted session',
    caughtBy: 'hash chain',
    file: 'lib/aws/relay-inputs.ts',
    find: 'if (!isDone) await services.defer(job);',
    replace: "if (!isDone && record.dynamodb?.NewImage?.type?.S !== 'session_deleted') await services.defer(job);",
  },
  {
    without: 'voiding votes on an edit',
    caughtBy: 'promise 1',
    file: 'lib/core/ballot.ts',
    find: 'edit.quorum <= 1',
    replace: 'edit.quorum <= ticket.votes.length + 1',
  },
  {
    without: 'excluding the requester',
    caughtBy: 'promise 1',
    file: 'lib/core/access.ts',
    find: ' && !this.isExcluded(asked)',
    replace: '',
  },
];
