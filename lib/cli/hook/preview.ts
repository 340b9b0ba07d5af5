import type { Preview } from '../../core/agent/tool.js';
import { isObject, type Json } from '../../core/base/json.js';
import { LIMITS } from '../../core/base/limits.js';
import { changeBetween, diffOf } from '../../workspace/change.js';
import { type ToolCall, textOf } from './event.js';

/* What the approver sees beside a call's arguments: a command as a command, and an edit as a diff. */

const { readFileSync, statSync } = process.getBuiltinModule('node:fs');
const { resolve } = process.getBuiltinModule('node:path');

/** The hosts' own tools. Their MCP tools have prefixes, so that none of those has one of these names. */
const COMMAND_TOOLS = ['Bash', 'PowerShell', 'Monitor', 'Shell', 'run_shell_command'];
const WRITE_TOOLS = ['Write', 'write_file'];
const EDIT_TOOLS = ['Edit', 'MultiEdit', 'StrReplace', 'replace'];

const FILE_BYTES = 2 * 1024 * 1024;

/** The lines of a Codex patch after which the file's present text is gone, though the patch does not show it. */
const DROPS_FILE = /^\*\*\* (?:Add|Delete) File: (.+)$/;

export function isCommand({ name, args }: ToolCall): boolean {
  return COMMAND_TOOLS.includes(name) && typeof args.command === 'string';
}

/** A line break in a path could pass for the next line of the preview. */
function oneLine(path: string): string {
  return /[\n\r]/.test(path) ? JSON.stringify(path) : path;
}

/** The file's text: `null` if there is no such file, and `undefined` if it cannot be shown. */
function presentText(call: ToolCall, path: string): string | null | undefined {
  if (call.isRemote) return undefined;
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return null;
    // Reading a pipe or a device might never end.
    if (!stats.isFile() || stats.size > FILE_BYTES) return undefined;
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(readFileSync(path));
  } catch {
    return undefined;
  }
}

function withNote(note: string, preview: Preview): Preview {
  return typeof preview === 'string' ? `${note}\n${preview}` : { diff: `${note}\n${preview.diff}` };
}

/** The library would write a path such as /home/zoë in octal escapes, so its two header lines are replaced. */
function fileDiff(path: string, before: string, after: string, isNew: boolean): Promise<Preview> {
  return diffOf(oneLine(path), changeBetween(before, after), isNew);
}

function commandPreview({ args, cwd }: ToolCall): Preview {
  const folder = resolve(cwd, textOf(args.dir_path ?? args.working_directory ?? args.cwd));
  return `# in ${oneLine(folder)}\n${args.command}`;
}

async function writePreview(call: ToolCall, path: string, content: string): Promise<Preview> {
  const before = presentText(call, path);
  const diff = await fileDiff(path, before ?? '', content, before === null);
  return before === undefined
    ? withNote('This replaces the whole file, whose present text cannot be shown.', diff)
    : diff;
}

/** The text after an edit, or `undefined` where the edit does not say exactly which text it replaces. */
function applyEdit(text: string | undefined, edit: Json): string | undefined {
  if (text === undefined || !isObject(edit)) return undefined;
  const [old, replacement] = [textOf(edit.old_string), textOf(edit.new_string)];
  if (old === '') return text === '' ? replacement : undefined;
  const parts = text.split(old);
  const replacesAll = edit.replace_all === true || edit.allow_multiple === true;
  const fits = parts.length === 2 || (parts.length > 2 && replacesAll);
  return fits && parts.length * replacement.length <= FILE_BYTES ? parts.join(replacement) : undefined;
}

async function editPreview(call: ToolCall, path: string): Promise<Preview> {
  const edits = call.name === 'MultiEdit' && Array.isArray(call.args.edits) ? call.args.edits : [call.args];
  const present = presentText(call, path);
  const before = present === null ? '' : present;
  const after = edits.reduce(applyEdit, before);
  if (after !== undefined) return fileDiff(path, before ?? '', after, present === null);
  // Hosts also match loosely, each in its own way, so the edit may still be made.
  const all = (key: string): string => edits.map((edit) => `${isObject(edit) ? textOf(edit[key]) : ''}\n`).join('');
  return withNote(
    'The text to replace could not be placed in the file, so this shows the edit alone, without its line numbers.',
    await fileDiff(path, all('old_string'), all('new_string'), false),
  );
}

/** A Codex patch is already a diff in all but its headings. Every line of it is kept, so nothing can hide in it. */
function patchPreview(call: ToolCall, patch: string): Preview {
  const lines = [`@@ in ${oneLine(call.cwd)} @@`];
  let room: number = LIMITS.requestPreviewChars;
  for (const line of patch.trimEnd().split('\n')) {
    lines.push(line);
    const path = DROPS_FILE.exec(line.trim())?.[1];
    if (path === undefined) continue;
    const dropped = presentText(call, resolve(call.cwd, path));
    room -= dropped?.length ?? 0;
    if (dropped === undefined || (dropped && room < 0)) lines.push('(Its present text cannot be shown.)');
    else if (dropped) lines.push(`-${dropped.replace(/\n$/, '').replaceAll('\n', '\n-')}`);
  }
  return { diff: `${lines.join('\n')}\n` };
}

function fullPreview(call: ToolCall): Preview | Promise<Preview> {
  const { name, args, cwd } = call;
  const file = textOf(args.file_path ?? args.path);
  const content = args.content ?? args.contents;
  if (isCommand(call)) return commandPreview(call);
  if (name === 'apply_patch' && typeof args.command === 'string') return patchPreview(call, args.command);
  if (file && WRITE_TOOLS.includes(name) && typeof content === 'string')
    return writePreview(call, resolve(cwd, file), content);
  if (file && EDIT_TOOLS.includes(name)) return editPreview(call, resolve(cwd, file));
  return `Called in ${oneLine(cwd)}`;
}

export async function previewOf(call: ToolCall): Promise<Preview> {
  const preview = await fullPreview(call);
  const { length } = typeof preview === 'string' ? preview : preview.diff;
  // A preview that was cut could pass for the whole.
  return length <= LIMITS.requestPreviewChars ? preview : 'This is too long for a preview. Read the arguments.';
}
