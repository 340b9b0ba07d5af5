// Lets the parent process call the exports of the module that it names.
import { pathToFileURL } from 'node:url';

const loading = import(pathToFileURL(process.argv[2]));

process.on('message', async ({ id, name, args }) => process.send({ id, value: await (await loading)[name](...args) }));
process.on('disconnect', () => process.exit());
