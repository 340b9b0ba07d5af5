import { supportAgent } from './agent.mjs';

export default supportAgent({ model: 'openai:gpt-6.1-terra', gate: true, pay: () => 'Paid.', readPage: () => '' });
