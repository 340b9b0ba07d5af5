import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

export const ACCOUNT = '123456789012';
export const REGION = 'us-east-1';

export function arnOf(service: string, resource: string) {
  return `arn:aws:${service}:${REGION}:${ACCOUNT}:${resource}`;
}

/** What points an SDK at `endpoint` and nowhere else. The key says who is calling. */
export function sdkEnvironment(endpoint: string, key = 'testing') {
  return {
    AWS_ENDPOINT_URL: endpoint,
    AWS_REGION: REGION,
    AWS_ACCESS_KEY_ID: key,
    AWS_SECRET_ACCESS_KEY: 'testing',
    AWS_EC2_METADATA_DISABLED: 'true',
  };
}

export function sdkOptions(endpoint: string) {
  return { endpoint, region: REGION, credentials: { accessKeyId: 'testing', secretAccessKey: 'testing' } };
}

/** The path of a program that install-moto.sh installs. */
function installed(path: string) {
  const folder = process.env.COUNTERSIGN_MOTO_DIR ?? join(homedir(), '.cache/countersign/moto');
  const program = join(folder, path);
  if (existsSync(program)) return program;
  throw new Error(`${program} is missing; run test/aws/install-moto.sh, or set COUNTERSIGN_MOTO_DIR`);
}

const python = () => installed('bin/python');

/** The version of Node that Lambda runs. The tests themselves may run on an older one. */
export const lambdaNode = () => installed('node/bin/node');

/** Starts moto, which posts the tasks of state machines to `lambdaPort`. */
export async function startMoto(lambdaPort = 0) {
  const child = spawn(python(), [join(import.meta.dirname, 'launch.py')], {
    env: { LAMBDA_PORT: String(lambdaPort), AWS_EC2_METADATA_DISABLED: 'true', MOTO_EC2_LOAD_DEFAULT_AMIS: 'false' },
  });
  let complaints = '';
  child.stderr.on('data', (chunk) => {
    complaints += chunk;
    if (process.env.COUNTERSIGN_TEST_LOGS) process.stderr.write(chunk);
  });
  const closed = once(child, 'close');
  const [port] = await Promise.race([once(child.stdout, 'data'), closed.then(() => [])]);
  if (!port) throw new Error(`moto did not start; run test/aws/install-moto.sh\n${complaints}`);
  const url = `http://127.0.0.1:${Number(String(port))}`;
  return {
    url,
    published: async (): Promise<any[]> => (await fetch(`${url}/_published`)).json() as any,
    async close() {
      child.stdin.end();
      await closed;
    },
  };
}

/** cfn-lint's findings, less W3005: CDK states dependencies that CloudFormation would infer. */
export async function lintTemplate(file: string): Promise<string[]> {
  const args = ['-c', 'from cfnlint.runner import main; main()', '-f', 'json', '-i', 'W3005', '--', file];
  const { stdout } = await promisify(execFile)(python(), args).catch((failure) => failure);
  return JSON.parse(stdout).map((finding) => `${finding.Rule.Id} ${finding.Message}`);
}
