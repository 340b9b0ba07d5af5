import { Directory } from '../../core/people.js';
import { checkEdit } from '../../workflow/check-edit.js';
import type { Payload } from '../../workflow/ports.js';
import type { EditAnswer } from '../../workflow/services.js';
import { toolsStep } from '../../workflow/steps/tools.js';
import type { ImportAgent } from '../agent-module.js';
import type { ToolsSettings } from '../settings.js';
import type { Handler, ToolsInput } from '../steps.js';
import { agentLoader } from '../user-code.js';
import { baseServices, invocationOf } from './base.js';

export function toolsHandler(
  settings: ToolsSettings,
  importAgent: ImportAgent,
): Handler<ToolsInput, Payload | EditAnswer> {
  const base = { ...baseServices(settings), directory: new Directory(settings.approvers) };
  const loadTree = agentLoader(settings, importAgent, base.telemetry);
  return async (input, context) => {
    base.telemetry.begin(context, input.step === 'tools' ? input.payload.runId : undefined);
    const services = { ...base, tree: await loadTree() };
    if (input.step === 'checkEdit') return checkEdit(services, input.query);
    return toolsStep(services, input.payload, invocationOf(context));
  };
}
