import {
  isModel,
  type Message,
  type ModelChoice,
  type ModelReply,
  type ModelRequest,
  type ReplyStream,
} from '../../core/agent/model.js';
import { specOf } from '../../core/agent/tool-spec.js';
import type { AgentNode } from '../../core/agent/tree.js';
import { codeOf, ModelError, messageOf } from '../../core/base/errors.js';
import { jsonBytes } from '../../core/base/json.js';
import { checkLimit, clip, LIMITS } from '../../core/base/limits.js';
import { SEARCH_TOOL } from '../../core/journal/call-record.js';
import type { Trim } from '../../core/journal/events.js';
import { charsOf } from '../../core/journal/history.js';
import type { RunState } from '../../core/journal/run.js';
import { type Prompt, type PromptSource, shorterTrims } from '../../core/journal/trim.js';
import { callSearchTool } from '../calls/call-search.js';
import { toolsFor } from '../calls/offered-tools.js';
import type { ModelServices } from '../services.js';
import type { SessionJournal } from '../store/journal-cache.js';
import { type ModelAnswer, recoverFromOverflow } from './overflow.js';
import { instructionFor, messagesFor, promptFor } from './prompt.js';
import { requestReply } from './request.js';
import { Summarizer } from './summary.js';
import type { StepTokens } from './tokens.js';

/** What the requests of one model step share. */
export interface Asking {
  readonly services: ModelServices;
  readonly journal: SessionJournal;
  readonly run: RunState;
  readonly node: AgentNode;
  readonly model: ModelChoice;
  readonly tokens: StepTokens;
  /** When the last reply is due, by the clock. */
  readonly answerBy: number;
  readonly stream?: ReplyStream;
}

type Content = Pick<ModelRequest, 'instruction' | 'messages' | 'tools' | 'replyCount' | 'purpose' | 'stream'>;

function checkReply(reply: ModelReply): ModelReply {
  const { text, calls } = reply ?? {};
  if (
    typeof text !== 'string' ||
    !Array.isArray(calls) ||
    calls.some((call) => typeof call?.name !== 'string' || typeof call.arguments !== 'string')
  ) {
    throw new ModelError('model_bad_reply', 'The model object must answer { text, calls: [{ name, arguments }] }');
  }
  checkLimit("The model's reply", calls.length, LIMITS.callsPerReply, 'calls long', 'ask for less at once');
  checkLimit("The model's reply", jsonBytes(reply), LIMITS.replyBytes, 'bytes', 'ask for less at once');
  // A copy, so that what is kept in memory is what a restart would read.
  return JSON.parse(JSON.stringify(reply));
}

async function generate(asking: Asking, content: Content, answerBy = asking.answerBy): Promise<ModelAnswer> {
  const { services, journal, run, tokens } = asking;
  if (tokens.isUsedUp) return { error: tokens.error };
  try {
    const model = isModel(asking.model) ? asking.model : services.resolveModel(asking.model);
    const timeoutMs = answerBy - services.clock.now();
    const request = { sessionId: run.sessionId, runId: run.id, userId: run.requester.id, timeoutMs, ...content };
    content.stream?.restart();
    const reply = checkReply(await requestReply(services, journal, run, model, request));
    tokens.add(request, reply);
    return { reply };
  } catch (error) {
    const code = codeOf(error) ?? 'model_error';
    return { error: { code, message: clip(messageOf(error), LIMITS.reasonChars) } };
  }
}

async function generateFor(asking: Asking, prompt: Prompt, content: Omit<Content, 'messages'>): Promise<ModelAnswer> {
  const { services, journal, run } = asking;
  const { instruction, replyCount, stream } = content;
  const offersSearch = prompt.hasUnlistedCalls && !content.tools.some(({ name }) => name === SEARCH_TOOL);
  const tools = offersSearch ? [...content.tools, specOf(callSearchTool(services.journals))] : content.tools;
  const generateWith = (messages: Message[]): Promise<ModelAnswer> =>
    generate(asking, { instruction, replyCount, stream, tools, messages });
  const messages = await messagesFor(services, journal.state, run.seq, prompt);
  const answer = await generateWith(messages);
  const refused = 'error' in answer && ['model_bad_request', 'model_not_found'].includes(answer.error.code);
  // A model that cannot see must still be able to work on an image through tools.
  if (!refused || !messages.some((message) => message.role === 'user' && message.images?.length)) return answer;
  return generateWith(await messagesFor(services, journal.state, run.seq, prompt, 0));
}

/** Summaries may take half of the time that is left, so that the reply itself still has its turn. */
function summarizerFor(asking: Asking, source: PromptSource, overflowChars: number): (trim: Trim) => Promise<Trim> {
  const { services, run, node, answerBy } = asking;
  if (!node.summaries) return async (trim) => ({ ...trim, summary: source.trim.summary });
  const summaryBy = Math.floor((services.clock.now() + answerBy) / 2);
  const summarizer = new Summarizer({
    source,
    overflowChars,
    ask: (request) => generate(asking, { ...request, tools: [], purpose: 'summary', replyCount: -1 }, summaryBy),
    onFailure(reason): void {
      // A cancellation aborts the request too, and is no problem.
      if (run.end) return;
      services.telemetry.problem('Older messages were left out with no summary', reason, { run_id: run.id });
    },
  });
  return (trim) => summarizer.summarize(trim);
}

/** Gets the run's next reply, with a shorter prompt if the whole one does not fit. */
export async function askModel(asking: Asking): Promise<ModelAnswer> {
  const { services, journal, run, node, answerBy, stream } = asking;
  const session = journal.state;
  const { history, turnsLeftOut, earlierCalls, replyCount } = session;
  // A copy, since another attempt at this step may move the session on meanwhile.
  const source: PromptSource = { history: history.slice(), turnsLeftOut, earlierCalls, trim: session.trim };
  const instruction = await instructionFor(services.records, session, node);
  const content = { instruction, tools: toolsFor(session, node), replyCount, stream };
  const whole = promptFor(services.tree, source, source.trim);
  const first = await generateFor(asking, whole, content);
  if ('reply' in first || services.clock.now() >= answerBy) return first;

  const textsOf = ({ entries }: Prompt): string => JSON.stringify(entries.map(({ message }) => message.text));
  let last: { texts: string; answer: ModelAnswer } = { texts: textsOf(whole), answer: first };
  async function ask(trim?: Trim): Promise<ModelAnswer> {
    const prompt = trim ? promptFor(services.tree, source, trim) : whole;
    const texts = textsOf(prompt);
    // Less room changes nothing where the record and the summary are short.
    if (texts !== last.texts) last = { texts, answer: await generateFor(asking, prompt, content) };
    return 'reply' in last.answer ? { ...last.answer, trim } : last.answer;
  }

  const messages = whole.entries.map(({ message }) => message);
  const overflowChars = charsOf(messages);
  return recoverFromOverflow(first.error, {
    bytes: jsonBytes([instruction, content.tools, messages]),
    trims: shorterTrims(source, run.seq, overflowChars),
    summarize: summarizerFor(asking, source, overflowChars),
    ask,
  });
}
