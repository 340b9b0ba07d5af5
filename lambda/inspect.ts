import { readFileSync, writeFileSync } from 'node:fs';
import { treeOf } from '../lib/aws/handlers/agent-module.js';
import { inspectTree } from '../lib/core/agent/inspect.js';
import { ApproverDirectory } from '../lib/core/agent/people.js';
import { messageOf } from '../lib/core/base/errors.js';
import { importAgent } from './agent.js';

/* Never deployed. Synth runs it in a process of its own, bundled as the functions are, to learn about the agent. */

const answer = await treeOf(importAgent)
  .then((tree) => ({
    report: inspectTree(tree, new ApproverDirectory(JSON.parse(readFileSync('approvers.json', 'utf8')))),
  }))
  .catch((error: unknown) => ({
    problem: messageOf(error),
    isDefinition: error instanceof Error && error.name === 'DefinitionError',
  }));

// To a file, since the agent's module may print, and then out, since it may have left a connection open.
writeFileSync('answer.json', JSON.stringify(answer));
process.exit(0);
