// One Lambda execution environment: loads a handler, and takes one invocation at a time from its parent.
import { pathToFileURL } from 'node:url';

process.on('disconnect', () => process.exit());

const realNow = Date.now;
const loading = import(pathToFileURL(process.argv[2]));

process.on('message', async ({ event, id, seconds, skewMs, clientContext }) => {
  Date.now = () => realNow() + skewMs;
  try {
    const { handler } = await loading;
    const deadline = realNow() + seconds * 1000;
    const context = {
      awsRequestId: id,
      functionName: process.env.AWS_LAMBDA_FUNCTION_NAME,
      clientContext,
      getRemainingTimeInMillis: () => deadline - realNow(),
    };
    process.send({ output: JSON.stringify((await handler(JSON.parse(event), context)) ?? null) });
  } catch (error) {
    process.send({ failed: true, output: JSON.stringify({ errorType: error.name, errorMessage: error.message }) });
  }
});
