import { CountersignError } from '../../core/base/errors.js';
import type { Run } from '../../core/wire/types.js';
import { EXPOSED_JOIN, type ExposedCalls, type ListedTool } from '../../mcp/exposed-calls.js';
import { confirmReceipt } from '../../service/claims.js';
import { findRun, notFound } from '../../service/find.js';
import { cancelRun, getRun, retryAfterSeconds } from '../../service/runs.js';
import { startCall } from '../../service/start.js';
import type { CheckedRequest } from '../route.js';

/** The exposed tools, for the caller of one request. */
export function callsOf({ services, caller, viewer }: CheckedRequest): ExposedCalls {
  const { offers, telemetry } = services;
  return {
    async list(): Promise<ListedTool[]> {
      if (offers.exposed.length === 0 && !offers.exposesToolsets) return [];
      return (await services.listExposedTools()).tools.map((tool) => ({
        name: tool.name,
        description: tool.description,
        inputSchema: { ...tool.parameters, type: 'object' },
        annotations: { readOnlyHint: tool.readOnly, idempotentHint: tool.idempotent },
      }));
    },

    start: (name, args, wait) => startCall(services, caller, { name, args, join: EXPOSED_JOIN }, wait),

    async read(runId, wait): Promise<Run> {
      // The id may come from a task's id, which is the client's word.
      const { run, access } = await findRun(services, viewer, runId);
      if (run.kind !== 'call' || !access().isOwner) throw notFound('run', runId);
      return getRun(services, viewer, runId, { ...wait, untilEnd: !services.isHoldingCostly });
    },

    paceMs: (run) => (retryAfterSeconds(services, run) ?? 0) * 1000,

    cancel: (runId) => cancelRun(services, viewer, runId),

    async confirmReceipt(runId): Promise<void> {
      await confirmReceipt(services, viewer, runId).catch((error) =>
        telemetry.problem('Recording a receipt failed', error, { run_id: runId }),
      );
    },

    explain(error): string {
      if (error instanceof CountersignError) return error.message;
      telemetry.problem('An MCP request failed', error);
      return "The request failed on the server; the server's log says why";
    },
  };
}
