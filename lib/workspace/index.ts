export { createDeepAgent, type DeepAgentOptions } from './deep-agent.js';
export type { CommandRequest, CommandResult, Sandbox } from './sandbox.js';
