import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { AssetHashType, DockerImage, Token } from 'aws-cdk-lib';
import { Code } from 'aws-cdk-lib/aws-lambda';
import { type BaseSettings, SETTINGS_FILE } from '../../aws/settings.js';
import { DefinitionError } from '../../core/base/errors.js';
import { randomId } from '../../core/base/ids.js';
import { ownFile } from '../../loader/resolve.js';
import { type EntryName, writeBundle } from './bundle.js';
import { copyPackages, type PackageRequest } from './packages.js';
import type { AgentSource } from './source.js';

export interface CodeProps {
  readonly name: EntryName;
  readonly settings: BaseSettings;
  /** Set for the functions that run the user's code. */
  readonly source?: AgentSource;
  readonly packages?: readonly PackageRequest[];
  /** The function asks a model named `bedrock:…`, and so needs the Bedrock SDK. */
  readonly namesBedrock?: boolean;
}

/** At about 120 bytes for a name and an ARN, these and the construct's own variables fit Lambda's 4 KB. */
const MOST_DEPLOY_TIME_VALUES = 24;

/** Single values go to the environment, where operators see them. Lists go to the file, less what only a deploy knows. */
function splitSettings(settings: BaseSettings): { file: string; environment: Record<string, string> } {
  const environment: Record<string, string> = {};
  const numbered = new Map<string, string>();
  const file = JSON.stringify(settings, function (this: unknown, key, value: unknown) {
    if (typeof value !== 'string' || (this !== settings && !Token.isUnresolved(value))) return value;
    if (this !== settings && !numbered.has(value)) numbered.set(value, `VALUE_${numbered.size}`);
    const name = this === settings ? key.replace(/[A-Z]/g, '_$&').toUpperCase() : numbered.get(value);
    environment[`COUNTERSIGN_${name}`] = value;
    return { $env: `COUNTERSIGN_${name}` };
  });
  if (numbered.size > MOST_DEPLOY_TIME_VALUES) {
    throw new DefinitionError(
      `${numbered.size} principals, webhooks and secrets are only known at deploy; the limit is ` +
        `${MOST_DEPLOY_TIME_VALUES}, as they must fit Lambda's environment; write the ARNs out as plain text`,
    );
  }
  return { file, environment };
}

/** A function's asset and the variables that go with it. CDK builds it only for the stacks that a command needs. */
export function functionCode({ name, settings, source, packages = [], namesBedrock }: CodeProps): {
  code: Code;
  environment: Record<string, string>;
} {
  const { file, environment } = splitSettings(settings);
  const code = Code.fromAsset(dirname(ownFile(`lambda/${name}`)), {
    assetHashType: AssetHashType.OUTPUT,
    bundling: {
      // CDK requires an image, and never uses it once `tryBundle` has answered true.
      image: DockerImage.fromRegistry('unused'),
      // CDK reuses a bundle whose options are equal, and cannot see what `tryBundle` closes over.
      command: [randomId()],
      local: {
        tryBundle(folder): boolean {
          writeBundle(name, folder, source, namesBedrock);
          writeFileSync(join(folder, SETTINGS_FILE), file);
          copyPackages(packages, folder);
          return true;
        },
      },
    },
  });
  return { code, environment };
}
