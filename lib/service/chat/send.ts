import type { Caller } from '../../core/agent/people.js';
import { apiViewer } from '../../core/approval/access.js';
import { ConflictError, codeOf, InvalidInputError } from '../../core/base/errors.js';
import { parseId, runIdOf } from '../../core/base/ids.js';
import { checkLimit, LIMITS } from '../../core/base/limits.js';
import type { ArtifactRef } from '../../core/journal/events.js';
import { openRequestOf, type PartialRun } from '../../core/journal/run.js';
import type { SessionState } from '../../core/journal/session.js';
import type { ApiServices } from '../../workflow/services.js';
import { checkCustomerRoom } from '../customer-limits.js';
import { checkUpload, putArtifact, type UploadLabel } from '../files.js';
import { findOrMakeSession, findRun } from '../find.js';
import { runStartedWith, startRun } from '../start.js';
import { checkIdle } from '../stranded.js';
import { ONLY_FILES, promptsOf } from './history.js';
import { runIdInPromptId } from './ids.js';
import type { AnswerToStream } from './stream.js';

export interface Upload extends UploadLabel {
  readonly bytes: Uint8Array;
}

export interface UserMessage {
  /** Chosen by the client. One id starts at most one run. */
  readonly id?: string;
  readonly text: string;
  /** The client asks for another answer, or tries again after an error. */
  readonly isRegenerated: boolean;
  /** Called only for a new message, since one that was loaded from the history has no bytes in its file parts. */
  readFiles(): Promise<Upload[]>;
}

const NOT_AGAIN = 'This message has been answered. Answering it again could repeat an action, so send a new message.';

function keyOf(chatId: string, { id }: UserMessage): string | undefined {
  return id === undefined ? undefined : `chat ${chatId} ${id}`;
}

function promptOf({ text }: UserMessage): string {
  return text.trim() === '' ? ONLY_FILES : text;
}

/** The id of the run that this message has started, if it has. */
async function earlierRunId(
  { journals }: ApiServices,
  caller: Caller,
  session: SessionState,
  message: UserMessage,
): Promise<string | undefined> {
  const key = keyOf(session.id, message);
  const named = parseId('run', runIdInPromptId(message.id ?? '') ?? '');
  let seq = named?.sessionId === session.id ? named.seq : key && runStartedWith(session, caller, key);
  // A page that keeps its own history may have given the message another id.
  if (!seq && message.isRegenerated) {
    seq = (await promptsOf(journals, session.id)).findLast(({ text }) => text === promptOf(message))?.seq;
  }
  return seq ? runIdOf(session.id, seq) : undefined;
}

/** A message that is posted again gets the answer that it has. */
async function sameAnswer(
  services: ApiServices,
  caller: Caller,
  runId: string,
  message: UserMessage,
): Promise<AnswerToStream> {
  const { run } = await findRun(services, apiViewer(services.directory, caller), runId);
  if (run.prompt !== promptOf(message)) {
    throw new ConflictError('A message that was sent cannot be changed. Send a new message.', 'already_answered', {
      run_id: runId,
    });
  }
  return { runId, problem: message.isRegenerated && run.end ? NOT_AGAIN : undefined };
}

/** Why a busy chat takes no message, in words for the person who is chatting. */
function busyChatText(run: PartialRun): string {
  const why = openRequestOf(run)
    ? 'your earlier request is still waiting for approval. Send it again once that is decided, or withdraw the request.'
    : 'the earlier one is still being answered. Wait for that answer, or cancel it, and then send this one again.';
  return `This message was not sent, because ${why}`;
}

/** The text, every file and a customer's rates are checked first, so that a refused message leaves no file behind. */
async function startAnswer(
  services: ApiServices,
  caller: Caller,
  session: SessionState,
  message: UserMessage,
): Promise<AnswerToStream> {
  checkIdle(session, busyChatText);
  const mostBytes = caller.customer ? LIMITS.customerPromptBytes : LIMITS.promptBytes;
  checkLimit('The message', Buffer.byteLength(message.text), mostBytes, 'bytes', 'send long text as a file');
  const uploads = await message.readFiles();
  if (uploads.length === 0 && message.text.trim() === '') {
    throw new InvalidInputError('The message is empty; expected text or a file; write something');
  }
  for (const upload of uploads) checkUpload(caller, session, upload, upload.bytes.length);
  if (uploads.length > 0) await checkCustomerRoom(services, caller, uploads.length);
  const files: ArtifactRef[] = [];
  for (const upload of uploads) {
    const version = await putArtifact(services, caller, session.id, upload, async () => upload.bytes);
    files.push({ name: upload.name, version });
  }
  const input = { prompt: promptOf(message), session_id: session.id, stream: true };
  const { run_id } = await startRun(services, caller, input, {
    seconds: 0,
    idempotencyKey: keyOf(session.id, message),
    message: { id: message.id, files: files.length > 0 ? files : undefined },
  });
  return { runId: run_id };
}

/** Starts the run that answers a user's message, unless the message has started one before. */
export async function sendMessage(
  services: ApiServices,
  caller: Caller,
  chatId: string,
  message: UserMessage,
): Promise<AnswerToStream> {
  const attempt = async (): Promise<AnswerToStream> => {
    const { state } = await findOrMakeSession(services, caller, chatId);
    const runId = await earlierRunId(services, caller, state, message);
    return runId ? sameAnswer(services, caller, runId, message) : startAnswer(services, caller, state, message);
  };
  // A run that began during the first attempt may be this very message's, from a request that was sent twice.
  return attempt().catch((error) => (codeOf(error) === 'session_busy' ? attempt() : Promise.reject(error)));
}
