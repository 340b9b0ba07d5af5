import { ArnFormat, Stack, Token } from 'aws-cdk-lib';
import type { Construct } from 'constructs';

/** A value that is only known at deploy shows what it is by the attribute it comes from. */
function isArn(stack: Stack, target: string): boolean {
  return Token.isUnresolved(target) ? /arn/i.test(JSON.stringify(stack.resolve(target))) : target.startsWith('arn:');
}

/** The ARN of the function that a tool names in any way that Lambda's Invoke accepts, with its qualifier. */
export function functionArnOf(scope: Construct, target: string): string {
  const stack = Stack.of(scope);
  if (isArn(stack, target)) return target;
  const [, account, resourceName = target] = /^(\d{12}):function:(.+)$/.exec(target) ?? [];
  const arnFormat = ArnFormat.COLON_RESOURCE_NAME;
  return stack.formatArn({ service: 'lambda', account, resource: 'function', resourceName, arnFormat });
}
