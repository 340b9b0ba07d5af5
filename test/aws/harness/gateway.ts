import type { IncomingMessage } from 'node:http';
import { signerOf } from './calls.js';
import type { DeployedStack } from './deploy.js';
import type { Lambdas } from './lambdas.js';
import type { Reply } from './loopback.js';
import { ACCOUNT } from './moto.js';

/** The IAM user whose access key is this name. */
export function userArn(name: string) {
  return `arn:aws:iam::${ACCOUNT}:user/${name}`;
}

export function tokenFor(claims: object) {
  return ['{}', JSON.stringify(claims), 'unsigned'].map((part) => Buffer.from(part).toString('base64url')).join('.');
}

function refusal(status: number, message: string): Reply {
  return { status, headers: { 'content-type': 'application/json' }, body: JSON.stringify({ message }) };
}

/** What the route's authorizer tells the function. Signatures are not verified: that part is AWS's own. */
function authorize(stack: DeployedStack, type: string, request: IncomingMessage) {
  if (type === 'AWS_IAM') {
    const { key, service } = signerOf(request);
    return service === 'execute-api' ? { iam: { userArn: userArn(key!), cognitoIdentity: null } } : undefined;
  }
  const [, payload] = /^Bearer [\w-]+\.([\w-]+)\./.exec(request.headers.authorization ?? '') ?? [];
  const claims = payload ? JSON.parse(Buffer.from(payload, 'base64url').toString()) : {};
  const { Issuer, Audience } = stack.ofType('ApiGatewayV2::Authorizer')[0]!.props.JwtConfiguration;
  if (claims.iss !== Issuer || !Audience.includes(claims.aud)) return undefined;
  return { jwt: { claims: Object.fromEntries(Object.entries(claims).map(([name, value]) => [name, String(value)])) } };
}

/** Answers a request as the template's HTTP API would. */
export async function gateway(stack: DeployedStack, lambdas: Lambdas, request: IncomingMessage, body: Buffer) {
  const [path, ...query] = request.url!.split('?');
  const route = stack.ofType('ApiGatewayV2::Route').find(({ props }) => {
    const [method, pattern] = props.RouteKey.split(' ');
    return ['ANY', request.method].includes(method) && new RegExp(`^${pattern.replace('{proxy+}', '.+')}$`).test(path!);
  });
  if (!route) return refusal(404, 'Not Found');
  const type = route.props.AuthorizationType;
  const authorizer = type === 'NONE' ? undefined : authorize(stack, type, request);
  if (type !== 'NONE' && !authorizer) return type === 'JWT' ? refusal(401, 'Unauthorized') : refusal(403, 'Forbidden');

  const isBase64Encoded = !/^(text\/|application\/json)/.test(request.headers['content-type'] ?? '');
  const { cookie, ...headers } = request.headers;
  const event = {
    version: '2.0',
    routeKey: route.props.RouteKey,
    rawPath: decodeURIComponent(path!),
    rawQueryString: query.join('?'),
    headers,
    cookies: cookie?.split('; '),
    body: body.length > 0 ? body.toString(isBase64Encoded ? 'base64' : 'utf8') : undefined,
    isBase64Encoded,
    requestContext: {
      timeEpoch: Date.now(),
      domainName: request.headers.host,
      http: { method: request.method },
      authorizer,
    },
  };
  const { IntegrationUri } = stack.ofType('ApiGatewayV2::Integration')[0]!.props;
  const { failed, output } = await lambdas.invoke(IntegrationUri, JSON.stringify(event));
  if (failed) return refusal(500, 'Internal Server Error');
  const reply = JSON.parse(output);
  const bytes = Buffer.from(reply.body, reply.isBase64Encoded ? 'base64' : 'utf8');
  return { status: reply.statusCode, headers: { ...reply.headers, 'set-cookie': reply.cookies ?? [] }, body: bytes };
}
