import type { EndedRun, Run } from '../core/wire/types.js';
import { type ClaimMethods, claimMethods } from './claims.js';
import { type GuardMethods, guardMethods } from './guard.js';
import { type LogMethods, logMethods } from './log.js';
import { type Decider, type RunToEndOptions, runToEnd } from './run-to-end.js';
import { type RunMethods, runMethods } from './runs.js';
import { type SessionMethods, sessionMethods } from './sessions.js';
import { type StreamMethods, streamMethods } from './streams.js';
import type { Transport } from './transport.js';

export interface Client extends RunMethods, StreamMethods, SessionMethods, LogMethods, ClaimMethods, GuardMethods {
  /**
   * Takes a prompt, or a run that has begun, to its end. `decider` is asked about each call that the caller may
   * decide; other people's decisions are waited for.
   */
  runToEnd(from: string | Run, decider: Decider, options?: RunToEndOptions): Promise<EndedRun>;
  /** A client whose every request is this customer's. It shares this one's credentials, so make one for each use. */
  onBehalfOf(customerId: string): Client;
}

export function clientOf(api: Transport): Client {
  const sessions = sessionMethods(api);
  const runs = runMethods(api, sessions);
  const claims = claimMethods(api);
  return {
    ...sessions,
    ...claims,
    ...guardMethods(api, claims),
    ...runs,
    ...streamMethods(api, runs),
    ...logMethods(api),
    runToEnd: (from, decider, runOptions) => runToEnd(api, runs, from, decider, runOptions),
    onBehalfOf: (customerId) => clientOf(api.onBehalfOf(customerId)),
  };
}
