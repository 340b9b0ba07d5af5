import { checkModels, type ModelAvailability } from '../../models/availability.js';
import { resolveModel } from '../../models/index.js';
import type { Payload } from '../../workflow/ports.js';
import { goTo } from '../../workflow/route.js';
import { modelStep } from '../../workflow/steps/model.js';
import type { ImportAgent } from '../agent-module.js';
import type { AgentSettings } from '../settings.js';
import type { Handler, ModelInput } from '../steps.js';
import { agentLoader } from '../user-code.js';
import { baseServices, invocationOf } from './base.js';

export function modelHandler(
  settings: AgentSettings,
  importAgent: ImportAgent,
): Handler<ModelInput, Payload | ModelAvailability[]> {
  const base = baseServices(settings);
  const loadTree = agentLoader(settings, importAgent, base.telemetry);
  return async (input, context) => {
    base.telemetry.begin(context, input.step === 'model' ? input.payload.runId : undefined);
    if (input.step === 'checkModels') return checkModels(await loadTree());
    const { payload } = input;
    // Every execution begins here, a gate's too. A gate must not depend on the model's key.
    if (payload.next === 'tools') return goTo(payload, 'tools');
    return modelStep({ ...base, tree: await loadTree(), resolveModel }, payload, invocationOf(context));
  };
}
