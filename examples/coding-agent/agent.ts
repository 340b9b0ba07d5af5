import { createDeepAgent } from 'countersign-cdk';

export default createDeepAgent({
  model: 'openai:gpt-6.1-terra',
  interruptOn: {
    write_file: true,
    edit_file: true,
    // The rule spares a person the obvious cases. A shell has other ways to delete, so the rest still pauses.
    execute: ({ command }) => (/\brm\b/.test(command) ? { deny: 'Destructive command not allowed' } : true),
  },
});
