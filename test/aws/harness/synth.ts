import { mkdtempSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as cdk from 'aws-cdk-lib';
import { CountersignAgent, type CountersignAgentProps } from 'countersign-cdk/cdk';

/** Gives the construct's props, and may add other resources to the stack. `library` is the CDK that made the stack. */
export type Blueprint = (stack: cdk.Stack, library: typeof cdk) => CountersignAgentProps;

/** A version of the construct, with the CDK that is installed beside it. */
export interface Version {
  cdk: typeof cdk;
  CountersignAgent: typeof CountersignAgent;
}

const WORKING_TREE: Version = { cdk, CountersignAgent };

export function synthesize(parent: string, blueprint: Blueprint, version = WORKING_TREE) {
  // CDK's own template check takes seconds to start, and the suite runs cfn-lint.
  process.env.CDK_VALIDATION = 'false';
  const folder = mkdtempSync(join(parent, 'cdk.out-'));
  const context = { 'aws:cdk:enable-path-metadata': true, 'aws:cdk:enable-asset-metadata': true };
  const app = new version.cdk.App({ outdir: folder, context });
  const stack = new version.cdk.Stack(app, 'Shop');
  new version.CountersignAgent(stack, 'Support', blueprint(stack, version.cdk));
  app.synth();
  const file = join(folder, 'Shop.template.json');
  return { folder, file, template: JSON.parse(readFileSync(file, 'utf8')) };
}

export type Assembly = ReturnType<typeof synthesize>;
