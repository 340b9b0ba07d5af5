import type { Run } from '../../core/wire/types.js';
import type { CallRequest, Fields, Reply } from './messages.js';

/** Whoever waits for a gated call: a client with an open request, or one that polls a task. */
export interface Caller {
  /** The latest request that the client sent for this call. */
  readonly request: CallRequest;
  /** Aborts when the client cancels. */
  readonly cancelled: AbortSignal;
  /** Aborts when the client has to be answered, whether or not people have decided. */
  readonly holdOver: AbortSignal;
  /** Whether cancelling withdraws the request. A plain request is also cancelled by its client's timeout. */
  readonly withdraws: boolean;
  /** Tells the client how the call stands. With no run, the server has taken over. */
  show(run?: Run): void;
  /** Resolves when the client is known to be waiting, or `signal` aborts. */
  present(signal: AbortSignal): Promise<void>;
  /** Puts the server's questions to the client. Resolves to its `inputResponses`, and rejects if none will come. */
  ask(questions: Fields, signal: AbortSignal): Promise<unknown>;
  /** `onDelivered` is called if and when the client is really given the reply. */
  answer(reply: Reply, onDelivered?: () => void): void;
}
