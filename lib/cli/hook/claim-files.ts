import { canonicalJson, type Json } from '../../core/base/json.js';
import type { ToolCall } from './event.js';

/*
 * The hook before a call and the hook after it are two processes. The first leaves its claim in a file for the second.
 * Each day has a folder, so that claims which no hook came for are cheap to find and remove.
 */

const { mkdirSync, readdirSync, readFileSync, rmSync, unlinkSync, writeFileSync } = process.getBuiltinModule('node:fs');
const { join } = process.getBuiltinModule('node:path');

export interface KeptClaim {
  readonly runId: string;
  readonly claimId: string;
  readonly byPeople: boolean;
  /** The `digestOf` the arguments that were approved. */
  readonly argsDigest: string;
}

const DAY_MS = 86_400_000;

/** FNV-1a, which spares loading `node:crypto`. It serves only the report, and no approval depends on it. */
export function digestOf(value: Json): string {
  const text = canonicalJson(value);
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return (hash >>> 0).toString(16);
}

function root(): string {
  const { XDG_STATE_HOME, HOME } = process.env;
  const state = XDG_STATE_HOME || join(HOME || process.getBuiltinModule('node:os').homedir(), '.local', 'state');
  return join(state, 'countersign', 'hooks');
}

function recentDays(): [today: string, yesterday: string] {
  const today = Math.floor(Date.now() / DAY_MS);
  return [String(today), String(today - 1)];
}

/** A call with no id is known by its arguments. */
function fileName(url: string, { sessionId, id, name, args }: ToolCall): string {
  return digestOf([url, sessionId, name, id || args]);
}

export function keepClaim(url: string, call: ToolCall, claim: KeptClaim): void {
  const days = recentDays();
  const folder = join(root(), days[0]);
  const isFirstToday = mkdirSync(folder, { recursive: true, mode: 0o700 }) !== undefined;
  writeFileSync(join(folder, fileName(url, call)), JSON.stringify(claim), { mode: 0o600 });
  if (!isFirstToday) return;
  for (const day of readdirSync(root()))
    if (Number(day) < Number(days[1])) rmSync(join(root(), day), { recursive: true, force: true });
}

export function takeClaim(url: string, call: ToolCall): KeptClaim | undefined {
  for (const day of recentDays()) {
    const file = join(root(), day, fileName(url, call));
    try {
      const text = readFileSync(file, 'utf8');
      unlinkSync(file);
      return JSON.parse(text);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
    }
  }
  return undefined;
}
