import type { RunState } from '../../core/journal/run.js';
import type { ToolServices } from '../services.js';
import type { SessionJournal } from '../store/journal-cache.js';

/** What every part of the tools step works on. */
export interface StepContext {
  readonly services: ToolServices;
  readonly journal: SessionJournal;
  readonly run: RunState;
}
