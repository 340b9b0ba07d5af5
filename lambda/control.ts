import { controlHandler } from '../lib/aws/handlers/control.js';
import { readSettings } from '../lib/aws/settings.js';

export const handler = controlHandler(readSettings(import.meta.url));
