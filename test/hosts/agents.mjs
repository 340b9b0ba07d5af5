// How to start each real coding agent against the stub model, with no prompts, telemetry or update checks.
import { join } from 'node:path';

const installed = (path) => join(import.meta.dirname, 'node_modules', path);

/** Each takes the URL of the model and the printed settings, and gives files for the home folder, arguments and variables. */
export const AGENTS = {
  claude: (model, settings) => ({
    files: { '.claude/settings.json': JSON.stringify(settings) },
    args: [installed('@anthropic-ai/claude-code/cli-wrapper.cjs'), '-p', 'Go.', '--permission-mode', 'default'],
    env: {
      ANTHROPIC_BASE_URL: model,
      ANTHROPIC_API_KEY: 'stub',
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      DISABLE_TELEMETRY: '1',
      DISABLE_ERROR_REPORTING: '1',
      DISABLE_AUTOUPDATER: '1',
    },
  }),
  codex: (model, settings) => ({
    files: {
      '.codex/hooks.json': JSON.stringify(settings),
      '.codex/config.toml': `
model = "gpt-5.5"
model_provider = "stub"
check_for_update_on_startup = false
sandbox_mode = "danger-full-access"
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.apps = false
model_providers.stub = { name = "stub", base_url = "${model}", wire_api = "responses" }
`,
    },
    // A user trusts a new hook once, with /hooks. Codex has this flag for runs that have nobody to do so.
    args: [
      installed('@openai/codex/bin/codex.js'),
      'exec',
      '--skip-git-repo-check',
      '--dangerously-bypass-hook-trust',
      'Go.',
    ],
    env: {},
  }),
  gemini: (model, settings) => ({
    files: {
      '.gemini/settings.json': JSON.stringify({
        ...settings,
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        privacy: { usageStatisticsEnabled: false },
        telemetry: { enabled: false },
        security: { auth: { selectedType: 'gemini-api-key' }, folderTrust: { enabled: false } },
      }),
    },
    args: [installed('@google/gemini-cli/bundle/gemini.js'), '-m', 'gemini-2.5-flash', '--yolo', '-p', 'Go.'],
    env: { GOOGLE_GEMINI_BASE_URL: model, GEMINI_API_KEY: 'stub', GEMINI_CLI_NO_RELAUNCH: 'true' },
  }),
};
