import { personViewer } from '../core/approval/access.js';
import { requestView } from '../core/approval/views.js';
import { ForbiddenError, NotFoundError } from '../core/base/errors.js';
import type { RequestView } from '../core/wire/types.js';
import { editCount, linkNonce, readLinkToken } from '../workflow/approvals/link.js';
import { PROMPT_EXCERPT_CHARS } from '../workflow/calls/ask.js';
import type { ApiServices } from '../workflow/services.js';
import { type FoundRequest, locateRequest, maySeeRequest } from './find.js';

export interface FoundByLink extends FoundRequest {
  /** Nothing was edited after this link was mailed. */
  readonly isCurrent: boolean;
}

/** The request behind a mailed link, as its holder sees it. */
export async function findByLink(services: ApiServices, token: string): Promise<FoundByLink> {
  const claim = await readLinkToken(services.links, token);
  if (!claim) throw new NotFoundError('This link is not valid; open the whole link from the mail', 'invalid_link');
  const found = await locateRequest(services, personViewer(claim.person, 'link'), claim.requestId);
  if (!found || linkNonce(found.request) !== claim.nonce) {
    throw new NotFoundError('The request behind this link has been deleted', 'request_deleted');
  }
  if (!maySeeRequest(found)) {
    throw new ForbiddenError(`${claim.person} is no longer an approver of this request`, 'not_an_approver');
  }
  return { ...found, isCurrent: claim.edits === editCount(found.request) };
}

/** A request with its whole prompt, of which the request's own event has only the start. */
export async function showRequest(services: ApiServices, { run, request, access }: FoundRequest): Promise<RequestView> {
  const view = requestView(access(), request);
  if (view.prompt.length <= PROMPT_EXCERPT_CHARS) return view;
  const [start] = (await services.journals.store.read(run.sessionId, run.seq, 1)).events;
  return start?.type === 'run_started' ? { ...view, prompt: start.prompt } : view;
}
