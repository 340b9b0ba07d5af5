import { apiHandler } from '../lib/aws/handlers/api.js';
import { readSettings } from '../lib/aws/settings.js';

export const handler = apiHandler(readSettings(import.meta.url));
