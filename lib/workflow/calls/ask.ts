import type { ApprovalRequested, AskedCall } from '../../core/events.js';
import type { Facts } from '../../core/facts.js';
import type { GateOptions } from '../../core/gate.js';
import { requestIdOf } from '../../core/ids.js';
import { jsonBytes, sameJson } from '../../core/json.js';
import { clip, LIMITS } from '../../core/limits.js';
import { openCalls } from '../../core/run.js';
import { postponed, type Terms, termsOf } from '../../core/terms.js';
import { addToInboxes } from '../inbox-rows.js';
import { watchCall } from './claim.js';
import { previewOf, type Rehearsal, readFacts, unreadableFacts } from './evidence.js';
import { finishCall } from './execute.js';
import type { Candidate } from './gating.js';
import { type AskPlan, planCall, repeatWarning } from './plan.js';
import type { AskAgainPlan } from './recheck.js';
import type { Scene } from './scene.js';

export const PROMPT_EXCERPT_CHARS = 2_000;

/** Puts calls to people, unless `stands` says that another attempt got there first. */
export async function openRequest(
  { services, cursor, run }: Scene,
  calls: AskedCall[],
  stands: () => boolean,
): Promise<void> {
  const event: ApprovalRequested = {
    type: 'approval_requested',
    run: run.seq,
    agent: run.agent,
    requester: run.requester,
    run_started_at: run.startedAt,
    prompt: clip(run.prompt, PROMPT_EXCERPT_CHARS),
    usage: run.usage,
    calls,
  };
  const groups = calls.map((call) => call.approvers);
  await cursor.commit(
    () => (stands() ? event : undefined),
    ({ seq, at }) => addToInboxes(services.records, run, requestIdOf(run.sessionId, seq), groups, at),
  );
}

function termsFor({ services, run }: Scene, { node }: Candidate, options: GateOptions, now: number): Terms {
  const timeout = options.timeoutSeconds ?? node.approvalTimeoutSeconds;
  return termsOf(services.directory, options, run.requester, now, now + timeout * 1000);
}

/** Opens one request for `first` and the gated calls after it, as many as fit. */
export async function askPeople(scene: Scene, first: AskPlan, firstStands: () => boolean): Promise<void> {
  const { services, run } = scene;
  const later = await Promise.all(
    openCalls(run)
      .filter((call) => call !== first.candidate.call && !call.ticket && !call.started)
      .map(async (call) => ({ stands: watchCall(scene, call), plan: await planCall(scene, call) })),
  );
  const asked: { stands: () => boolean; plan: AskPlan; facts?: Facts; before?: Rehearsal }[] = [];
  const lookUntil = services.clock.now() + LIMITS.hookSeconds * 1000;
  let rehearsal: Rehearsal | undefined;
  let bytes = 0;
  for (const { stands, plan } of [{ stands: firstStands, plan: first }, ...later]) {
    if (plan.kind !== 'ask') continue;
    // Facts are read one call after another, so slow ones could otherwise outlast this step at every attempt.
    if (plan !== first && plan.candidate.tool.facts && services.clock.now() > lookUntil) break;
    const read = await readFacts(scene, plan.candidate, rehearsal);
    if (!read && plan === first) {
      const result = { status: 'error', reason: unreadableFacts(plan.candidate), gated: true } as const;
      await finishCall(scene, plan.candidate.call, result, stands);
      return;
    }
    bytes += jsonBytes([plan.candidate.args, read?.facts]);
    if (!read || (plan !== first && bytes > LIMITS.requestArgumentBytes)) break;
    asked.push({ stands, plan, facts: read.facts, before: rehearsal });
    rehearsal = read.rehearsal;
  }
  const previewChars = Math.floor(LIMITS.requestPreviewChars / asked.length);
  const previews = await Promise.all(
    asked.map(({ plan, before }) => previewOf(scene, plan.candidate, previewChars, before)),
  );
  const now = services.clock.now();
  const calls = asked.map(
    ({ plan: { candidate, input, options }, facts }, index): AskedCall => ({
      id: candidate.call.id,
      name: candidate.call.name,
      ...candidate.args,
      input: sameJson(input, candidate.args.args) ? undefined : input,
      ...previews[index],
      facts,
      warning: repeatWarning(scene, candidate, input),
      ...termsFor(scene, candidate, options, now),
    }),
  );
  await openRequest(scene, calls, () => asked.every(({ stands }) => stands()));
}

/**
 * Puts an approved call to people again, alone. The approved calls after it are checked in their turn: this one may
 * move their facts once more, and each asking counts against a call's limit.
 */
export async function askAgain(scene: Scene, plan: AskAgainPlan, stands: () => boolean): Promise<void> {
  const { candidate, ticket, cause, facts, options } = plan;
  const { asked } = ticket;
  const { preview, preview_format } = await previewOf(scene, candidate, LIMITS.requestPreviewChars);
  const now = scene.services.clock.now();
  const sinceAsked = now - Date.parse(ticket.requestedAt);
  const call: AskedCall = {
    ...asked,
    id: candidate.call.id,
    preview,
    preview_format,
    facts,
    again: { cause, request: ticket.request, facts: asked.facts },
    warning: repeatWarning(scene, candidate, asked.input ?? asked.args),
    ...(options ? termsFor(scene, candidate, options, now) : postponed(asked, sinceAsked)),
  };
  await openRequest(scene, [call], stands);
}
