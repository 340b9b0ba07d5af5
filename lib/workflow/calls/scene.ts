import type { RunState } from '../../core/run.js';
import type { SessionCursor } from '../ledger.js';
import type { ToolServices } from '../services.js';

/** What every part of the tools step works on. */
export interface Scene {
  readonly services: ToolServices;
  readonly cursor: SessionCursor;
  readonly run: RunState;
}
