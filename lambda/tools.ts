import { toolsHandler } from '../lib/aws/handlers/tools.js';
import { readSettings } from '../lib/aws/settings.js';
import { importAgent } from './agent.js';

export const handler = toolsHandler(readSettings(import.meta.url), importAgent);
