import { supportAgent } from './agent.mjs';

export default supportAgent({ model: 'openai:gpt-5-mini', gate: true, pay: () => 'Paid.', readPage: () => '' });
