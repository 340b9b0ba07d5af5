import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { basename } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { CountersignError, describe, messageOf, OutcomeUnknownError } from '../../core/base/errors.js';
import { isObject } from '../../core/base/json.js';
import { writeLine } from './lines.js';
import { type Fields, fieldsOf, lineOf, type Message, type Reply } from './messages.js';

export interface Exit {
  readonly code: number | null;
  readonly signal: NodeJS.Signals | null;
}

/** A server may have finished just as it was told to stop, and its result is then worth more than "unknown". */
const ANSWER_AFTER_CANCEL_MS = 1_000;

/** The server behind the proxy: its process, and the requests that the proxy itself sends to it. */
export class WrappedServer {
  readonly process: ChildProcessByStdio<Writable, Readable, null>;
  readonly exited: Promise<Exit>;
  /** What the server calls itself, once it has said so. Its command line is never shown, since it may hold secrets. */
  name: string;
  /** No client can guess an id of ours, so none can have its own request's answer taken for a gated call's. */
  private readonly idPrefix = `countersign-${randomUUID()}-`;
  private readonly waiting = new Map<string, (outcome: Reply | Error) => void>();
  private sent = 0;
  private readonly going = new AbortController();
  /** Aborts once no more answers can come. */
  readonly gone = this.going.signal;

  private constructor(program: string, args: readonly string[]) {
    const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^COUNTERSIGN_/i.test(name)));
    this.name = basename(program);
    this.process = spawn(program, args, { env, stdio: ['pipe', 'pipe', 'inherit'] });
    this.process.stdin.on('error', () => undefined);
    this.exited = new Promise((resolve) => this.process.on('exit', (code, signal) => resolve({ code, signal })));
  }

  static async start([program = '', ...args]: readonly string[]): Promise<WrappedServer> {
    try {
      const server = new WrappedServer(program, args);
      await once(server.process, 'spawn');
      return server;
    } catch (error) {
      const message = `${describe(program)} could not be started (${messageOf(error)}); check the command after --`;
      throw new CountersignError('cannot_start', message);
    }
  }

  send(line: string): Promise<boolean> {
    return writeLine(this.process.stdin, line);
  }

  /** Rejects with an `OutcomeUnknownError` if the server stops, or if `signal` aborts and no result follows. */
  request(method: string, params: Fields, signal?: AbortSignal): Promise<Reply> {
    const id = `${this.idPrefix}${++this.sent}`;
    return new Promise((resolve, reject) => {
      const cancelled = new OutcomeUnknownError('The client cancelled the call after it had started');
      const settle = (outcome: Reply | Error): void => {
        this.waiting.delete(id);
        signal?.removeEventListener('abort', cancel);
        if (outcome instanceof Error) reject(outcome);
        // An error after a cancellation says that the work was cut short, and not that it had no effect.
        else if (signal?.aborted && (outcome.error || outcome.result?.isError)) reject(cancelled);
        else resolve(outcome);
      };
      const cancel = (): void => {
        void this.send(lineOf({ method: 'notifications/cancelled', params: { requestId: id } }));
        setTimeout(settle, ANSWER_AFTER_CANCEL_MS, cancelled);
      };
      if (signal?.aborted) return reject(cancelled);
      this.waiting.set(id, settle);
      signal?.addEventListener('abort', cancel);
      if (this.gone.aborted) this.giveUp();
      else void this.send(lineOf({ id, method, params }));
    });
  }

  /** Looks at one of the server's messages. True if it answers a request of the proxy, and so is not for the client. */
  take(message: Message, text: string): boolean {
    const { id, method, result, error } = message;
    const { serverInfo, _meta } = fieldsOf(result);
    const { name } = fieldsOf(serverInfo ?? fieldsOf(_meta)['io.modelcontextprotocol/serverInfo']);
    if (typeof name === 'string') this.name = name;
    if (method !== undefined || typeof id !== 'string' || !id.startsWith(this.idPrefix)) return false;
    const verbatim = (other: unknown): string => text.replaceAll(`"${id}"`, () => JSON.stringify(other));
    const reply = isObject(error) ? { error, verbatim } : isObject(result) ? { result, verbatim } : undefined;
    this.waiting.get(id)?.(reply ?? new OutcomeUnknownError("The server's answer held neither a result nor an error"));
    return true;
  }

  giveUp(): void {
    this.going.abort();
    for (const settle of this.waiting.values())
      settle(new OutcomeUnknownError('The server stopped before it answered'));
  }
}
