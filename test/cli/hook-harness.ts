import { once } from 'node:events';
import { dirname, join } from 'node:path';
import { defineAgent } from 'countersign-cdk';
import { startLocal } from 'countersign-cdk/local';
import { onTestFinished } from 'vitest';
import { bundleHook } from '../../scripts/hook.mjs';
import { compiledCommand } from './compiled.js';
import { commandIn, eventually, project } from './harness.js';

export const LEAD = 'lead@example.com';

let bundling: Promise<unknown> | undefined;

/** The command with its hook bundled, as the build leaves it. */
export async function bundledCommand() {
  bundling ??= bundleHook(dirname(dirname(compiledCommand())));
  await bundling;
  return compiledCommand();
}

export async function listening(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections?.());
  return `http://127.0.0.1:${server.address().port}`;
}

const inClaudesForm = ({ hookSpecificOutput: output }) =>
  output.hookEventName === 'PreToolUse' && output.permissionDecision === 'deny' && output.permissionDecisionReason;

/** Each host's events and shell tool, and the reason in a denial that has the host's form. */
export const HOSTS = {
  claude: { before: 'PreToolUse', after: 'PostToolUse', shell: 'Bash', reasonIn: inClaudesForm },
  codex: { before: 'PreToolUse', after: 'PostToolUse', shell: 'Bash', reasonIn: inClaudesForm },
  gemini: {
    before: 'BeforeTool',
    after: 'AfterTool',
    shell: 'run_shell_command',
    reasonIn: ({ decision, reason }) => decision === 'deny' && reason,
  },
  cursor: {
    before: 'preToolUse',
    after: 'postToolUse',
    shell: 'Shell',
    reasonIn: ({ permission, agent_message }) => permission === 'deny' && agent_message,
  },
};

/** Local mode with rules that free `ls` and deny `rm`, and a folder in which `host` calls its hook. */
export async function openHook(host, files = {}) {
  const gates = {
    '*': ({ command }) => {
      if (command === 'rm') return { deny: 'Never rm' };
      return command !== 'ls' && { approvers: 'leads', allowEdit: true };
    },
    Unruled: { budgets: [] },
  };
  const local = await startLocal({
    agent: defineAgent({ name: 'rules', gates }),
    approvers: { leads: [LEAD] },
    auditors: [LEAD],
    port: 0,
  });
  onTestFinished(() => local.close());
  const { url } = local;
  const folder = project(files);
  const command = commandIn(folder.root, [await bundledCommand()]);
  const { before, after, shell, reasonIn } = HOSTS[host];
  const lead = local.clientFor(LEAD);
  const env = { XDG_STATE_HOME: join(folder.root, 'state') };

  const event = (tool_input, more = {}) =>
    JSON.stringify({
      hook_event_name: before,
      session_id: 's',
      cwd: folder.root,
      tool_name: shell,
      tool_input,
      tool_use_id: host === 'gemini' ? undefined : 'call-1',
      ...more,
    });
  const start = (input, flags = ['--url', url], more = {}) =>
    command.start(['hook', host, ...flags], { input, env: { ...env, ...more } });
  const asked = async () => (await eventually(async () => (await lead.approvals())[0])) as any;

  return {
    ...folder,
    ...command,
    local,
    url,
    env,
    lead,
    event,
    start,
    asked,
    rows: async () => (await lead.logPage()).calls,
    report: (args, more = {}, flags?) => start(event(args, { hook_event_name: after, ...more }), flags).ended,
    /** Runs the hook while the lead answers with `decision`. */
    async decided(input, decision) {
      const { ended } = start(input);
      const request = await asked();
      await lead.decide(request, [decision]);
      return { ...(await ended), request };
    },
    /** The reason, if the hook denied as the host expects. */
    denial: ({ code, stdout }) => code === 0 && stdout.trim() !== '' && reasonIn(JSON.parse(stdout)),
  };
}
