import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { OutcomeUnknownError } from '../../core/base/errors.js';
import type { Run } from '../../core/wire/types.js';
import { statusLine } from '../../mcp/results.js';
import { taskFields } from '../../mcp/waiting.js';
import type { Caller } from './caller.js';
import {
  type CallRequest,
  errorLine,
  type Fields,
  fieldsOf,
  INVALID_PARAMS,
  isModern,
  type Reply,
  type Request,
  replyLine,
  resultFor,
} from './messages.js';

/** A client that was given a task: one of the 2026 extension, or an experimental one of 2025. It waits by polling. */
export class TaskCaller implements Caller {
  readonly taskId = randomUUID();
  readonly request: CallRequest;
  readonly holdOver = new AbortController().signal;
  readonly withdraws = true;
  private readonly cancellation = new AbortController();
  readonly cancelled = this.cancellation.signal;
  private readonly send: (line: string) => boolean;
  private readonly createdAt = Date.now();
  private readonly events = new EventEmitter();
  /** The `tasks/result` requests of 2025, which stay open until there is a result. */
  private readonly open = new Map<unknown, Request>();
  private status?: string;
  private questions?: { readonly open: Fields; readonly responses: Fields };
  private end?: { readonly reply: Reply; onDelivered?: () => void };

  constructor(request: CallRequest, send: (line: string) => boolean) {
    this.request = request;
    this.send = send;
    const task = this.view();
    this.reply(request, isModern(request) ? { resultType: 'task', ...task } : { task });
  }

  show(run?: Run): void {
    this.status = run && statusLine(this.request.params.name, run);
  }

  async present(signal: AbortSignal): Promise<void> {
    if (this.open.size === 0) await once(this.events, 'poll', { signal }).catch(() => undefined);
  }

  async ask({ inputRequests }: Fields, signal: AbortSignal): Promise<unknown> {
    const questions = { open: { ...fieldsOf(inputRequests) }, responses: {} };
    const hasQuestions = Object.keys(questions.open).length > 0;
    this.questions = hasQuestions ? questions : undefined;
    try {
      await once(this.events, hasQuestions ? 'input' : 'poll', { signal: AbortSignal.any([signal, this.cancelled]) });
      return questions.responses;
    } catch {
      throw new OutcomeUnknownError('The server asked for input, and the client gave none');
    } finally {
      this.questions = undefined;
    }
  }

  answer(reply: Reply, onDelivered?: () => void): void {
    if (this.cancelled.aborted) return;
    this.end = { reply, onDelivered };
    this.answerOpenRequests();
  }

  /** True if `id` is that of an open `tasks/result`. The task itself goes on. */
  cancel(id: unknown): boolean {
    return this.open.delete(id);
  }

  /** Answers a `tasks/…` request about this task. */
  handle(request: Request): void {
    if (request.method === 'tasks/result') {
      this.open.set(request.id, request);
      this.events.emit('poll');
    } else if (request.method === 'tasks/cancel') {
      if (!this.end) this.cancellation.abort();
      this.reply(request, isModern(request) ? {} : this.view());
    } else if (request.method === 'tasks/update') {
      this.takeResponses(fieldsOf(fieldsOf(request.params).inputResponses));
      this.reply(request, {});
    } else {
      if (this.reply(request, this.view()) && isModern(this.request)) this.delivered();
      this.events.emit('poll');
    }
    this.answerOpenRequests();
  }

  private takeResponses(given: Fields): void {
    if (!this.questions) return;
    const { open, responses } = this.questions;
    for (const key of Object.keys(open).filter((each) => Object.hasOwn(given, each))) {
      responses[key] = given[key];
      delete open[key];
    }
    if (Object.keys(open).length === 0) this.events.emit('input');
  }

  private answerOpenRequests(): void {
    if (!this.end && !this.cancelled.aborted) return;
    const { result = {}, error } = this.end?.reply ?? {};
    const _meta = { ...fieldsOf(result._meta), 'io.modelcontextprotocol/related-task': { taskId: this.taskId } };
    for (const request of this.open.values()) {
      if (!this.end) this.send(errorLine(request.id, INVALID_PARAMS, 'The task was cancelled'));
      else if (this.send(replyLine(request, { result: { ...result, _meta }, error }))) this.delivered();
    }
    this.open.clear();
  }

  private delivered(): void {
    this.end?.onDelivered?.();
    if (this.end) this.end.onDelivered = undefined;
  }

  private reply(request: Request, result: Fields): boolean {
    return this.send(replyLine(request, { result }));
  }

  private state(): Fields {
    if (this.cancelled.aborted) return { status: 'cancelled' };
    if (this.questions) return { status: 'input_required', inputRequests: this.questions.open };
    if (!this.end) return { status: 'working', statusMessage: this.status };
    const { result = {}, error } = this.end.reply;
    if (error) return { status: 'failed', statusMessage: error.message, error };
    // Also for a denial: clients do not fetch the result of a failed task, so the model would not learn why.
    return { status: 'completed', result: resultFor(this.request, result) };
  }

  private view(): Fields {
    const { ttlMs, pollIntervalMs, ...common } = taskFields(this.taskId, this.createdAt);
    if (isModern(this.request)) return { ...common, ttlMs, pollIntervalMs, ...this.state() };
    const { status, statusMessage } = this.state();
    return { ...common, ttl: ttlMs, pollInterval: pollIntervalMs, status, statusMessage };
  }
}
