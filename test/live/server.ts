import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { vi } from 'vitest';

async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}

/** Starts llama.cpp with the model from install.sh. Throws, with what the server printed, if it does not come up. */
export async function startLlamaServer() {
  const port = await freePort();
  const child = spawn('bash', [join(import.meta.dirname, 'serve.sh'), '--port', String(port)]);
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', (text) => (output += text));
  let hasEnded = false;
  const ended = once(child, 'close').then(() => (hasEnded = true));
  async function stop() {
    child.kill('SIGKILL');
    await ended;
  }

  const baseUrl = `http://127.0.0.1:${port}/v1`;
  const isReady = () =>
    fetch(`${baseUrl}/health`).then(
      (response) => response.ok,
      () => false,
    );
  try {
    await vi.waitUntil(() => hasEnded || isReady(), { timeout: 120_000, interval: 200 });
    if (hasEnded) throw new Error('It exited');
  } catch (cause) {
    await stop();
    throw new Error(`The model server did not start:\n${output}`, { cause });
  }
  /** How many requests the server has refused as too long, by its own log. */
  const overflows = () => output.match(/send_error:.*exceeds the available context size/g)?.length ?? 0;
  return { baseUrl, stop, overflows };
}
