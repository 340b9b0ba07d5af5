import { relayHandler } from '../lib/aws/handlers/relay.js';
import { readSettings } from '../lib/aws/settings.js';

export const handler = relayHandler(readSettings(import.meta.url));
