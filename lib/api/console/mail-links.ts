import { needsSignIn } from '../../core/approval/views.js';
import { ApiError } from '../../core/base/errors.js';
import { findByLink } from '../../service/requests.js';
import { readLink, stateOfLink } from '../../service/sign-in/mailed-links.js';
import type { MailLink } from '../../ui/console/info.js';
import { LINK_PATH } from '../../ui/sign-in/paths.js';
import type { ApiServices } from '../../workflow/services.js';

const APPROVAL_PATH = '/approvals/';

async function approvalState(services: ApiServices, token: string): Promise<MailLink['state']> {
  try {
    const { request, access } = await findByLink(services, token);
    const rights = access();
    const isWaiting = request.approvals.some(
      (approval) => rights.canDecide(approval) || (approval.status === 'pending' && needsSignIn(rights, approval)),
    );
    return isWaiting ? 'waiting' : 'settled';
  } catch (error) {
    if (error instanceof ApiError) return 'dead';
    throw error;
  }
}

async function signInState({ signIn, ...services }: ApiServices, token: string): Promise<MailLink['state']> {
  const link = signIn && (await readLink({ ...services, signIn }, token));
  const state = link && (await stateOfLink({ ...services, signIn }, link));
  return state === 'ready' || state === 'other-browser' ? 'sign-in' : 'dead';
}

/** What a mail's link is still good for. Only its path is kept: a mail from before a restart may name another port. */
export async function mailLinkOf(services: ApiServices, link: string): Promise<MailLink | undefined> {
  const path = URL.canParse(link) ? new URL(link).pathname : '';
  if (path.startsWith(LINK_PATH)) return { path, state: await signInState(services, path.slice(LINK_PATH.length)) };
  if (!path.startsWith(APPROVAL_PATH)) return undefined;
  return { path, state: await approvalState(services, path.slice(APPROVAL_PATH.length)) };
}
