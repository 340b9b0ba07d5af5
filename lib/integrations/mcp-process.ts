import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { getDefaultEnvironment } from '@modelcontextprotocol/client/stdio';
import { describe } from '../core/base/errors.js';
import type { McpCommand } from './mcp-server.js';

/** How long a server gets after its input is closed, and again after SIGTERM. */
const GRACE_MS = 1_000;
const KEPT_STDERR_CHARS = 16_384;
const SHOWN_STDERR_CHARS = 300;
/** Shorter values, such as `1` or `true`, are settings, and masking them would garble the message. */
const SHORTEST_SECRET = 6;
const HAS_PROCESS_GROUPS = process.platform !== 'win32';

/**
 * Kills a process group once this process is gone, however it ended: the shell's `read` returns when its input closes.
 * No handler of ours runs after SIGKILL, and a server that is busy may not notice that its own input has closed.
 */
function startWatchdog(group: number): ChildProcess {
  const script = 'read -r _; kill -s KILL -- "-$0"';
  const watchdog = spawn('/bin/sh', ['-c', script, String(group)], {
    env: {},
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  // An image with no shell does without.
  return watchdog.on('error', () => {});
}

/** A stdio server's process. It leads a process group, so that what `npx` or a script starts ends with it. */
export class ServerProcess {
  readonly child: ChildProcessWithoutNullStreams;
  /** Says how it ended, once it has and all its output is read. */
  readonly ended: Promise<string>;
  private stderr = '';
  private hasExited = false;

  constructor(private readonly server: McpCommand) {
    const { command, args, env, cwd } = server;
    // Lambda's own programs, Node among them, find their libraries by LD_LIBRARY_PATH.
    const inherited = { ...getDefaultEnvironment(), LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH };
    const child = spawn(command, args, {
      cwd,
      env: { ...inherited, ...env },
      detached: HAS_PROCESS_GROUPS,
      windowsHide: true,
    });
    this.child = child;
    const watchdog = HAS_PROCESS_GROUPS && child.pid ? startWatchdog(child.pid) : undefined;
    // A write to a server that has died fails, and `ended` says why.
    child.stdin.on('error', () => {});
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.stderr = (this.stderr + text).slice(-KEPT_STDERR_CHARS);
    });
    child.once('exit', () => {
      this.signal('SIGKILL');
      this.hasExited = true;
      watchdog?.kill('SIGKILL');
      // A process that left the group may still hold the pipes.
      setTimeout(() => {
        child.stdout.destroy();
        child.stderr.destroy();
      }, GRACE_MS).unref();
    });
    this.ended = new Promise((resolve) => {
      child.on('error', (error) => resolve(this.whyNotStarted(error)));
      child.once('close', (code, signal) =>
        resolve(`it ${signal ? `was ended by ${signal}` : `exited with code ${code}`}${this.lastWords()}`),
      );
    });
  }

  /** Ends it as the protocol says: by closing its input, then by SIGTERM, then by SIGKILL. */
  async stop(): Promise<void> {
    this.child.stdin.end();
    const timers = [
      setTimeout(() => this.signal('SIGTERM'), GRACE_MS),
      setTimeout(() => this.signal('SIGKILL'), 2 * GRACE_MS),
    ];
    await this.ended;
    for (const timer of timers) clearTimeout(timer);
  }

  private signal(name: NodeJS.Signals): void {
    const { pid } = this.child;
    if (pid === undefined || this.hasExited) return;
    try {
      process.kill(HAS_PROCESS_GROUPS ? -pid : pid, name);
    } catch {
      // Nothing is left to end.
    }
  }

  private whyNotStarted({ code, message }: NodeJS.ErrnoException): string {
    const { cwd } = this.server;
    if (code !== 'ENOENT') return `it could not be started: ${message}`;
    if (cwd !== undefined && !existsSync(cwd)) return `its cwd ${describe(cwd)} does not exist; correct it`;
    return 'there is no such program; install it or give its whole path, and put its arguments in args';
  }

  /** Models and outside agents read this, so it holds none of the values in `env`. */
  private lastWords(): string {
    const secrets = Object.values(this.server.env).filter(({ length }) => length >= SHORTEST_SECRET);
    const masked = secrets
      .sort((a, b) => b.length - a.length)
      .reduce((text, secret) => text.replaceAll(secret, '[hidden]'), this.stderr);
    // Node puts a stack trace after the message that matters.
    const words = masked
      .replace(/^\s+at .*$/gm, '')
      .replace(/\s+/g, ' ')
      .trim();
    return words && `, after writing: ${words.slice(-SHOWN_STDERR_CHARS).toWellFormed()}`;
  }
}
