import { Duration } from 'aws-cdk-lib';
import { Grant } from 'aws-cdk-lib/aws-iam';
import type { CfnFunction, Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import type { Construct } from 'constructs';
import { MODELS_METADATA } from '../aws/layout.js';
import type { AgentSettings, BaseSettings, ToolsSettings } from '../aws/settings.js';
import { isBedrockName } from '../core/agent/bedrock-use.js';
import type { TreeReport } from '../core/agent/inspect.js';
import { DefinitionError } from '../core/base/errors.js';
import { PACKAGE_ROOT } from '../loader/resolve.js';
import { grantBedrock } from './bedrock.js';
import { type PackageRequest, packagesOf } from './bundling/packages.js';
import type { AgentSource } from './bundling/source.js';
import { grantSecret, type StackSettings, secretIdOf } from './deployment.js';
import { type FunctionProps, stackFunction } from './function.js';
import { functionArnOf } from './lambda-tools.js';
import type { Storage } from './storage.js';

/* The two functions that run the user's code. Neither can read a task token or the link key, or delete an event. */

export interface AgentParts {
  readonly scope: Construct;
  readonly deployment: StackSettings;
  readonly storage: Storage;
  readonly settings: BaseSettings;
  readonly source: AgentSource;
  readonly report: TreeReport;
}

/** Before a call the function loads the agent and asks the gate, and after it writes the result. */
const LEAST_MARGIN_SECONDS = 45;
const MARGIN_SECONDS = 60;

/** A whole vCPU, and room for the sandbox's process beside the function's own. */
const SANDBOX_MEGABYTES = 1769;

function agentFunction(
  { scope, deployment, settings, source }: AgentParts,
  id: string,
  secretsProp: 'secrets' | 'toolSecrets',
  props: Omit<FunctionProps, 'settings'> & { readonly settings?: Partial<ToolsSettings> },
): LambdaFunction {
  const own = deployment[secretsProp] ?? {};
  const secrets: Omit<AgentSettings, keyof BaseSettings> = {
    secrets: Object.fromEntries(Object.entries(own).map(([name, secret]) => [name, secretIdOf(scope, secret)])),
    withheld: Object.keys({ ...deployment.secrets, ...deployment.toolSecrets }).filter((name) => !(name in own)),
  };
  const lambda = stackFunction(scope, id, deployment, {
    ...props,
    settings: { ...settings, ...secrets, ...props.settings },
    source,
    packages: [...(props.packages ?? []), ...packagesOf(source)],
    environment: deployment.environment,
  });
  for (const secret of Object.values(own)) grantSecret(secret, lambda);
  return lambda;
}

export function modelFunction(parts: AgentParts): LambdaFunction {
  const { modelMemorySize = 512, modelTimeout = Duration.minutes(10) } = parts.deployment;
  const lambda = agentFunction(parts, 'Model', 'secrets', {
    name: 'model',
    description: 'Countersign: asks the model',
    memorySize: modelMemorySize,
    timeout: modelTimeout,
    namesBedrock: parts.report.models.some(isBedrockName),
  });
  const { models, modelObjects } = parts.report;
  (lambda.node.defaultChild as CfnFunction).addMetadata(MODELS_METADATA, [...models, ...modelObjects]);
  grantBedrock(lambda, parts.report.bedrock);
  parts.storage.grant(lambda, { read: ['journal', 'events', 'state', 'blob', 'blobs'], put: ['journal', 'events'] });
  return lambda;
}

function toolsTimeout({ deployment: { timeout }, report: { longestToolSeconds } }: AgentParts): Duration {
  if (!timeout) return Duration.seconds(Math.ceil(longestToolSeconds) + MARGIN_SECONDS);
  const least = longestToolSeconds + LEAST_MARGIN_SECONDS;
  if (timeout.toSeconds() >= least) return timeout;
  throw new DefinitionError(
    `timeout is ${timeout.toSeconds()} s, and a tool may take ${longestToolSeconds} s, so it would never start; ` +
      `expected at least ${least} s; raise it or leave it out`,
  );
}

export function toolsFunction(parts: AgentParts): LambdaFunction {
  const { scope, deployment, storage, report } = parts;
  // Its Python does not survive bundling, so it is copied beside the bundle.
  const sandbox: PackageRequest = { name: 'just-bash', from: PACKAGE_ROOT, withOptional: false };
  const lambda = agentFunction(parts, 'Tools', 'toolSecrets', {
    name: 'tools',
    description: 'Countersign: runs gates, previews and tools',
    memorySize: deployment.memorySize ?? (report.usesSandbox ? SANDBOX_MEGABYTES : 512),
    timeout: toolsTimeout(parts),
    settings: { approvers: deployment.approvers ?? {} },
    packages: report.usesSandbox ? [sandbox] : [],
    securityGroups: deployment.securityGroups,
  });
  storage.grant(lambda, {
    read: ['journal', 'events', 'state', 'blob', 'blobs'],
    put: ['journal', 'events', 'state', 'blob', 'blobs', 'inbox'],
    remove: ['state'],
  });
  for (const target of report.lambdas) {
    Grant.addToPrincipal({
      grantee: lambda,
      actions: ['lambda:InvokeFunction'],
      resourceArns: [functionArnOf(scope, target)],
    });
  }
  return lambda;
}
