import { ApproverDirectory } from '../../core/agent/people.js';
import { checkEdit } from '../../workflow/calls/edit.js';
import type { NextStep } from '../../workflow/ports.js';
import type { EditAnswer, ToolServices } from '../../workflow/services.js';
import { toolsStep } from '../../workflow/steps/tools.js';
import type { ToolsSettings } from '../settings.js';
import type { Handler, ToolsInput } from '../steps.js';
import { agentLoader } from './agent-loader.js';
import type { ImportAgent } from './agent-module.js';
import { baseServices, invocationOf } from './base.js';
import { respondAndExit } from './end-process.js';

export function toolsHandler(
  settings: ToolsSettings,
  importAgent: ImportAgent,
): Handler<ToolsInput, NextStep | EditAnswer> {
  const base = { ...baseServices(settings), directory: new ApproverDirectory(settings.approvers) };
  const loadTree = agentLoader(settings, importAgent, base.telemetry);
  return async (input, context) => {
    base.telemetry.begin(context, input.step === 'tools' ? input.payload.runId : undefined);
    let hasAbandonedWork = false;
    const onAbandonedWork = (): void => {
      hasAbandonedWork = true;
    };
    const services: ToolServices = { ...base, tree: await loadTree(), onAbandonedWork };
    const step =
      input.step === 'checkEdit'
        ? checkEdit(services, input.query)
        : toolsStep(services, input.payload, invocationOf(context));
    // The step stores its results first, and how it ended is passed on below.
    await Promise.allSettled([step]);
    return hasAbandonedWork ? respondAndExit(step, context, base.telemetry) : step;
  };
}
