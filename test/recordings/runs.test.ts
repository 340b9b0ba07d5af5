import { defineAgent, defineTool } from 'countersign-cdk';
import { startLocal } from 'countersign-cdk/local';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { AFTERWARDS, FAILURES, KEY, recordingsIn, replay, UNDERSTOOD } from './recordings.js';

/** The whole product around a recording, with a gated tool for each name that the recording calls. */
async function open(recording, toolNames: string[] = []) {
  const provider = await replay(recording);
  const ran: string[] = [];
  const tools = [...new Set(toolNames)].map((name) =>
    defineTool({
      name,
      description: 'A tool of the recording.',
      parameters: z.looseObject({}),
      requireConfirmation: true,
      execute: () => `result ${ran.push(name)}`,
    }),
  );
  const { client, close } = await startLocal({
    agent: defineAgent({ name: 'replayed', model: provider.model, instruction: 'Help.', tools }),
  });
  onTestFinished(close);

  async function ask(prompt) {
    let run = await client.run(prompt, { sessionId: 'replay' });
    while (run.status === 'pending_approval') {
      run = await client.decide(
        run,
        run.tools.map(({ id }) => ({ id, approved: true })),
      );
    }
    return run;
  }
  return { ...provider, ran, ask };
}

test.each(recordingsIn(UNDERSTOOD))('$name runs to its end through approvals', async (recording) => {
  const replies = UNDERSTOOD[recording.name];
  const called = replies.flatMap(([calls]) => calls);
  const { ask, ran, requests, problems } = await open(recording, called);

  for (const [, text] of replies.filter(([calls]) => calls.length === 0)) {
    expect(await ask('Go on.')).toMatchObject({ status: 'complete', output: expect.stringContaining(text) });
  }
  expect(await ask('Go on.')).toMatchObject({ status: 'complete', output: AFTERWARDS });

  const { results, body } = requests.at(-1)!;
  expect(problems).toEqual([]);
  expect(ran).toEqual(called);
  expect(results).toEqual(called.map((_, index) => `result ${index + 1}`));
  // Reasoning and signatures have been through the journal and a pause by now.
  const responses = JSON.stringify(recording.exchanges.map(({ response }) => response));
  const proofs = /"(?:encrypted_content|reasoning_content|\w*signature)":"(?:[^"\\]|\\.)*"/g;
  expect(JSON.stringify(body).match(proofs)).toEqual(responses.match(proofs));
});

test.each(recordingsIn(FAILURES))('$name fails its run and leaves the session usable', async (recording) => {
  const { ask, recover, problems } = await open(recording);
  const [code, message] = FAILURES[recording.name];

  const failed = await ask('First try.');
  recover();
  const next = await ask('Second try.');

  expect(failed).toMatchObject({ status: 'failed', error: { code, message: expect.stringMatching(message) } });
  expect(JSON.stringify(failed)).not.toContain(KEY);
  expect(next).toMatchObject({ status: 'complete', output: AFTERWARDS });
  expect(problems).toEqual([]);
});
