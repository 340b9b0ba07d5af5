import type { Workspace } from '../core/agent/context.js';

/** Where a deep agent's `execute` runs its commands. */
export interface Sandbox {
  /** Tells the model which programs there are and what they can reach. Part of the description of `execute`. */
  readonly description: string;
  /** The absolute path at which commands see the workspace, and start. The file tools follow it. Default `/`. */
  readonly directory?: string;
  /**
   * Runs one command and writes what it changed to `request.workspace`. Throw when the command was stopped, at its
   * timeout for example: the model reads the message, and every change is dropped.
   */
  run(request: CommandRequest): Promise<CommandResult>;
}

export interface CommandRequest {
  readonly command: string;
  readonly timeoutSeconds: number;
  readonly workspace: Workspace;
  /** Aborts when nobody waits for the result any more. */
  readonly signal: AbortSignal;
}

export interface CommandResult {
  readonly stdout: string;
  readonly stderr: string;
  readonly exitCode: number;
}
