import { groupsOf, personViewer } from '../core/approval/access.js';
import { checkDecisions } from '../core/approval/votes.js';
import { ApiError, ConflictError, ForbiddenError, NotFoundError } from '../core/base/errors.js';
import { parseId } from '../core/base/ids.js';
import { versionsOf } from '../core/journal/request.js';
import { inertLine } from '../notify/inert.js';
import { escaped, plain } from '../notify/slack-text.js';
import { decide } from '../service/decide.js';
import { type FoundRequest, locateRequest } from '../service/find.js';
import type { ApiServices } from '../workflow/services.js';
import { type SlackApp, SlackError } from './app.js';
import { detailsOf } from './call-details.js';
import { buttonValue, callMessage, denyForm, type Subject, WITHHELD } from './message.js';
import { addressOf, type Clicker } from './people.js';

/** What someone did in Slack, taken from a request whose signature has been checked. */
export type Click = Clicker & {
  readonly channel: string;
  /** The button's value, which names the call. */
  readonly value: string;
  /** Slack's id for the message that has the button. */
  readonly ts?: string;
} & (
    | { readonly kind: 'approve' }
    | { readonly kind: 'ask-reason'; readonly triggerId: string }
    | { readonly kind: 'deny'; readonly reason: string }
  );

/** Slack opens a form only within 3 s of the click, so finding out who clicked may take no more than this. */
const LOOKUP_BEFORE_FORM_MS = 800;
/** By this long after a run's last event, every attempt to update its messages has ended. */
const UPDATES_END_MS = 2 * 60_000;

const DELETED = 'The request behind this button has been deleted';

async function findSubject(services: ApiServices, value: string): Promise<Subject> {
  const [requestId = '', , callId = ''] = value.split(' ');
  const position = parseId('req', requestId);
  const opened = position && (await services.journals.request(position));
  const approval = opened?.request.approvals.find((each) => versionsOf(each).some(({ id }) => id === callId));
  if (!opened || !approval || buttonValue(opened.request, callId) !== value) throw new NotFoundError(DELETED);
  return { run: opened.run, request: opened.request, approval, callId };
}

/** The request as `person` sees it, if their vote would count. `decide` checks again as it writes. */
async function checkVoter(
  services: ApiServices,
  app: SlackApp,
  { request, approval, callId }: Subject,
  person: string,
  approved: boolean,
): Promise<FoundRequest> {
  const found = await locateRequest(services, personViewer(person, 'slack'), request.id);
  if (!found) throw new NotFoundError(DELETED);
  const access = found.access();
  if (!access.maySee(approval)) {
    throw new ForbiddenError(`${person} is not an approver of this call`);
  }
  if (callId !== approval.asked.id) {
    throw new ConflictError('This call was edited after the message was posted; read it again before you decide');
  }
  if (!groupsOf(approval, approval.asked, access.now).some((group) => app.channelOf(group))) {
    throw new ForbiddenError("This call's group does not decide in Slack; decide in the inbox");
  }
  if (checkDecisions(access, found.request, [{ id: callId, approved }]).length === 0) {
    const verb = approved ? 'approved' : 'denied';
    throw new ConflictError(access.ownVote(approval) ? `You have already ${verb} it` : `It was already ${verb}`);
  }
  return found;
}

async function askReason(
  services: ApiServices,
  app: SlackApp,
  click: Extract<Click, { kind: 'ask-reason' }>,
  signal?: AbortSignal,
): Promise<void> {
  const hurry = AbortSignal.timeout(LOOKUP_BEFORE_FORM_MS);
  const [subject, person] = await Promise.all([
    findSubject(services, click.value),
    // The form shows nothing that the channel has not seen, and whoever sends it is checked then.
    addressOf(app, click, hurry).catch((error) => (error instanceof ApiError ? Promise.reject(error) : undefined)),
  ]);
  if (person) await checkVoter(services, app, subject, person, false);
  const { call } = detailsOf(subject.approval, services.clock.now());
  const shown = subject.callId === call.id ? call : { ...call, title: undefined };
  const view = denyForm(shown, JSON.stringify({ channel: click.channel, value: click.value }));
  await app.call('views.open', { trigger_id: click.triggerId, view }, signal).catch((error) => {
    const reason = error instanceof SlackError ? error.reason : undefined;
    if (reason === 'expired_trigger_id') throw new ConflictError('The form did not open in time; press Deny again');
    // An earlier attempt at this click has opened the form.
    if (reason !== 'exchanged_trigger_id') throw error;
  });
}

/** Does what the click asks. Throws an `ApiError` that says why not, for the clicker. Safe to repeat. */
export async function actOn(services: ApiServices, app: SlackApp, click: Click, signal?: AbortSignal): Promise<void> {
  if (click.kind === 'ask-reason') return askReason(services, app, click, signal);
  const [subject, person] = await Promise.all([findSubject(services, click.value), addressOf(app, click, signal)]);
  const approved = click.kind === 'approve';
  const found = await checkVoter(services, app, subject, person, approved);
  const { withheld } = detailsOf(subject.approval, services.clock.now());
  if (approved && withheld) throw new ForbiddenError(WITHHELD[withheld]);
  await decide(services, found, [{ id: subject.callId, approved, reason: approved ? undefined : click.reason }]);
}

export function refusalText(reason: string): string {
  return `Nothing was changed. ${inertLine(reason.replace(/\.$/, ''), 500)}.`;
}

/** Takes the buttons off a settled call's message, where Slack was down when the call settled. */
async function repairMessage(services: ApiServices, app: SlackApp, click: Click, signal?: AbortSignal): Promise<void> {
  const { channel, ts, value } = click;
  const subject = await findSubject(services, value).catch(() => undefined);
  if (!subject || !ts || subject.approval.status === 'pending') return;
  if (services.clock.now() < Date.parse(subject.run.lastEventAt) + UPDATES_END_MS) return;
  await app.call('chat.update', { ...callMessage(services, subject), channel, ts }, signal);
}

/** Tells the clicker alone. The click's `response_url` is never used, so no request goes where a payload says. */
export async function tellClicker(
  services: ApiServices,
  app: SlackApp,
  click: Click,
  text: string,
  signal?: AbortSignal,
): Promise<void> {
  const { channel, user } = click;
  const blocks = [{ type: 'section', text: plain(escaped(text)) }];
  await Promise.all([
    app.call('chat.postEphemeral', { channel, user, text: escaped(text), blocks, parse: 'none' }, signal),
    repairMessage(services, app, click, signal).catch((error) =>
      services.telemetry.problem('A Slack message could not be updated', error),
    ),
  ]);
}
