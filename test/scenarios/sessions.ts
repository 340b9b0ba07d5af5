import { expect, test } from 'vitest';
import { CFO, call, converse, type Stage } from './stage.js';

export function sessionScenarios(stage: Stage) {
  test("the list holds the caller's own sessions, latest first, and forgets a deleted one", async () => {
    const first = converse(stage);
    const second = converse(stage, [call('refund', { dollars: 40 })], first.user);
    const { client } = first;
    await first.ask('Hello');
    stage.pass(1);
    const run = await second.ask('Refund');
    const page = await client.sessionPage({ limit: 1 });
    expect(page.sessions).toMatchObject([{ run_id: run.run_id, status: 'pending_approval' }]);
    expect(await client.sessionPage({ cursor: page.next_cursor! })).toMatchObject({
      sessions: [{ session_id: first.id, title: `[${first.id}] Hello`, status: 'complete' }],
      next_cursor: null,
    });

    await second.decide(CFO, run, false);
    await second.end(run);
    stage.pass(1);
    await client.uploadArtifact(first.id, 'notes.txt', 'x');
    expect((await client.sessionPage()).sessions.map(({ session_id }) => session_id)).toEqual([first.id, second.id]);

    await client.deleteSession(first.id);
    const other = converse(stage, [], undefined, first.id);
    await other.client.uploadArtifact(first.id, 'theirs.txt', 'x');
    expect((await client.sessionPage()).sessions).toMatchObject([{ session_id: second.id, status: 'complete' }]);
    expect((await other.client.sessionPage()).sessions).toMatchObject([{ title: 'theirs.txt', status: 'idle' }]);
  });
}
