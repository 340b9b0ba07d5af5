import { randomUUID } from 'node:crypto';
import { OutcomeUnknownError } from '../../core/base/errors.js';
import { sameJson } from '../../core/base/json.js';
import type { Run } from '../../core/wire/types.js';
import { statusLine } from '../../mcp/results.js';
import { keepSendingProgress } from '../../mcp/waiting.js';
import type { Caller } from './caller.js';
import { type CallRequest, type Fields, lineOf, metaOf, type Reply, replyLine } from './messages.js';

/** A client that waits on an open request. Where the server asks for input, each round is a new request. */
export class RequestCaller implements Caller {
  request: CallRequest;
  readonly holdOver: AbortSignal;
  readonly withdraws = false;
  private readonly cancellation = new AbortController();
  readonly cancelled = this.cancellation.signal;
  private readonly send: (line: string) => boolean;
  private isOpen = true;
  private status = '';
  private stopProgress?: () => void;
  /** Set between two rounds. The token stands in for the server's `requestState`, and works once. */
  private round?: { readonly token: string; resume(responses: unknown): void };

  constructor(request: CallRequest, holdSeconds: number, send: (line: string) => boolean) {
    this.request = request;
    this.holdOver = AbortSignal.timeout(holdSeconds * 1000);
    this.send = send;
  }

  show(run?: Run): void {
    const { progressToken } = metaOf(this.request);
    if (!run) this.stopProgress?.();
    if (!run || progressToken === undefined) return;
    this.status = statusLine(this.request.params.name, run);
    this.stopProgress ??= keepSendingProgress((progress) => {
      if (!this.isOpen) return;
      this.send(
        lineOf({ method: 'notifications/progress', params: { progressToken, progress, message: this.status } }),
      );
    });
  }

  async present(): Promise<void> {}

  ask(questions: Fields, signal: AbortSignal): Promise<unknown> {
    const token = randomUUID();
    const over = AbortSignal.any([signal, this.cancelled]);
    return new Promise((resume, reject) => {
      const abandon = (): void => {
        this.round = undefined;
        reject(new OutcomeUnknownError('The server asked for input, and the client gave none'));
      };
      if (over.aborted) return abandon();
      over.addEventListener('abort', abandon);
      this.round = { token, resume };
      this.answer({ result: { ...questions, resultType: 'input_required', requestState: token } });
    });
  }

  answer(reply: Reply, onDelivered?: () => void): void {
    this.stopProgress?.();
    if (this.isOpen && this.send(replyLine(this.request, reply))) onDelivered?.();
    this.isOpen = false;
  }

  /** True if `id` is the open request's. */
  cancel(id: unknown): boolean {
    if (!this.isOpen || id !== this.request.id) return false;
    this.isOpen = false;
    this.cancellation.abort();
    return true;
  }

  /** True if `next` is this call's next round. The same call without the token gives this one up. */
  continueWith(next: CallRequest): boolean {
    const { round, request } = this;
    const callOf = ({ params }: CallRequest): unknown => [params.name, params.arguments ?? {}];
    if (!round || !sameJson(callOf(next), callOf(request))) return false;
    if (next.params.requestState !== round.token) {
      this.cancellation.abort();
      return false;
    }
    [this.request, this.isOpen, this.round] = [next, true, undefined];
    round.resume(next.params.inputResponses);
    return true;
  }
}
