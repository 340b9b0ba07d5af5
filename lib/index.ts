export * from './client/index.js';
export { type Agent, defineAgent } from './core/agent.js';
export type { Clock } from './core/clock.js';
export type { Actions, Artifact, State, ToolContext, Workspace, WorkspaceEntry } from './core/context.js';
export {
  ApiError,
  ConflictError,
  CountersignError,
  DefinitionError,
  ForbiddenError,
  FormatError,
  GoneError,
  InvalidInputError,
  LimitError,
  ModelError,
  type ModelErrorCode,
  NotFoundError,
  OutcomeUnknownError,
} from './core/errors.js';
export type { JournalEvent } from './core/events.js';
export type { Facts } from './core/facts.js';
export type { Gate, GateAnswer, GateOptions } from './core/gate.js';
export type { Json, JsonObject } from './core/json.js';
export type { Message, Model, ModelReply, ModelRequest, ToolSpec, Usage } from './core/model.js';
export type { Approvers, Member } from './core/people.js';
export { defineTool, type Preview, type Schema, type Tool, type Toolset } from './core/tool.js';
export type {
  Announcement,
  ArtifactInfo,
  CallSummary,
  CallView,
  Decision,
  EndedRun,
  FileInfo,
  GateOutput,
  InboxEntry,
  InboxPage,
  PendingRun,
  RequestView,
  Run,
  SessionMessage,
  SessionView,
} from './core/wire.js';
export * from './integrations/index.js';
export { type OpenAIModelOptions, openaiModel } from './models/index.js';
export { verifyWebhook, type WebhookHeaders, WebhookVerificationError } from './notify/verify-webhook.js';
export * from './workspace/index.js';
