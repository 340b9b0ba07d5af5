import { Annotations, Token } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { DefinitionError } from '../../core/base/errors.js';
import { jsonBytes } from '../../core/base/json.js';

type Variables = Readonly<Record<string, string>>;

/** Lambda measures a function's variables as one JSON object, so quotes, commas and escapes count. */
const LIMIT_BYTES = 4_096;

/** What a value that is only known at deploy is taken to need: a short generated name, or a long ARN. */
const DEPLOY_TIME_BYTES = { short: 32, long: 120 };

function sizeOf(variables: Variables, deployTimeBytes: number): number {
  const entries = Object.entries(variables).map(([name, value]) => [
    name,
    Token.isUnresolved(value) ? 'x'.repeat(deployTimeBytes) : value,
  ]);
  return jsonBytes(Object.fromEntries(entries));
}

/** Throws if a function's variables will not fit, and warns if that depends on values that only the deploy knows. */
export function checkEnvironmentSize(scope: Construct, variables: Variables): void {
  const explain = (bytes: number): string =>
    `about ${bytes} bytes as JSON, with the construct's own variables; Lambda's limit is ${LIMIT_BYTES}; ` +
    'import large values from a file instead';
  const least = sizeOf(variables, DEPLOY_TIME_BYTES.short);
  if (least > LIMIT_BYTES) throw new DefinitionError(`${scope.node.path}: environment is ${explain(least)}`);
  const most = sizeOf(variables, DEPLOY_TIME_BYTES.long);
  if (most > LIMIT_BYTES) {
    const warning = `If the values that are only known at deploy are long, environment is ${explain(most)}`;
    Annotations.of(scope).addWarningV2('countersign:environment-size', warning);
  }
}
