// A caller of `guard` in a process of its own. It notes each action in a file, and prints the result.
import { appendFileSync } from 'node:fs';

const { client, url, request, file, dies } = JSON.parse(process.argv[2]);
const { createClient } = await import(client);
const credentials = { accessKeyId: 'worker', secretAccessKey: 'testing' };

const result = await createClient({ url, region: 'us-east-1', credentials }).guard(request, () => {
  appendFileSync(file, `${request.idempotencyKey}\n`);
  if (dies) process.kill(process.pid, 'SIGKILL');
  return process.pid;
});
console.log(JSON.stringify(result));
