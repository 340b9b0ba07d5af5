import type { Hono } from 'hono';
import type { GateOptions } from '../../lib/core/agent/gate.js';
import type { JsonObject } from '../../lib/core/base/json.js';
import type { CallView } from '../../lib/core/wire/types.js';
import { GROUPS, membersOf, OUTSIDER, REQUESTER, TIMEOUT_SECONDS, usualRule } from './company.js';
import { readReview } from './page.js';
import type { Deed, Edit } from './scenario.js';
import { type Ballot, SESSION, type World } from './world.js';

const EVERYONE = [...Object.values(GROUPS).flat(), OUTSIDER];

function edited({ args, input = args }: Pick<CallView, 'args' | 'input'>, { amount, into }: Edit): JsonObject {
  if (into === 'misspelt key') return { ...input, amuont: amount };
  return { ...{ input, args, nothing: {} }[into], amount };
}

function seqOf(requestId: string): number {
  return Number(requestId.split('_')[1]);
}

/** What people do. They peek at the journal to find something worth doing, and do it through HTTP alone. */
export class People {
  private keys = 0;

  constructor(
    private readonly world: World,
    private readonly api: Hono,
  ) {}

  /** Status 502 where the function died. */
  private async send(person: string | undefined, method: string, path: string, body?: object, key?: string) {
    const isForm = body instanceof URLSearchParams;
    const connection = isForm ? new AbortController() : undefined;
    const init = {
      signal: connection?.signal,
      method,
      body: isForm ? body : body && JSON.stringify(body),
      headers: key ? { 'idempotency-key': key } : undefined,
    };
    const answer = await this.world.invoke('api', 'api', async () => {
      if (connection) this.world.store.connections.set(this.world.kernel.current!, connection);
      const response = await this.api.request(path, init, { caller: person && { id: person, email: person } });
      return { status: response.status, body: (await (isForm ? response.text() : response.json())) as any };
    });
    const reply = answer?.value ?? { status: 502, body: undefined };
    const code = reply.body?.error?.code;
    const what = isForm ? `link ${body}` : `${path} ${init.body ?? ''}`;
    this.world.kernel.log(`${person ?? 'mail reader'}: ${method} ${what} -> ${reply.status} ${code ?? ''}`);
    if (code && reply.status >= 400) this.world.kernel.seen.add(`refused: ${code}`);
    return reply;
  }

  /** As the client does, it sends the same key again when no answer came. */
  async start(path: string, input: object) {
    const key = `key-${this.keys++}`;
    const post = () => this.send(REQUESTER, 'POST', `${path}?wait=0`, { ...input, session_id: SESSION }, key);
    const attempt = async () => {
      const reply = await post();
      if (reply.status < 300) this.world.answers.push({ run: reply.body, ...this.world.moment });
      return reply.status;
    };
    if (this.world.repeats()) void attempt();
    const status = await attempt();
    return status >= 500 && this.world.kernel.chance(0.5) ? attempt() : status;
  }

  prompt() {
    return this.start('/agent/run', { prompt: 'Settle the invoices.' });
  }

  gate(amount: number): Promise<number> {
    const rule = usualRule(amount) as GateOptions | undefined;
    if (!rule?.approvers) return this.gate(30);
    return this.start('/agent/gates', {
      name: 'deploy',
      args: { amount },
      approvers: rule.approvers,
      quorum: rule.quorum,
      exclude_requester: rule.excludeRequester,
      timeout_seconds: rule.timeoutSeconds ?? TIMEOUT_SECONDS,
      remind_after_seconds: rule.remindAfterSeconds,
      escalate: rule.escalate && { after_seconds: rule.escalate.afterSeconds, to: rule.escalate.to },
    });
  }

  /** Reads the newest run, or cancels it. */
  async visitRun(method: 'GET' | 'POST') {
    const started = this.world.newest('run_started');
    if (!started) return;
    const path = `/agent/runs/run_${started.seq}_${SESSION}${method === 'POST' ? '/cancel' : ''}`;
    const { status, body } = await this.send(REQUESTER, method, path);
    if (status < 300) this.world.answers.push({ run: body, ...this.world.moment });
  }

  deleteSession() {
    return this.send(REQUESTER, 'DELETE', `/agent/sessions/${SESSION}`);
  }

  inbox(person = this.world.kernel.pick(EVERYONE)) {
    return this.send(person, 'GET', '/agent/approvals');
  }

  /** `post` says whether the ballot was taken. */
  private async cast(sent: Omit<Ballot, 'time'>, post: () => Promise<boolean | undefined>) {
    const ballot: Ballot = { ...sent, time: this.world.kernel.now };
    const attempt = async () => {
      if (await post()) ballot.acknowledged ??= this.world.moment;
    };
    this.world.ballots.push(ballot);
    if (this.world.repeats()) {
      this.world.kernel.seen.add('double click');
      void attempt();
    }
    await attempt();
  }

  /** Reads the newest request and decides it, sometimes after long thought and sometimes with no right to. */
  async vote({ choice, ...edit }: Extract<Deed, { kind: 'vote' }>) {
    const { kernel } = this.world;
    const request = this.world.newest('approval_requested');
    if (!request) return;
    const id = `req_${request.seq}_${SESSION}`;
    const person = kernel.pick(kernel.chance(0.75) ? membersOf(kernel.pick(request.calls).approvers) : EVERYONE);
    const page = await this.send(person, 'GET', `/agent/approvals/${id}`);
    if (page.status >= 500) return;
    const seen: CallView[] = page.body?.tools ?? [];
    const mine = seen.filter((call) => call.can_decide);
    const calls = mine.length > 0 && kernel.chance(0.85) ? mine : seen.length > 0 ? seen : request.calls;
    const decisions = calls.map((call: Pick<CallView, 'id' | 'args'> & Partial<CallView>, index) => ({
      id: call.id,
      approved: choice !== 'deny' || index > 0,
      args: choice === 'edit' && index === 0 ? edited(call, edit) : undefined,
      remember: (choice !== 'deny' && kernel.chance(call.can_remember ? 0.5 : 0.03)) || undefined,
    }));
    const isWhole = decisions.map((each) => each.id).join() === request.calls.map((each) => each.id).join();
    const body = isWhole && kernel.chance(0.3) ? decisions.map(({ id, ...rest }) => rest) : decisions;
    // Whoever is refused the page, and votes all the same, has heard of the calls as they were first put.
    const shown = new Map([...request.calls, ...seen].map((call) => [call.id, call]));
    if (kernel.chance(0.15)) await kernel.sleep(5_000);
    if (person === OUTSIDER) kernel.seen.add('outsider voted');
    if (request.calls.some((call) => call.excluded === person)) kernel.seen.add('excluded requester voted');
    const post = async () => (await this.send(person, 'POST', `/agent/approve/${id}?wait=0`, body)).status < 400;
    await this.cast({ person, channel: 'api', request: request.seq, decisions, shown }, post);
  }

  private pickMail() {
    const { kernel, mails } = this.world;
    return mails.length > 0 ? kernel.pick(kernel.chance(0.8) ? mails.slice(-3) : mails) : undefined;
  }

  /** Edits a call on the page and confirms its review. Sometimes the price moves in between. */
  async editOnPage(edit: Edit) {
    const mail = this.pickMail();
    const call = mail?.request.tools.find(({ can_edit }) => can_edit);
    if (!mail || !call) return;
    const { id } = call;
    const args = edited(call, edit);
    const post = (fields: Record<string, string>) =>
      this.send(undefined, 'POST', mail.link, new URLSearchParams({ call: id, args: JSON.stringify(args), ...fields }));
    const review = readReview((await post({ decision: 'edit' })).body ?? '');
    if (!review) return;
    if (this.world.kernel.chance(0.25)) this.world.movePrice();
    const decisions = [{ id, approved: true, args }];
    const shown = new Map([[id, review.shown]]);
    const request = seqOf(mail.request.request_id);
    const confirm = async () => (await post({ decision: 'confirm', reviewed: review.reviewed })).status < 400;
    await this.cast({ person: mail.to, channel: 'link', request, decisions, shown }, confirm);
  }

  /** Posts the plain form behind a mailed link, which decides the request's calls as first put, or as mailed since. */
  async click(approved: boolean) {
    const { mails, store } = this.world;
    const mail = this.pickMail();
    if (!mail) return;
    const request = seqOf(mail.request.request_id);
    const first = store.written.flatMap(({ event }) =>
      event.type === 'approval_requested' && event.seq === request ? event.calls : [],
    );
    const mailed = mails
      .slice(0, mails.indexOf(mail) + 1)
      .filter(({ to, request }) => to === mail.to && request.request_id === mail.request.request_id)
      .flatMap(({ request }) => request.tools);
    const shown = new Map([...first, ...mailed].map((call) => [call.id, call]));
    const decisions = [...shown.keys()].map((id) => ({ id, approved }));
    const form = new URLSearchParams({ decision: approved ? 'approve' : 'deny' });
    const post = async () => (await this.send(undefined, 'POST', mail.link, form)).status < 400;
    await this.cast({ person: mail.to, channel: 'link', request, decisions, shown }, post);
  }
}
