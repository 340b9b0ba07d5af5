import { mailIfMember } from '../service/sign-in/mailed-links.js';
import { finishClick, type SlackClicks, type UnfinishedClick } from '../slack/answer.js';
import type { AddressedLinkRequest } from '../workflow/ports.js';
import type { ApiServices, SignInServices } from '../workflow/services.js';

/** Work that a route leaves for after its reply. On AWS it is the payload of an invocation. */
export type LaterWork =
  | { readonly step: 'finishClick'; readonly unfinished: UnfinishedClick }
  | { readonly step: 'mailSignInLink'; readonly request: AddressedLinkRequest };

/** Never throws. Work for a Slack app or a way of signing in that has been removed since is dropped. */
export async function doLaterWork(
  services: ApiServices & SignInServices,
  work: LaterWork,
  slack?: SlackClicks,
): Promise<void> {
  const { method } = services.signIn;
  if (work.step === 'finishClick' && slack) await finishClick(services, slack.app, work.unfinished);
  if (work.step === 'mailSignInLink' && method.kind === 'mail') await mailIfMember(services, method, work.request);
}
