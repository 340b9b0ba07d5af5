import type { NextStep } from '../workflow/ports.js';
import type { ClaimQuery, EditQuery } from '../workflow/services.js';

/*
 * What the functions are invoked with. A paused execution keeps its old definition and calls new code, so these
 * shapes can only grow.
 */

/** The part of Lambda's context that is used. */
export interface LambdaContext {
  readonly awsRequestId: string;
  getRemainingTimeInMillis(): number;
}

export type Handler<Input, Output> = (input: Input, context: LambdaContext) => Promise<Output>;

/** What a `Catch` adds to the payload. */
export interface Caught {
  readonly error?: { readonly Error?: string; readonly Cause?: string };
}

export type ModelInput = { readonly step: 'model'; readonly payload: NextStep } | { readonly step: 'checkModels' };

export type ToolsInput =
  | { readonly step: 'tools'; readonly payload: NextStep }
  | { readonly step: 'checkEdit'; readonly query: EditQuery }
  | { readonly step: 'claimGate'; readonly query: ClaimQuery }
  | { readonly step: 'listExposedTools' };

export type ControlInput =
  | { readonly step: 'wait'; readonly payload: Extract<NextStep, { next: 'wait' }>; readonly token: string }
  | { readonly step: 'expire'; readonly payload: Extract<NextStep, { next: 'wait' | 'expire' }> }
  | { readonly step: 'fail'; readonly payload: NextStep & Caught }
  /** `from` is absent in what an earlier release queued. */
  | { readonly step: 'announce'; readonly sessionId: string; readonly seq: number; readonly from?: number };
