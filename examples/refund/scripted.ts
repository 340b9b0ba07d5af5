import type { Model, ModelReply, ModelRequest } from 'countersign-cdk';
import { callsTool, says } from 'countersign-cdk/testing';

function reply({ messages }: ModelRequest): ModelReply {
  const last = messages.at(-1);
  if (last?.role !== 'tool') {
    const order = /\b[a-z]\d+\b/i.exec(last?.text ?? '')?.[0].toUpperCase();
    return order
      ? callsTool('look_up_order', { order })
      : says('I am a scripted stand-in, and only know refunds. Try "Refund order A17".');
  }
  const answer = JSON.parse(last.text);
  // After an approver's edit, the tool's result comes wrapped with the arguments that ran.
  const { order, dollars, refunded } = answer.result ?? answer;
  if (refunded !== undefined) return says(`I have refunded $${refunded} for order ${order}.`);
  if (dollars !== undefined) return callsTool('refund', { order, dollars });
  return says(`I could not make the refund: ${answer.reason ?? answer.error}`);
}

/** Plays the model when there is no API key: looks up the order that the prompt names, and asks to refund it. */
const scripted: Model = { id: 'scripted', generate: async (request) => reply(request) };

export default scripted;
