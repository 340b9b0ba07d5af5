import { defineAgent } from 'countersign-cdk';
import { observed, TOOLS } from './tools.js';

/** The agent after a deploy: `retired` is gone, and `relaxed` has lost its gate. */
export default defineAgent({ name: 'support', model: 'openai:scripted', tools: [...TOOLS, observed('relaxed')] });
