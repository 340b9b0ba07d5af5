import { chatInput, chatPage } from '../../core/wire/chat.js';
import type { Chunk } from '../../service/chat/chunks.js';
import { confirmCalls } from '../../service/chat/confirm.js';
import { getChat } from '../../service/chat/history.js';
import { sendMessage } from '../../service/chat/send.js';
import { type AnswerToStream, answerToResume, streamAnswer } from '../../service/chat/stream.js';
import { apiErrorOf } from '../errors.js';
import { EVENT_STREAM_RESPONSES, eventStream } from '../event-stream.js';
import { jsonBody, jsonReply } from '../openapi.js';
import * as queries from '../queries.js';
import type { AddRoute, CheckedRequest } from '../route.js';
import { readChatPost } from './read-post.js';

function uiMessageStream({ c, services, caller }: CheckedRequest, answer: AnswerToStream): Promise<Response> {
  return eventStream(c.req.raw, (signal) => streamAnswer(services, caller, answer, signal), {
    errorUpdate: (thrown): Chunk => ({ type: 'error', errorText: apiErrorOf(services, c, thrown).message }),
    endMark: '[DONE]',
    headers: { 'x-vercel-ai-ui-message-stream': 'v1' },
  });
}

export function addChatRoutes(addRoute: AddRoute): void {
  addRoute(
    {
      method: 'post',
      path: '/agent/chat',
      operationId: 'chat',
      forCustomers: true,
      summary: "Send a message or answer confirmations, as useChat does. Answers the AI SDK's UI message stream.",
      // Not `required`, since the handler reads it: it may be larger than other bodies, and most of it is skipped.
      request: { body: { ...jsonBody(chatInput), required: false } },
      responses: EVENT_STREAM_RESPONSES,
    },
    async (request) => {
      const { c, services, caller } = request;
      const post = await readChatPost(c.req.raw);
      const answer =
        'message' in post
          ? await sendMessage(services, caller, post.chatId, post.message)
          : await confirmCalls(services, caller, post.chatId, post.responses);
      return uiMessageStream(request, answer);
    },
  );

  addRoute(
    {
      method: 'get',
      path: '/agent/chat/{id}/stream',
      operationId: 'resumeChat',
      forCustomers: true,
      summary: "Stream a chat's latest answer again from its start, and follow it if it has not ended.",
      responses: { ...EVENT_STREAM_RESPONSES, 204: { description: 'The chat has no message yet.' } },
    },
    async (request) => {
      const answer = await answerToResume(request.services, request.caller, request.param('id'));
      return answer ? uiMessageStream(request, answer) : request.c.body(null, 204);
    },
  );

  addRoute(
    {
      method: 'get',
      path: '/agent/chat/{id}',
      operationId: 'getChat',
      forCustomers: true,
      summary: "Read a session's latest runs as the AI SDK's UI messages. limit counts runs, and is 50 by default.",
      request: { query: queries.page },
      responses: { 200: jsonReply(chatPage) },
    },
    ({ services, caller, param, query }) => getChat(services, caller, param('id'), query),
  );
}
