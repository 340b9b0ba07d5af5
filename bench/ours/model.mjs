import { callsTool, says } from 'countersign-cdk/testing';
import { ANSWER, nextCall } from '../support/workload.mjs';

export const scripted = (steps) => ({
  id: 'scripted',
  async generate({ messages }) {
    const sincePrompt = messages.slice(messages.findLastIndex((message) => message.role === 'user'));
    const call = nextCall(sincePrompt.filter((message) => message.role === 'tool').length, steps);
    return call ? callsTool(call.name, call.args) : says(ANSWER);
  },
});
