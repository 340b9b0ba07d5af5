import { ArnFormat, Fn, Stack, Token } from 'aws-cdk-lib';
import type { Construct } from 'constructs';

const SEPARATOR = ':function:';

/** The ARN of the function that a tool names in any way that Lambda's Invoke accepts, with its qualifier. */
export function functionArnOf(scope: Construct, target: string): string {
  if (target.startsWith('arn:')) return target;
  const [, account, name = target] = /^(\d{12}):function:(.+)$/.exec(target) ?? [];
  // What is only known at deploy may be a name or an ARN. Of "X:function:X" the second part is the name either way.
  const resourceName = Token.isUnresolved(name) ? Fn.select(1, Fn.split(SEPARATOR, name + SEPARATOR + name)) : name;
  const arnFormat = ArnFormat.COLON_RESOURCE_NAME;
  return Stack.of(scope).formatArn({ service: 'lambda', account, resource: 'function', resourceName, arnFormat });
}
