import { Argument, type Command } from 'commander';
import { HOSTS } from './hosts.js';

/** Adds `hook` to the help. A host's call does not come this way: `bin/cli.ts` starts the hook without commander. */
export function addHookCommand(program: Command): void {
  program
    .command('hook')
    .description("ask people before a coding agent's tool call runs; reads the host's event on standard input")
    .addArgument(new Argument('<HOST>', 'the coding agent').choices([...HOSTS.keys()]))
    .option('--url <URL>', 'the deployed API, or a running countersign dev (env: COUNTERSIGN_URL)')
    .option('--token <JWT>', 'for an API that uses JWT; otherwise IAM signs (env: COUNTERSIGN_TOKEN)')
    .option('--user <NAME>', 'who to be in local mode (default: local, env: COUNTERSIGN_USER)')
    .option('--region <REGION>', 'for signing, where the URL does not name one')
    .option('--approvers <GROUP>', 'who decides where the stack has no rule (default: the group "default")')
    .option('--timeout <SECONDS>', "then the call is denied; keep it below the host's timeout for the hook")
    .option('--print-settings', "print the JSON to put in the host's settings, and ask nobody")
    .action(async (_host, _flags, { parent }: Command) => {
      const { hook } = await import('./main.js');
      await hook(parent?.args.slice(1) ?? []);
    });
}
