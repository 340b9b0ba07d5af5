export { CountersignAgent } from './agent.js';
export type { BundlingProps, CountersignAgentProps, DomainProps, JwtAuth, SlackAppProps, Webhook } from './props.js';
