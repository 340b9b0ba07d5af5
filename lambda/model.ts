import { modelHandler } from '../lib/aws/handlers/model.js';
import { readSettings } from '../lib/aws/settings.js';
import { importAgent } from './agent.js';

export const handler = modelHandler(readSettings(import.meta.url), importAgent);
