import { ApproverDirectory } from '../../core/agent/people.js';
import { checkEdit } from '../../workflow/calls/edit.js';
import { claimGate } from '../../workflow/calls/gate-run.js';
import { listExposedTools } from '../../workflow/calls/toolsets.js';
import type { NextStep } from '../../workflow/ports.js';
import type { EditAnswer, ExposedListing, ToolServices } from '../../workflow/services.js';
import { toolsStep } from '../../workflow/steps/tools.js';
import type { ToolsSettings } from '../settings.js';
import type { Handler, LambdaContext, ToolsInput } from '../steps.js';
import { agentLoader } from './agent-loader.js';
import type { ImportAgent } from './agent-module.js';
import { baseServices, invocationOf } from './base.js';
import { respondAndExit } from './end-process.js';

type ToolsOutput = NextStep | EditAnswer | ExposedListing | null;

function perform(services: ToolServices, input: ToolsInput, context: LambdaContext): Promise<ToolsOutput> {
  switch (input.step) {
    case 'tools':
      return toolsStep(services, input.payload, invocationOf(context));
    case 'checkEdit':
      return checkEdit(services, input.query);
    case 'claimGate':
      return claimGate(services, input.query).then(() => null);
    case 'listExposedTools':
      return listExposedTools(services);
  }
}

export function toolsHandler(settings: ToolsSettings, importAgent: ImportAgent): Handler<ToolsInput, ToolsOutput> {
  const base = { ...baseServices(settings), directory: new ApproverDirectory(settings.approvers) };
  const loadTree = agentLoader(settings, importAgent, base.telemetry);
  return async (input, context) => {
    base.telemetry.begin(context, input.step === 'tools' ? input.payload.runId : undefined);
    let hasAbandonedWork = false;
    const onAbandonedWork = (): void => {
      hasAbandonedWork = true;
    };
    const services: ToolServices = { ...base, tree: await loadTree(), onAbandonedWork };
    const step = perform(services, input, context);
    // The step stores its results first, and how it ended is passed on below.
    await Promise.allSettled([step]);
    return hasAbandonedWork ? respondAndExit(step, context, base.telemetry) : step;
  };
}
