// Which folder of lib/ may import which. `npm run lint` holds the code to this table, and refuses import cycles.

const CORE = ['core'];
const PORTS = [...CORE, 'workflow/ports.ts', 'workflow/services.ts'];

/** A folder may import itself and what is listed. lib/cli and lib/index.ts may import everything. */
const MAY_IMPORT = {
  'core/base': [],
  'core/agent': ['core/base'],
  'core/journal': ['core/base', 'core/agent'],
  'core/wire': ['core/base', 'core/agent', 'core/journal'],
  'core/approval': CORE,

  'workflow/ports.ts': CORE,
  'workflow/services.ts': [...PORTS, 'workflow/store'],
  'workflow/store': PORTS,
  'workflow/approvals': [...PORTS, 'workflow/store'],
  'workflow/relay': [...PORTS, 'workflow/store', 'workflow/approvals'],
  'workflow/calls': [...PORTS, 'workflow/store', 'workflow/approvals'],
  'workflow/model': [...PORTS, 'workflow/store', 'workflow/calls'],
  'workflow/steps': [...CORE, 'workflow'],

  service: [...CORE, 'workflow'],
  slack: [...CORE, 'workflow', 'service', 'notify'],
  ui: CORE,
  mcp: CORE,
  api: [...PORTS, 'service', 'slack', 'ui', 'mcp'],

  client: CORE,
  integrations: CORE,
  loader: CORE,
  models: CORE,
  notify: PORTS,
  replay: CORE,
  testing: CORE,
  workspace: CORE,

  aws: [...CORE, 'workflow', 'api', 'notify', 'slack', 'models'],
  local: [...CORE, 'workflow', 'api', 'notify', 'slack', 'models', 'client'],
  cdk: [...CORE, 'loader', 'aws', 'slack/options.ts', 'models'],
};

/** All that the client runs. The list is closed: these files may import only each other, apart from types. */
const RUNS_IN_BROWSER =
  '^lib/(client/|core/base/(errors|event-data|http|ids|json|limits|media-types|sent-text|shown-state)\\.ts$)';

const under = (names) => `^lib/(${names.join('|')})(/|$)`;

module.exports = {
  forbidden: [
    { name: 'no-cycles', severity: 'error', from: {}, to: { circular: true } },
    ...Object.entries(MAY_IMPORT).map(([folder, allowed]) => ({
      name: `${folder} may import only ${allowed.join(', ') || 'itself'}`,
      severity: 'error',
      from: { path: under([folder]) },
      to: { path: '^lib/', pathNot: under([folder, ...allowed]) },
    })),
    {
      name: 'the client runs in a browser, so it reaches no Node module and no package',
      severity: 'error',
      // The "browser" field of package.json keeps the IAM signer out of browser bundles.
      from: { path: RUNS_IN_BROWSER, pathNot: '^lib/client/sigv4\\.ts$' },
      to: { pathNot: RUNS_IN_BROWSER, dependencyTypesNot: ['type-only'] },
    },
    {
      name: 'core does no I/O',
      severity: 'error',
      from: { path: under(CORE) },
      to: { dependencyTypes: ['core'], pathNot: '^(crypto|util)$' },
    },
  ],
  // Imports of types count too.
  options: { tsPreCompilationDeps: true, doNotFollow: { path: 'node_modules' } },
};
