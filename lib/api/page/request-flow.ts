import type { VNode } from 'preact';
import { LimitError } from '../../core/base/errors.js';
import { findUpload } from '../../service/conversation.js';
import type { FoundRequest } from '../../service/find.js';
import { headingsBehindSignIn, showRequest } from '../../service/requests.js';
import { statusOf } from '../../ui/components/call-status.js';
import { editingOf } from '../../ui/forms/form-state.js';
import type { PageState } from '../../ui/page/page-state.js';
import { cardIdOf, requestPage, reviewFits } from '../../ui/page/request-page.js';
import type { ApiServices } from '../../workflow/services.js';
import { download } from '../download.js';
import { readForm } from './read-form.js';
import { sealState, unsealState } from './sealed-state.js';
import { refusal, type Submitted, submitForm, withReview } from './submit.js';

/* The GET and the POST of one request's page, whether a mailed link or the inbox leads to it. */

/** Who is looking at which request, and what surrounds the page. */
export interface RequestPlace {
  find(): Promise<FoundRequest>;
  /** Further fields of the page's form. */
  readonly hidden?: Readonly<Record<string, string>>;
  render(title: string, main: VNode): string;
  readonly headers: Readonly<Record<string, string>>;
}

/** What a redirect carries to the next page. */
interface Carried extends Omit<PageState, 'drafts' | 'review'> {
  readonly drafts: readonly string[];
  readonly status: number;
  readonly acts: number;
}

/** How often the viewer has voted and edited. Once it has grown, what an older address says of their form is stale. */
function actsOf({ request, access }: FoundRequest): number {
  const { name } = access().viewer;
  return request.approvals
    .flatMap(({ votes, edits }) => [...votes, ...edits, ...edits.flatMap(({ voided = [] }) => voided)])
    .filter(({ by }) => by === name).length;
}

function subjectOf({ request, access }: FoundRequest): string {
  return `${request.id} ${access().viewer.name}`;
}

/** The address that shows `state`, relative to the page's own. `undefined` if too much was typed for an address. */
async function addressOf(
  { links }: ApiServices,
  found: FoundRequest,
  { state, status }: Submitted,
): Promise<string | undefined> {
  const carried: Carried = { ...state, drafts: state.drafts.map(String), status, acts: actsOf(found) };
  const sealed = sealState(await links.keys(), subjectOf(found), JSON.stringify(carried));
  return sealed && `?s=${sealed}${state.focus ? `#${cardIdOf(state.focus)}` : ''}`;
}

async function stateAt({ links }: ApiServices, found: FoundRequest, query: URLSearchParams): Promise<Submitted> {
  const sealed = query.get('s');
  const text = sealed && unsealState(await links.keys(), subjectOf(found), sealed);
  if (!text) {
    const editing = editingOf(query);
    const drafts = editing
      ? [new URLSearchParams({ call: editing.call, editor: editing.asJson ? 'json' : 'fields' })]
      : [];
    return { state: { drafts }, status: 200, isStored: false };
  }
  const { status, acts, ...carried }: Carried = JSON.parse(text);
  const drafts = carried.drafts.map((draft) => new URLSearchParams(draft));
  if (acts !== actsOf(found)) return { state: { drafts }, status: 200, isStored: false };
  return { state: { ...carried, drafts }, status, isStored: false };
}

async function show(
  services: ApiServices,
  found: FoundRequest,
  place: RequestPlace,
  submitted: Submitted,
): Promise<Response> {
  let { state, status } = submitted.state.reviewing ? await withReview(services, found, submitted.state) : submitted;
  const request = await showRequest(services, found);
  const { viewer, now } = found.access();
  const reader = { request, person: viewer.name, now, hidden: place.hidden, behindSignIn: headingsBehindSignIn(found) };
  if (state.review && !reviewFits(reader, state.review)) {
    const error = new LimitError(
      'These changes are too large to review here; send them with countersign approve --args',
    );
    ({ state, status } = refusal(found, state, state.review.typed, error));
  }
  const isGone =
    reader.behindSignIn.length === 0 &&
    request.tools.every((call) => ['expired', 'cancelled'].includes(statusOf(call, now)));
  const { title, main } = requestPage(reader, state);
  return new Response(place.render(title, main), {
    status: status === 200 && isGone ? 410 : status,
    headers: place.headers,
  });
}

/** Shows the page, or sends the upload that the query names. It never decides: mail scanners follow links. */
export async function getRequestPage(services: ApiServices, request: Request, place: RequestPlace): Promise<Response> {
  const query = new URL(request.url).searchParams;
  const upload = query.get('upload');
  if (upload !== null) return download(services.blobs, async () => findUpload(services, await place.find(), upload));
  const found = await place.find();
  return show(services, found, place, await stateAt(services, found, query));
}

/**
 * Does what the form asks. A browser is always redirected, so that reloading and going back send nothing again. A script
 * is redirected only when its decision was accepted, and gets a refusal or a review at once.
 */
export async function postRequestPage(
  services: ApiServices,
  request: Request,
  place: RequestPlace,
  form?: URLSearchParams,
): Promise<Response> {
  const found = await place.find();
  const submitted = await Promise.resolve(form ?? readForm(request)).then(
    (sent) => submitForm(services, found, sent, request.signal),
    (error) => refusal(found, { drafts: [] }, new URLSearchParams(), error),
  );
  const isBrowser = request.headers.get('accept')?.includes('text/html');
  const location = (submitted.isStored || isBrowser) && (await addressOf(services, found, submitted));
  if (location) return new Response(null, { status: 303, headers: { ...place.headers, location } });
  // A refusal may mean that the request has been deleted meanwhile.
  return show(services, submitted.status === 200 ? found : await place.find(), place, submitted);
}
