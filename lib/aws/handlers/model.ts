import { resolveModel } from '../../models/index.js';
import type { Payload } from '../../workflow/ports.js';
import { modelStep } from '../../workflow/steps/model.js';
import type { ImportAgent } from '../agent-module.js';
import type { AgentSettings } from '../settings.js';
import type { Handler, ModelInput } from '../steps.js';
import { agentLoader } from '../user-code.js';
import { baseServices, invocationOf } from './base.js';

export function modelHandler(settings: AgentSettings, importAgent: ImportAgent): Handler<ModelInput, Payload> {
  const base = baseServices(settings);
  const loadTree = agentLoader(settings, importAgent, base.telemetry);
  return async ({ payload }, context) => {
    base.telemetry.begin(context, payload.runId);
    return modelStep({ ...base, tree: await loadTree(), resolveModel }, payload, invocationOf(context));
  };
}
