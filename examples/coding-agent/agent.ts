import { createDeepAgent } from 'countersign-cdk';

export default createDeepAgent({
  model: 'openai:gpt-6.1-terra',
  interruptOn: {
    write_file: true,
    edit_file: true,
    // Denies the obvious deletions outright. A shell has other ways to delete, so every other command needs approval.
    execute: ({ command }) => (/\brm\b/.test(command) ? { deny: 'Destructive command not allowed' } : true),
  },
});
