import type { Image, Message } from '../../core/agent/model.js';
import type { AgentNode, AgentTree } from '../../core/agent/tree.js';
import { LIMITS } from '../../core/base/limits.js';
import { SEARCH_TOOL } from '../../core/journal/call-record.js';
import type { Trim } from '../../core/journal/events.js';
import type { SessionState } from '../../core/journal/session.js';
import { fillInstruction, namesSharedState } from '../../core/journal/state.js';
import { type Prompt, type PromptSource, promptUnder } from '../../core/journal/trim.js';
import type { Records } from '../ports.js';
import type { ModelServices } from '../services.js';
import { loadScopes, ownScopes } from '../store/shared-state.js';
import { outputInstruction } from './output.js';

export async function instructionFor(records: Records, session: SessionState, node: AgentNode): Promise<string> {
  const scopes = namesSharedState(node.instruction) ? await loadScopes(records, session) : ownScopes(session);
  const instruction = fillInstruction(node.instruction, scopes);
  return node.output ? `${instruction}\n\n${outputInstruction(node.output)}`.trimStart() : instruction;
}

export function promptFor(tree: AgentTree, source: PromptSource, trim: Trim): Prompt {
  // A tool that is not found, such as a toolset's or a removed one, counts as one that has effects.
  return promptUnder(source, trim, ({ agent, name }) => {
    const tool = tree.agents.get(agent)?.tools.get(name);
    return tool ? tool.readOnly === true : name === SEARCH_TOOL;
  });
}

/** The prompt's messages, with this run's images attached, newest first, as far as `imageBytes` reaches. */
export async function messagesFor(
  { blobs }: ModelServices,
  session: SessionState,
  run: number,
  { entries }: Prompt,
  imageBytes: number = LIMITS.imageBytes,
): Promise<Message[]> {
  const messages = entries.map(({ message }) => message);
  if (session.artifacts.size === 0) return messages;
  let room = imageBytes;
  for (let index = entries.length - 1; index >= 0; index -= 1) {
    const entry = entries[index];
    if (entry?.run !== run || !entry.images?.length || entry.message.role !== 'user') continue;
    const images: Image[] = [];
    let { text } = entry.message;
    for (const saved of entry.images.flatMap(({ name, version }) => session.artifacts.find(name, version) ?? [])) {
      if (saved.blob.size > room) {
        text += `\n[The image ${JSON.stringify(saved.name)} could not be attached.]`;
        continue;
      }
      room -= saved.blob.size;
      images.push({ name: saved.name, mimeType: saved.mime_type, bytes: await blobs.get(saved.blob) });
    }
    messages[index] = { role: 'user', text, images };
  }
  return messages;
}
