import { fileURLToPath } from 'node:url';
import { Stack, Stage, type StageProps } from 'aws-cdk-lib';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import type { Construct } from 'constructs';
import { CountersignAgent } from 'countersign-cdk/cdk';

export interface SupportStageProps extends StageProps {
  /** Who approves refunds in this stage. */
  readonly finance: readonly string[];
}

/** One copy of the refund agent. Each stage's account holds its own secret named `openai`. */
export class SupportStage extends Stage {
  constructor(scope: Construct, id: string, props: SupportStageProps) {
    super(scope, id, props);
    const stack = new Stack(this, 'Support');
    new CountersignAgent(stack, 'Agent', {
      entry: fileURLToPath(new URL('../refund/agent.ts', import.meta.url)),
      approvers: { finance: props.finance },
      secrets: { OPENAI_API_KEY: Secret.fromSecretNameV2(stack, 'Key', 'openai') },
      alarms: true,
    });
  }
}

export const STAGING: SupportStageProps = {
  env: { account: '111111111111', region: 'us-east-1' },
  finance: ['finance-test@example.com'],
};

export const PRODUCTION: SupportStageProps = {
  env: { account: '222222222222', region: 'us-east-1' },
  finance: ['cfo@example.com', 'controller@example.com'],
};
