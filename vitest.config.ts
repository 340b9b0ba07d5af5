import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const lib = fileURLToPath(new URL('./lib', import.meta.url));

/** Suites that are slow or need more than Node. Each has a folder under test/ and a script in package.json. */
const SERVICE_SUITES = ['aws', 'browser', 'live', 'mcp', 'package', 'recordings'];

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
          exclude: SERVICE_SUITES.map((name) => `test/${name}/**`),
        },
      },
      ...SERVICE_SUITES.map((name) => ({
        extends: true as const,
        test: { name, include: [`test/${name}/**/*.test.ts`] },
      })),
    ],
  },
});
