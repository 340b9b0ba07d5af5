import { guardResultOf } from '../../client/guard.js';
import type { ActionContext, Client, GateOutput, GuardResult, Run } from '../../client/index.js';
import { describe, messageOf, OutcomeUnknownError } from '../../core/base/errors.js';
import { isObject, type JsonObject, sameJson } from '../../core/base/json.js';
import { NO_ANSWER_CODES } from '../../integrations/mcp-error-codes.js';
import { didNotRun, editNote, finished, lostContact, notFinished } from '../../mcp/results.js';
import type { Caller } from './caller.js';
import { forward } from './forward.js';
import { type Fields, fieldsOf, type Reply } from './messages.js';
import type { Receipts } from './receipts.js';
import type { WrappedServer } from './wrapped-server.js';

/** What all the gated calls of one proxy share. */
export interface Gatekeeper {
  readonly client: Client;
  readonly receipts: Receipts;
  readonly server: WrappedServer;
  readonly approvers?: string;
  /** Stands for the server, so that an approval for one is never used on another. */
  readonly join: string;
  /** Aborts once no further call may start, because the client or the server is going away. */
  readonly closing: AbortSignal;
}

/** Opening a request is not cut short by the hold, or a short hold would never ask anyone. */
const OPEN_MS = 30_000;

/** What a reply says went wrong. A server that relays calls may only have lost the answer, and the call may have run. */
function failureOf({ result, error }: Reply): Error | undefined {
  if (error) {
    const message = String(error.message);
    return NO_ANSWER_CODES.includes(Number(error.code)) ? new OutcomeUnknownError(message) : new Error(message);
  }
  if (!result?.isError) return undefined;
  const texts = [result.content].flat().flatMap((block) => fieldsOf(block).text ?? []);
  return new Error(texts.join('\n') || 'The server gave no reason');
}

function withNote({ result, error }: Reply, note: string): Reply {
  if (error) return { error: { ...error, message: `${error.message}\n${note}` } };
  return { result: { ...result, content: [{ type: 'text', text: note }, ...[result?.content ?? []].flat()] } };
}

/** The reply for a caller who has none from the server, because the call never ran or ran for another caller. */
function storedResult(name: string, outcome: GuardResult<unknown>): Fields {
  if (outcome.status !== 'ok') return finished(name, outcome);
  if (isObject(outcome.value)) return outcome.value;
  return finished(name, { status: 'ok', value: `${name} ran and succeeded. Its result was too large to keep.` });
}

/** One caller's wait for a gated call: open or join its request, wait for people, claim, forward and answer. */
class GatedCall {
  private readonly keeper: Gatekeeper;
  private readonly caller: Caller;
  private readonly name: string;
  private readonly args: JsonObject;
  /** Aborts when nobody waits any more. */
  private readonly gone: AbortSignal;
  /** Set if this caller is the one for whom the server was called. */
  private reply?: Reply;
  private sentArgs?: JsonObject;

  constructor(keeper: Gatekeeper, caller: Caller) {
    this.keeper = keeper;
    this.caller = caller;
    this.name = caller.request.params.name;
    this.args = caller.request.params.arguments ?? {};
    this.gone = AbortSignal.any([caller.cancelled, keeper.closing]);
  }

  async serve(): Promise<void> {
    const { keeper, caller, name } = this;
    let run: Run;
    try {
      run = await this.open();
    } catch (error) {
      return caller.answer({ result: didNotRun(name, `Approval could not be asked for. ${messageOf(error)}`) });
    }
    const waitOver = AbortSignal.any([this.gone, caller.holdOver]);
    try {
      for (;;) {
        const outcome = guardResultOf(run) ?? (await this.actIfApproved(run));
        if (outcome && outcome.status !== 'pending') return this.handOver(run, outcome);
        // The claim was refused: another caller was first, or people are being asked again.
        if (outcome) run = await keeper.client.getRun(run, { signal: this.gone });
        if (guardResultOf(run)) continue;
        waitOver.throwIfAborted();
        caller.show(run);
        run = await keeper.client.waitToAct(run, { signal: waitOver });
      }
    } catch (error) {
      caller.answer({
        result: waitOver.aborted ? notFinished(name, run, 'proxy') : lostContact(name, messageOf(error)),
      });
      if (caller.withdraws && caller.cancelled.aborted) this.withdraw(run);
    }
  }

  private async open(): Promise<Run> {
    const { client, receipts, server, approvers, join } = this.keeper;
    await receipts.settle();
    return client.openClaimableGate({
      name: this.name,
      args: this.args,
      ...(approvers !== undefined && { approvers }),
      // Not a hint, which a rule's terms would replace.
      preview: `A call to the MCP server ${describe(server.name)}`,
      allowEdit: true,
      outsideAgent: true,
      join,
      signal: AbortSignal.timeout(OPEN_MS),
    });
  }

  private async actIfApproved(run: Run): Promise<GuardResult<unknown> | { status: 'pending' } | undefined> {
    if (run.status !== 'complete' || run.claim) return undefined;
    await this.caller.present(this.gone);
    const request = { run_id: run.run_id, signal: this.gone };
    return this.keeper.client.tryGuard(request, (args, context) => this.act(args, context));
  }

  /** What this returns or throws is reported as the call's result. */
  private async act(args: JsonObject, { signal }: ActionContext): Promise<unknown> {
    const { server, closing } = this.keeper;
    if (this.gone.aborted) throw new Error('It was not sent to the server, because its caller had stopped waiting');
    this.caller.show();
    this.sentArgs = args;
    this.reply = await forward({ server, caller: this.caller, signal: AbortSignal.any([signal, closing]) }, args);
    const failure = failureOf(this.reply);
    if (failure) throw failure;
    return this.reply.result;
  }

  private handOver(run: Run, outcome: GuardResult<unknown>): void {
    const reply = this.reply ?? { result: storedResult(this.name, outcome) };
    const gate = run.status === 'complete' ? (run.output as GateOutput) : undefined;
    const args = this.sentArgs ?? (gate?.approved ? gate.args : this.args);
    this.caller.answer(sameJson(args, this.args) ? reply : withNote(reply, editNote(args)), () =>
      this.keeper.receipts.send(run.run_id),
    );
  }

  private withdraw(run: Run): void {
    const { client, receipts } = this.keeper;
    const withdrawing = client.cancel(run).then((latest) => guardResultOf(latest)?.status === 'denied');
    receipts.send(
      run.run_id,
      withdrawing.catch(() => false),
    );
  }
}

/** Resolves once the caller has been answered and the stack has been told. */
export function serveGatedCall(keeper: Gatekeeper, caller: Caller): Promise<void> {
  return new GatedCall(keeper, caller).serve();
}
