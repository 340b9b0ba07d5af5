import { App, Stack } from 'aws-cdk-lib';
import { CodePipeline, CodePipelineSource, ManualApprovalStep, ShellStep } from 'aws-cdk-lib/pipelines';
import { PRODUCTION, STAGING, SupportStage } from './support-stage.js';

// Replace the accounts, the repository and the connection, then deploy this stack once. It updates itself from then on.
const app = new App();
const stack = new Stack(app, 'SupportPipeline', { env: { account: '333333333333', region: 'us-east-1' } });

const pipeline = new CodePipeline(stack, 'Pipeline', {
  crossAccountKeys: true,
  // Synth bundles with esbuild, so the build needs no Docker.
  synth: new ShellStep('Synth', {
    input: CodePipelineSource.connection('example/support-agent', 'main', {
      connectionArn: 'arn:aws:codeconnections:us-east-1:333333333333:connection/00000000-0000-0000-0000-000000000000',
    }),
    installCommands: ['n 22'],
    commands: ['npm ci', 'npm test', 'npx cdk synth --app "node --import tsx examples/pipelines/cdk-pipelines.ts"'],
  }),
});

pipeline.addStage(new SupportStage(stack, 'Staging', STAGING));
pipeline.addStage(new SupportStage(stack, 'Production', PRODUCTION), { pre: [new ManualApprovalStep('Promote')] });
