export { CountersignAgent } from './agent.js';
export type { BundlingProps, CountersignAgentProps, DomainProps, JwtAuth, Webhook } from './props.js';
