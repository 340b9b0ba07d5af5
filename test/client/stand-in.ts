import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** A loopback server for one test. `answer` returns `{ status, headers, body }`, or `'drop'` to lose the reply. */
export async function standIn(answer) {
  const seen: any[] = [];
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    const received = { method, url, headers, body: await buffer(request) };
    const reply = await answer(received, seen.push(received) - 1);
    if (reply === 'drop') return response.destroy();
    const { status = 200, body = '' } = reply;
    response.writeHead(status, reply.headers);
    return response.end(typeof body === 'string' || body instanceof Uint8Array ? body : JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  const { port } = server.address() as any;
  return { url: `http://127.0.0.1:${port}`, port, seen };
}
