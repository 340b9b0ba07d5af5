import type { Model, ModelReply, ModelRequest } from '../core/agent/model.js';
import { CountersignError } from '../core/base/errors.js';

/** A reply, or a function that makes one from what the model was sent. */
export type ScriptedReply = ModelReply | ((request: ModelRequest) => ModelReply | Promise<ModelReply>);

export function says(text: string): ModelReply {
  return { text, calls: [] };
}

/** A string for `args` is sent as it is, to play a model that writes broken JSON. */
export function callsTool(name: string, args: object | string = {}): ModelReply {
  return { text: '', calls: [{ name, arguments: typeof args === 'string' ? args : JSON.stringify(args) }] };
}

/** Several calls in one reply: `callsTools(callsTool('a'), callsTool('b'))`. */
export function callsTools(...replies: ModelReply[]): ModelReply {
  return { text: replies.map((reply) => reply.text).join(''), calls: replies.flatMap((reply) => reply.calls) };
}

/** A model that picks its reply by how many replies the session has had, so restarts and other sessions do not move it. */
export function scriptedModel(script: readonly ScriptedReply[]): Model {
  return {
    id: 'scripted',
    async generate(request): Promise<ModelReply> {
      const reply = script[request.replyCount];
      if (reply) return typeof reply === 'function' ? reply(request) : reply;
      throw new CountersignError(
        'script_ended',
        `The session needs reply ${request.replyCount + 1}; the script has ${script.length}; add one to scriptedModel`,
      );
    },
  };
}
