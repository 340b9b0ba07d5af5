import { mkdtempSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { CountersignAgent, type CountersignAgentProps } from 'countersign-cdk/cdk';

/** May add other resources to the stack. */
export type Blueprint = (stack: Stack) => CountersignAgentProps;

export function synthesize(parent: string, blueprint: Blueprint) {
  // CDK's own template check takes seconds to start, and the suite runs cfn-lint.
  process.env.CDK_VALIDATION = 'false';
  const folder = mkdtempSync(join(parent, 'cdk.out-'));
  const context = { 'aws:cdk:enable-path-metadata': true, 'aws:cdk:enable-asset-metadata': true };
  const app = new App({ outdir: folder, context });
  const stack = new Stack(app, 'Shop');
  new CountersignAgent(stack, 'Support', blueprint(stack));
  app.synth();
  const file = join(folder, 'Shop.template.json');
  return { folder, file, template: JSON.parse(readFileSync(file, 'utf8')) };
}

export type Assembly = ReturnType<typeof synthesize>;
