import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** An HTTP server on 127.0.0.1 that stops when the test ends. `restart` keeps its port. */
export async function serve(handle: (request: IncomingMessage, response: ServerResponse, body: any) => unknown) {
  const server = createServer(async (request, response) => {
    const body = await text(request);
    await handle(request, response, body ? JSON.parse(body) : undefined);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as any;
  const stop = () =>
    new Promise<void>((resolve) => {
      server.close(() => resolve());
      server.closeAllConnections();
    });
  onTestFinished(stop);
  return { url: `http://127.0.0.1:${port}`, stop, restart: () => once(server.listen(port, '127.0.0.1'), 'listening') };
}
