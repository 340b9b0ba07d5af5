import { spawnSync } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Token } from 'aws-cdk-lib';
import { standIn } from '../../aws/settings.js';
import { type BedrockUse, isBedrockName } from '../../core/agent/bedrock-use.js';
import { inspectTree, type TreeReport } from '../../core/agent/inspect.js';
import { ApproverDirectory } from '../../core/agent/people.js';
import { buildTree } from '../../core/agent/tree.js';
import { DefinitionError } from '../../core/base/errors.js';
import { clip } from '../../core/base/limits.js';
import { losesDecoratorMetadata } from '../../loader/decorators.js';
import { providerOf } from '../../models/providers.js';
import type { CountersignAgentProps } from '../props.js';
import { agentBuild, writeBundle } from './bundle.js';
import { copyPackages, findPackage, packagesOf } from './packages.js';
import type { AgentSource } from './source.js';

type Inspection = { report: TreeReport } | { problem: string; isDefinition: boolean };

const LOAD_SECONDS = 60;

/** What `AWS_REGION` holds at synth where the stack's own is only known at deploy. */
const STAND_IN_REGION = 'us-east-1';
const OTHER_STAND_IN_REGION = 'us-west-2';

/** The keys under which TypeScript records types. */
const READS_METADATA = /design:(type|paramtypes|returntype)/;

const LOAD_REMEDY =
  'At synth, as on Lambda, it runs as a bundle, with no files beside it and only the variables in environment, ' +
  'secrets and toolSecrets, of which secrets and deploy-time values hold stand-ins; ' +
  'add what is missing there, list a package that is not found or that reads its own files in ' +
  'bundling.nodeModules, or move that work into a tool';

/** Lambda will not have the shell's variables, so an agent that needs one must fail now. */
function environmentOf(
  { environment = {}, secrets, toolSecrets }: CountersignAgentProps,
  region: string,
): NodeJS.ProcessEnv {
  const { PATH, SystemRoot } = process.env;
  const unknown = [
    ...Object.keys({ ...secrets, ...toolSecrets }),
    ...Object.keys(environment).filter((name) => Token.isUnresolved(environment[name])),
  ];
  return {
    PATH,
    SystemRoot,
    AWS_REGION: region,
    AWS_EC2_METADATA_DISABLED: 'true',
    ...environment,
    ...Object.fromEntries(unknown.map((name) => [name, standIn(name)])),
  };
}

/** Stands in for the layers that bring these packages on Lambda. */
function linkExternal({ externalModules = [] }: AgentSource, from: string, folder: string): void {
  for (const name of externalModules) {
    const source = findPackage(name, from);
    const link = join(folder, 'node_modules', name);
    if (!source || existsSync(link)) continue;
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(source, link, 'junction');
  }
}

/** In a child process, since a construct cannot await, and the agent's module is not ours to run in the app. */
function loadAndInspect(entry: string, source: AgentSource, props: CountersignAgentProps, region: string): TreeReport {
  const folder = mkdtempSync(join(tmpdir(), 'countersign-inspect-'));
  try {
    writeBundle('inspect', folder, source);
    // Copied as for the asset. Through a link, a package would find all that is installed beside it.
    copyPackages(packagesOf(source), folder);
    linkExternal(source, dirname(entry), folder);
    writeFileSync(join(folder, 'approvers.json'), JSON.stringify(props.approvers ?? {}));
    const child = spawnSync(process.execPath, ['index.mjs'], {
      cwd: folder,
      env: environmentOf(props, region),
      stdio: ['ignore', 'ignore', 'pipe'],
      encoding: 'utf8',
      timeout: LOAD_SECONDS * 1000,
    });
    const file = join(folder, 'answer.json');
    // Node quotes the line that threw, which in a minified bundle is all of it.
    const said = child.stderr?.split('\n').find((line) => /^\w*Error\b/.test(line));
    const ending = child.error ? `it did not finish within ${LOAD_SECONDS} s` : `it exited with code ${child.status}`;
    const answer: Inspection = existsSync(file)
      ? JSON.parse(readFileSync(file, 'utf8'))
      : { problem: said ?? ending, isDefinition: false };
    if ('report' in answer) return answer.report;
    if (answer.isDefinition) throw new DefinitionError(answer.problem);
    throw new DefinitionError(`${entry} failed to load: ${clip(answer.problem, 1_000)}\n${LOAD_REMEDY}`);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** For a stack whose region is only known at deploy. A Bedrock region that was read from `AWS_REGION` is left open. */
function inspectForAnyRegion(load: (region: string) => TreeReport): TreeReport {
  const report = load(STAND_IN_REGION);
  if (!report.bedrock.some(({ region }) => region === STAND_IN_REGION)) return report;
  // Only a second load tells a region that the agent spells out from one that it reads.
  const { bedrock: elsewhere } = load(OTHER_STAND_IN_REGION);
  const bedrock = report.bedrock.map((use, at) =>
    use.region === STAND_IN_REGION && elsewhere[at]?.region === OTHER_STAND_IN_REGION
      ? { ...use, region: undefined }
      : use,
  );
  return { ...report, bedrock };
}

/** Throws for a model that could never answer, and returns warnings. */
function checkModelKey(model: string, { secrets = {}, environment = {} }: CountersignAgentProps): string[] {
  if (isBedrockName(model)) return [];
  const { keyRequired, keyVariable, baseUrl, baseUrlVariable } = providerOf(model);
  const given = { ...environment, ...secrets };
  if (new URL(baseUrl).hostname === 'localhost' && !(baseUrlVariable in given)) {
    throw new DefinitionError(
      `Model "${model}" is at ${baseUrl}; expected a server that Lambda can reach; set environment.${baseUrlVariable}`,
    );
  }
  if (keyRequired && !(keyVariable in given)) {
    throw new DefinitionError(
      `Model "${model}" has no key; expected ${keyVariable} in secrets; store the key in Secrets Manager and pass ` +
        `secrets: { ${keyVariable}: Secret.fromSecretNameV2(stack, 'Key', 'its-name') }`,
    );
  }
  return keyVariable in environment
    ? [`${keyVariable} is in environment, where the template shows it and tools can read it; move it to secrets`]
    : [];
}

/** Throws if the bundle reads type metadata that bundling has dropped. Warns if a package outside it might. */
function checkDecorators(source: AgentSource): string[] {
  const { inputs, files } = agentBuild(source);
  const file = inputs.find(losesDecoratorMetadata);
  if (file === undefined) return [];
  const message =
    `${file} has decorators and its tsconfig sets emitDecoratorMetadata, which esbuild does not support, so a library ` +
    "that reads a member's type gets undefined; compile with tsc and set entry to the JavaScript, or name each " +
    'type in its decorator and turn the option off';
  if ([...files.values()].some((text) => READS_METADATA.test(text))) throw new DefinitionError(message);
  return [message];
}

/** Puts the values that are only known at deploy where the agent read their stand-ins. */
function withDeployTimeValues(text: string, { environment = {} }: CountersignAgentProps): string {
  return Object.entries(environment)
    .filter(([, value]) => Token.isUnresolved(value))
    .reduce((rest, [variable, value]) => rest.replace(standIn(variable), () => value), text);
}

/** What a use of Bedrock will be once it is deployed. */
function deployedUse(use: BedrockUse, props: CountersignAgentProps): BedrockUse {
  const secret = Object.keys({ ...props.secrets }).find((name) => JSON.stringify(use).includes(standIn(name)));
  if (secret) {
    throw new DefinitionError(
      `A Bedrock model takes its id, region or guardrail from the secret ${secret}, so it cannot be granted; ` +
        `move ${secret} to environment`,
    );
  }
  const { model, region, guardrail } = use;
  const atDeploy = withDeployTimeValues(model, props);
  if (Token.isUnresolved(atDeploy) && !Object.values(props.environment ?? {}).includes(atDeploy)) {
    throw new DefinitionError(
      `A part of the Bedrock model "${model}" is only known at deploy, so it cannot be granted; ` +
        'expected its whole ARN in one variable of environment, or an id that is known at synth',
    );
  }
  return {
    ...use,
    model: atDeploy,
    region: region && withDeployTimeValues(region, props),
    guardrail: guardrail && withDeployTimeValues(guardrail, props),
  };
}

/** Loads the agent as Lambda will in the stack's `region`, and checks it against the construct's props. */
export function inspectAgent(source: AgentSource, props: CountersignAgentProps, region: string): TreeReport {
  const { entry } = source;
  if (entry === undefined) return inspectTree(buildTree(undefined), new ApproverDirectory(props.approvers));
  if (!statSync(entry, { throwIfNoEntry: false })?.isFile()) {
    throw new DefinitionError(
      `entry is ${entry}, which is no file; expected the agent's module, from the working directory; correct the path`,
    );
  }
  const warnings = checkDecorators(source);
  const load = (inRegion: string): TreeReport => loadAndInspect(entry, source, props, inRegion);
  const report = Token.isUnresolved(region) ? inspectForAnyRegion(load) : load(region);
  return {
    ...report,
    lambdas: report.lambdas.map((name) => withDeployTimeValues(name, props)),
    bedrock: report.bedrock.map((use) => deployedUse(use, props)),
    warnings: [
      ...warnings,
      ...report.warnings,
      ...new Set(report.models.flatMap((model) => checkModelKey(model, props))),
    ],
  };
}
