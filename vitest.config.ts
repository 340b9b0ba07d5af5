import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const lib = fileURLToPath(new URL('./lib', import.meta.url));

/** Suites that need more than Node and this checkout. Each has a folder under test/ and a script in package.json. */
const SERVICE_SUITES = ['aws', 'browser', 'hosts', 'live', 'mcp', 'package', 'recordings'];

/**
 * What `npm run test:slow` runs, so that `npm test` stays quick: tests that bundle, synthesize, compile, start processes
 * or take thousands of turns. Each file here has a process of its own, so a test that calls `vi.mock` belongs here too.
 */
const SLOW_TESTS = [
  'test/{cdk,cli,docs,soak,workspace}/**/*.test.ts',
  'test/api/wire-declarations.test.ts',
  'test/client/browser.test.ts',
  'test/compat/public-api.test.ts',
  'test/integrations/bundle.test.ts',
  'test/runs/long-session.test.ts',
];

export default defineConfig({
  resolve: {
    alias: [
      { find: /^countersign-cdk$/, replacement: `${lib}/index.ts` },
      { find: /^countersign-cdk\/(\w+)$/, replacement: `${lib}/$1/index.ts` },
    ],
  },
  test: {
    testTimeout: 120_000,
    hookTimeout: 300_000,
    env: {
      AWS_ACCESS_KEY_ID: 'testing',
      AWS_SECRET_ACCESS_KEY: 'testing',
      AWS_REGION: 'us-east-1',
      AWS_EC2_METADATA_DISABLED: 'true',
      CDK_DISABLE_CLI_TELEMETRY: 'true',
    },
    projects: [
      {
        extends: true,
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: [...SLOW_TESTS, ...SERVICE_SUITES.map((name) => `test/${name}/**`)],
          // Importing the product anew costs more than most files' tests do, so the files of one worker share modules.
          isolate: false,
          setupFiles: ['test/support/restore-globals.ts'],
        },
      },
      { extends: true, test: { name: 'slow', include: SLOW_TESTS } },
      ...SERVICE_SUITES.map((name) => ({
        extends: true as const,
        test: { name, include: [`test/${name}/**/*.test.ts`] },
      })),
    ],
  },
});
