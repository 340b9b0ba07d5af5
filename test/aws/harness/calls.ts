import type { IncomingMessage } from 'node:http';
import type { Invocation } from './lambdas.js';
import { arnOf } from './moto.js';

/** What IAM would be asked. */
export interface Need {
  action: string;
  resource: string;
  context?: Record<string, string[]>;
}

export interface Call {
  /** The function's construct id, or `StateMachine`. */
  by: string;
  invocation?: Invocation;
  /** Such as `dynamodb:PutItem`. */
  operation: string;
  needs: Need[];
  input: any;
  /** Of the services that speak JSON. */
  output?: any;
}

type Described = Pick<Call, 'operation' | 'needs' | 'input'>;

/** The access key and service in a request's signature, or in its presigned URL. */
export function signerOf({ headers, url }: IncomingMessage) {
  const [, key, service] =
    /Credential=([^/]+)\/\d+\/[\w-]+\/([\w-]+)\//.exec(headers.authorization ?? decodeURIComponent(url!)) ?? [];
  return { key, service };
}

function simple(operation: string, input: any, resource: string, context?: Need['context']): Described {
  return { operation, input, needs: [{ action: operation, resource, context }] };
}

export function describeInvoke(name: string, input = {}) {
  return simple('lambda:InvokeFunction', input, name.startsWith('arn:') ? name : arnOf('lambda', `function:${name}`));
}

function describeS3({ method, url, headers }: IncomingMessage, body: Buffer): Described {
  const { pathname, searchParams } = new URL(url!, 'http://127.0.0.1');
  const arn = (path: string) => `arn:aws:s3:::${decodeURIComponent(path).replace(/^\/|\/$/g, '')}`;
  const input = { ...Object.fromEntries(searchParams), path: pathname };
  if (searchParams.has('list-type')) {
    return simple('s3:ListBucket', input, arn(pathname), { 's3:prefix': searchParams.getAll('prefix') });
  }
  if (searchParams.has('delete')) {
    const keys = [...String(body).matchAll(/<Key>(.*?)<\/Key>/g)].map(([, key]) => key);
    const needs = keys.map((key) => ({ action: 's3:DeleteObject', resource: `${arn(pathname)}/${key}` }));
    return { operation: 's3:DeleteObjects', input, needs };
  }
  const verb = { GET: 'Get', HEAD: 'Get', PUT: 'Put', DELETE: 'Delete' }[method!];
  const call = simple(`s3:${verb}Object`, input, arn(pathname));
  const source = headers['x-amz-copy-source'];
  if (source) call.needs.push({ action: 's3:GetObject', resource: arn(String(source)) });
  return call;
}

/** Reads a request as it went over the wire. A resource that it cannot name is `*`, which few statements allow. */
export function describeCall(request: IncomingMessage, body: Buffer, secretArns: Map<string, string>): Described {
  const { service } = signerOf(request);
  if (service === 's3') return describeS3(request, body);
  if (service === 'lambda') {
    const name = decodeURIComponent(request.url!.split('/')[3]!);
    return describeInvoke(name, { name, type: request.headers['x-amz-invocation-type'] });
  }
  if (service === 'sns') {
    const input = Object.fromEntries(new URLSearchParams(String(body)));
    return simple(`sns:${input.Action}`, input, input.TopicArn!);
  }
  const input = JSON.parse(String(body));
  const operation = `${service}:${String(request.headers['x-amz-target']).split('.')[1]}`;
  if (input.TableName) {
    const pk = (input.Item ?? input.Key)?.pk ?? input.ExpressionAttributeValues?.[':pk'];
    // With no key, ForAllValues would hold for any request.
    const context = { 'dynamodb:LeadingKeys': [pk?.S ?? 'unknown'] };
    return simple(operation, input, arnOf('dynamodb', `table/${input.TableName}`), context);
  }
  if (input.SecretId) return simple(operation, input, secretArns.get(input.SecretId) ?? input.SecretId);
  if (input.QueueUrl) return simple(operation, input, arnOf('sqs', input.QueueUrl.split('/').at(-1)));
  const stream = input.StreamArn ?? input.ShardIterator?.split('|')[0];
  return simple(operation, input, input.stateMachineArn ?? input.executionArn ?? stream ?? '*');
}

/** An item's size as DynamoDB counts it, for the attribute types that are in use. */
export function itemBytes(item: Record<string, any> = {}) {
  let bytes = 0;
  for (const [name, { S, N, B }] of Object.entries(item)) {
    const value = B === undefined ? Buffer.byteLength(S ?? N) : Buffer.byteLength(B, 'base64');
    bytes += Buffer.byteLength(name) + value;
  }
  return bytes;
}
