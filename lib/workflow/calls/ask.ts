import type { ApprovalRequested, AskedCall } from '../../core/events.js';
import { requestIdOf } from '../../core/ids.js';
import { jsonBytes, sameJson } from '../../core/json.js';
import { clip, LIMITS } from '../../core/limits.js';
import { openCalls } from '../../core/run.js';
import { termsOf } from '../../core/terms.js';
import { addToInboxes } from '../inbox-rows.js';
import { watchCall } from './claim.js';
import { previewOf } from './gating.js';
import { type AskPlan, planCall } from './plan.js';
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

/** Opens one request for `first` and the gated calls after it, as many as fit. */
export async function askPeople(scene: Scene, first: AskPlan, firstStands: () => boolean): Promise<void> {
  const { services, run } = scene;
  const later = await Promise.all(
    openCalls(run)
      .filter((call) => call !== first.candidate.call && !call.ticket && !call.started)
      .map(async (call) => ({ stands: watchCall(scene, call), plan: await planCall(scene, call) })),
  );
  const asked = [{ stands: firstStands, plan: first }];
  let bytes = jsonBytes(first.candidate.args);
  for (const { stands, plan } of later) {
    if (plan.kind !== 'ask') continue;
    bytes += jsonBytes(plan.candidate.args);
    if (bytes > LIMITS.requestArgumentBytes) break;
    asked.push({ stands, plan });
  }
  const previewChars = Math.floor(LIMITS.requestPreviewChars / asked.length);
  const previews = await Promise.all(asked.map(({ plan }) => previewOf(scene, plan.candidate, previewChars)));
  const now = services.clock.now();
  const calls = asked.map(({ plan: { candidate, input, options, warning } }, index): AskedCall => {
    const timeout = options.timeoutSeconds ?? candidate.node.approvalTimeoutSeconds;
    return {
      id: candidate.call.id,
      name: candidate.call.name,
      ...candidate.args,
      input: sameJson(input, candidate.args.args) ? undefined : input,
      ...previews[index],
      warning,
      ...termsOf(services.directory, options, run.requester, now, now + timeout * 1000),
    };
  });
  await openRequest(scene, calls, () => asked.every(({ stands }) => stands()));
}
