import { type Exchange, Transport } from '../../../lib/client/transport.js';
import { apiViewer } from '../../../lib/core/approval/access.js';
import { ApiError } from '../../../lib/core/base/errors.js';
import type { Run } from '../../../lib/core/wire/types.js';
import { claimRun, confirmReceipt, reportResult } from '../../../lib/service/claims.js';
import { cancelRun, getRun } from '../../../lib/service/runs.js';
import { startCall, startGate } from '../../../lib/service/start.js';
import { REQUESTER } from '../company.js';
import { Injected } from '../kernel.js';
import type { Services } from '../machine.js';
import type { OutsideWorld } from './world.js';

/** What a dead process waits for. A new one each time, so that what waits can be collected. */
export function never(): Promise<never> {
  return new Promise(() => {});
}

/** Calls the function behind a route, which is much quicker than going through HTTP. */
function serve(services: Services, path: string, body: any, idempotencyKey?: string): Promise<Run> {
  const [, , resource, runId = '', verb] = path.split('/');
  const caller = { id: REQUESTER, email: REQUESTER };
  const viewer = apiViewer(services.directory, caller);
  if (resource === 'calls') return startCall(services, caller, body, { seconds: 0, idempotencyKey });
  if (resource === 'gates') return startGate(services, caller, body, { seconds: 0, idempotencyKey });
  if (verb === 'claim') return claimRun(services, viewer, runId, body);
  if (verb === 'result') return reportResult(services, viewer, runId, body);
  if (verb === 'receipt') return confirmReceipt(services, viewer, runId);
  return verb === 'cancel' ? cancelRun(services, viewer, runId) : getRun(services, viewer, runId, { seconds: 0 });
}

function isHeld(run: Run, until: unknown): boolean {
  if (run.status === 'complete') return until === 'result' && run.claim?.status === 'running';
  return run.status === 'running' || (run.status === 'pending_approval' && until !== undefined);
}

/**
 * One caller's connection to the API. The client's retries and the API's holds are in real time, so this does both
 * on simulated time. It also loses replies, delays requests, and lets its process die.
 */
export class Line extends Transport {
  /** The run that the latest reply was about. */
  runId = '';

  constructor(
    private readonly world: OutsideWorld,
    private readonly services: Services,
    private readonly name: string,
  ) {
    super({ url: 'http://localhost', user: REQUESTER });
  }

  private meets(mishap: string, weight: number): boolean {
    const { kernel, calm, scenario } = this.world;
    const strikes = !calm && kernel.chance(scenario.faultRate * weight);
    if (strikes) kernel.note(mishap, this.name);
    return strikes;
  }

  /** `undefined` where no answer came. */
  private async attempt(method: string, path: string, { json, headers }: Exchange) {
    const { world } = this;
    const [, , , runId, what = 'other'] = path.split('/');
    if (this.meets(`caller died before ${what}`, 0.3)) await never();
    if (runId && method === 'POST') world.sent.push({ runId, what, time: world.kernel.now });
    if (this.meets(`${what} delayed`, 0.5)) await world.kernel.sleep(world.kernel.below(35_000));
    const body = json && JSON.parse(JSON.stringify(json));
    const answer = await world.invoke('api', 'api', () =>
      serve(this.services, path, body, headers?.['idempotency-key']).catch((error) => {
        if (error instanceof ApiError) return error;
        throw error;
      }),
    );
    const reply = answer?.value;
    world.kernel.log(`${this.name}: ${method} ${path} -> ${reply instanceof ApiError ? reply.code : reply?.status}`);
    if (this.meets(`caller died after ${what}`, 0.3)) await never();
    return reply && this.meets(`reply to ${what} lost`, 1.5) ? undefined : reply;
  }

  override async json<T>(method: string, path: string, exchange: Exchange = {}): Promise<T> {
    const { kernel, held } = this.world;
    const { signal, query, retries = 3 } = exchange;
    for (let failures = 0; failures <= retries; ) {
      signal?.throwIfAborted();
      const moved = new Promise<void>((resolve) => held.push(resolve));
      const reply = await this.attempt(method, path, exchange);
      signal?.throwIfAborted();
      if (!reply) {
        await kernel.sleep(Math.min(250 * 2 ** failures++, 10_000));
        continue;
      }
      if (reply instanceof ApiError) {
        kernel.seen.add(`refused: ${reply.code}`);
        throw reply;
      }
      this.runId = reply.run_id;
      if (!query?.wait || !isHeld(reply, query.until)) return reply as T;
      await moved;
    }
    throw new Injected('No answer');
  }
}
