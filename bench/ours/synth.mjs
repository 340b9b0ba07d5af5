import { join } from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { CountersignAgent } from 'countersign-cdk/cdk';

/** Synthesizes a stack, and says where the model function's code is and which variables it is given. */
export function modelFunction(outdir) {
  const app = new App({ outdir });
  const stack = new Stack(app, 'Bench');
  new CountersignAgent(stack, 'Support', {
    entry: join(import.meta.dirname, 'deployed-agent.mjs'),
    secrets: { OPENAI_API_KEY: Secret.fromSecretNameV2(stack, 'Key', 'openai') },
  });
  const { Resources } = app.synth().getStackByName('Bench').template;
  const { Code, Environment } = Object.values(Resources)
    .map((resource) => resource.Properties)
    .find((properties) => properties?.Description === 'Countersign: asks the model');
  return {
    folder: join(outdir, `asset.${Code.S3Key.replace('.zip', '')}`),
    variables: Object.keys(Environment.Variables).filter((name) => name.startsWith('COUNTERSIGN_')),
  };
}
