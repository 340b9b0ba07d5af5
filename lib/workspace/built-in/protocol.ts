import type { WorkspaceEntry } from '../../core/agent/context.js';
import type { CommandResult } from '../sandbox.js';

/** Where an interpreter says why the files that it leaves must not be kept. */
export const DAMAGE_PATH = '/proc/self/damage';

export type JustBash = typeof import('just-bash');

/** An entry as a command left it. Without `content`, the command did not touch it. */
export interface Survivor extends Pick<WorkspaceEntry, 'path' | 'kind' | 'mode'> {
  readonly content?: Uint8Array;
}

export interface Job {
  readonly command: string;
  readonly entries: readonly WorkspaceEntry[];
  readonly timeoutMs: number;
  /** The process ends itself this long after the timeout, should its parent have died. */
  readonly orphanMs: number;
  readonly memoryBytes: number;
  readonly diskBytes: number;
  readonly outputChars: number;
  readonly specialPath: RegExp;
  readonly damagePath: string;
  readonly pythonLauncher: string;
  readonly nodePrelude: string;
}

export type ToChild =
  | { readonly type: 'job'; readonly job: Job }
  | { readonly type: 'file'; readonly id: number; readonly content: Uint8Array };

export type Ending =
  | { readonly type: 'finished'; readonly result: CommandResult; readonly survivors: readonly Survivor[] }
  | {
      readonly type: 'stopped';
      readonly by: 'time' | 'memory' | 'limit' | 'damage' | 'crash';
      readonly output: string;
    };

export type FromChild =
  { readonly type: 'started' } | { readonly type: 'read'; readonly id: number; readonly path: string } | Ending;
