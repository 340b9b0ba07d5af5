import { type Duration, RemovalPolicy, Token } from 'aws-cdk-lib';
import { ApproverDirectory } from '../core/agent/people.js';
import { DefinitionError, describe } from '../core/base/errors.js';
import { parseHttpUrl } from '../core/base/http.js';
import { isObject } from '../core/base/json.js';
import { checkKeys } from '../core/base/options.js';
import type { CountersignAgentProps } from './props.js';

const PROP_NAMES = Object.keys({
  entry: 0,
  approvers: 0,
  secrets: 0,
  toolSecrets: 0,
  environment: 0,
  webhooks: 0,
  slack: 0,
  auth: 0,
  domain: 0,
  throttle: 0,
  retention: 0,
  removalPolicy: 0,
  encryptionKey: 0,
  vpc: 0,
  vpcSubnets: 0,
  securityGroups: 0,
  memorySize: 0,
  timeout: 0,
  modelMemorySize: 0,
  modelTimeout: 0,
  bundling: 0,
  logRetention: 0,
  tracing: 0,
  dashboard: 0,
  alarms: 0,
} satisfies Record<keyof CountersignAgentProps, 0>);

/** The names that Lambda accepts for a variable. */
const VARIABLE_NAME = /^[a-zA-Z]\w+$/;

/** The value is left out of the message, since it may be the secret itself. */
function checkSecret(where: string, secret: unknown): void {
  if (isObject(secret) && typeof secret.grantRead === 'function') return;
  throw new DefinitionError(
    `${where} is a ${typeof secret}; expected a Secrets Manager secret; ` +
      "store the value there and pass Secret.fromSecretNameV2(stack, 'Id', 'its-name')",
  );
}

function checkDuration(where: string, duration: Duration | undefined, least: number, most = Infinity): void {
  if (duration === undefined) return;
  const seconds = typeof duration.toSeconds === 'function' && !duration.isUnresolved() ? duration.toSeconds() : NaN;
  if (seconds >= least && seconds <= most) return;
  const range = most === Infinity ? `at least ${least}` : `${least} to ${most}`;
  throw new DefinitionError(
    `${where} is ${Number.isNaN(seconds) ? describe(duration) : `${seconds} s`}; expected a fixed Duration of ${range} s`,
  );
}

function checkApprovers({ approvers = {} }: CountersignAgentProps): void {
  for (const [group, members] of Object.entries(approvers)) {
    const addresses = [members].flat().map((member) => (isObject(member) ? member.email : member));
    if (Token.isUnresolved(members) || addresses.some((address) => Token.isUnresolved(address))) {
      throw new DefinitionError(
        `Group "${group}" has an address that is only known at deploy; expected plain text, which names the ` +
          "person's topic; write it out or read it from CDK context",
      );
    }
  }
  new ApproverDirectory(approvers);
}

function checkVariables({ environment = {}, secrets = {}, toolSecrets = {} }: CountersignAgentProps): void {
  for (const [prop, values] of Object.entries({ secrets, toolSecrets })) {
    for (const [name, secret] of Object.entries(values)) {
      checkSecret(`${prop}.${name}`, secret);
      if (Object.hasOwn(environment, name)) {
        throw new DefinitionError(
          `${name} is in both environment and ${prop}; expected one; remove it from environment`,
        );
      }
    }
  }
  for (const [name, value] of Object.entries(environment)) {
    if (typeof value !== 'string') {
      throw new DefinitionError(`environment.${name} is ${describe(value)}; expected text; set it or leave it out`);
    }
    if (!VARIABLE_NAME.test(name) && !Token.isUnresolved(name)) {
      throw new DefinitionError(
        `environment has the name ${describe(name)}; expected a letter and then one or more letters, digits or ` +
          'underscores, as Lambda does; rename it',
      );
    }
  }
  const taken = Object.keys({ ...environment, ...secrets, ...toolSecrets }).find((name) =>
    /^COUNTERSIGN_(NAME|TABLE|BUCKET|VALUE_\d+)$/.test(name),
  );
  if (taken) throw new DefinitionError(`${taken} is set by the construct; expected a name of your own; rename it`);
}

function checkChannels({ webhooks = [], slack }: CountersignAgentProps): void {
  if (slack !== undefined) checkSecret('slack', slack);
  if (!Array.isArray(webhooks)) throw new DefinitionError('webhooks is not a list; expected one; wrap it in [ ]');
  for (const [index, webhook] of webhooks.entries()) {
    const { url, secret } = typeof webhook === 'string' ? { url: webhook, secret: undefined } : webhook;
    if (secret !== undefined) checkSecret(`webhooks[${index}].secret`, secret);
    if (Token.isUnresolved(url)) continue;
    if (!parseHttpUrl(url)) {
      throw new DefinitionError(
        `webhooks[${index}] is not a usable URL; expected https:// and a host, with no user or password; correct it`,
      );
    }
  }
}

/** Refuses at synth what would otherwise fail at deploy, or silently at run time. */
export function checkProps(props: CountersignAgentProps): void {
  checkKeys('The construct', props, PROP_NAMES);
  checkApprovers(props);
  checkVariables(props);
  checkChannels(props);
  checkDuration('retention', props.retention, 1);
  checkDuration('timeout', props.timeout, 1, 900);
  checkDuration('modelTimeout', props.modelTimeout, 30, 900);
  const { auth = 'iam' } = props;
  if (auth !== 'iam' && !(auth.issuer && auth.audience?.length > 0)) {
    throw new DefinitionError(`auth is ${describe(auth)}; expected 'iam' or { issuer, audience }; correct it`);
  }
  if (auth !== 'iam' && !Token.isUnresolved(auth.issuer) && !parseHttpUrl(auth.issuer)) {
    throw new DefinitionError(`auth.issuer is ${describe(auth.issuer)}; expected the tokens' iss claim; add https://`);
  }
  if (props.removalPolicy === RemovalPolicy.SNAPSHOT) {
    throw new DefinitionError('removalPolicy is SNAPSHOT, which tables and buckets lack; expected RETAIN or DESTROY');
  }
  if (props.encryptionKey && 'aliasName' in props.encryptionKey) {
    throw new DefinitionError('encryptionKey is an alias, which cannot be granted; expected a key; use Key.fromKeyArn');
  }
  if (!props.vpc && (props.vpcSubnets || props.securityGroups)) {
    throw new DefinitionError('vpcSubnets or securityGroups is set without vpc; expected vpc too; add it');
  }
}
