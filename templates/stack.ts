import { App, Stack } from 'aws-cdk-lib';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { CountersignAgent } from 'countersign-cdk/cdk';

const stack = new Stack(new App(), 'SupportAgent');

new CountersignAgent(stack, 'Support', {
  entry: 'agent.ts',
  approvers: { finance: ['cfo@example.com'] },
  secrets: { OPENAI_API_KEY: Secret.fromSecretNameV2(stack, 'ModelKey', 'openai') },
});
