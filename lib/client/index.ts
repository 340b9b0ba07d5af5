import { type Client, clientOf } from './client.js';
import { Transport } from './transport.js';
import type { ClientOptions } from './types.js';

export {
  ApiError,
  ConflictError,
  CountersignError,
  DefinitionError,
  ForbiddenError,
  GoneError,
  InvalidInputError,
  LimitError,
  NotFoundError,
  OutcomeUnknownError,
} from '../core/base/errors.js';
export type { Json, JsonObject } from '../core/base/json-types.js';
export type { JournalEvent } from '../core/journal/events.js';
export type {
  ArtifactInfo,
  BudgetView,
  CallOutput,
  CallSummary,
  CallUpdate,
  CallView,
  ChatMessage,
  ChatMetadata,
  ChatPage,
  ChatPart,
  ChatToolPart,
  ChatWaiting,
  ClaimView,
  Decision,
  EndedRun,
  FileInfo,
  GateOutput,
  InboxEntry,
  InboxPage,
  LogPage,
  LogRow,
  PendingRun,
  ReportInput,
  RequestView,
  Resolution,
  RestartUpdate,
  Run,
  RunUpdate,
  SessionEntry,
  SessionMessage,
  SessionPage,
  SessionView,
  StatusUpdate,
  TextUpdate,
} from '../core/wire/types.js';
export type { GuardRequest, ToolCallOptions } from './claims.js';
export type { Client } from './client.js';
export type { Action, ActionContext, GuardPending, GuardResult } from './guard.js';
export type { LogQuery } from './log.js';
export type { Decider, RunToEndOptions } from './run-to-end.js';
export type { SessionQuery } from './sessions.js';
export type { FollowOptions, StreamOptions } from './streams.js';
export type {
  ApprovalRequest,
  ClientOptions,
  Download,
  Identity,
  RunOptions,
  StartOptions,
  Upload,
  Verdict,
} from './types.js';
export type { StoppedRun } from './waiting.js';

/** A client of a deployed stack or of local mode. It signs for IAM unless it is given a `token` or a `user`. */
export function createClient(options: ClientOptions): Client {
  return clientOf(new Transport(options));
}
