import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, symlinkSync, truncateSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Annotations, Match, Template } from 'aws-cdk-lib/assertions';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { beforeAll, describe, expect, test } from 'vitest';
import { copyPackages } from '../../lib/cdk/bundling/packages.js';
import { addAgent, assetOf, entryOf, folderWith, newStack, refundAgent, synthesize } from './support.js';

/** Runs a module's text in a folder with no other packages in reach, and returns what it printed. */
function runIn(cwd, script, env = {}) {
  const base = { AWS_REGION: 'us-east-1', AWS_EC2_METADATA_DISABLED: 'true' };
  const options = { cwd, env: { ...base, ...env }, encoding: 'utf8', stdio: 'pipe' };
  return execFileSync(process.execPath, ['--input-type=module', '-e', script], options).trim();
}

describe('two agents in one stack', () => {
  const clerks = Array.from({ length: 150 }, (_, n) => `accounts-payable-${n}@finance.example.com`);
  let built;
  let support;
  let coder;

  beforeAll(() => {
    const stack = newStack({ bundle: true });
    const role = new Role(stack, 'Cfo', { assumedBy: new ServicePrincipal('ec2.amazonaws.com') });
    support = addAgent(stack, {
      entry: entryOf(refundAgent({ tool: "description: 'Only the refund agent says this.'" })),
      approvers: { finance: [{ email: 'cfo@example.com', principals: [role.roleArn] }, ...clerks] },
      toolSecrets: { STRIPE_KEY: Secret.fromSecretNameV2(stack, 'Stripe', 'stripe-apikey') },
    });
    const deep =
      "import { createDeepAgent } from 'countersign-cdk'; export default createDeepAgent({ model: 'openai:m' });";
    coder = addAgent(stack, { entry: entryOf(deep) }, 'Coder');
    built = { stack, template: Template.fromStack(stack) };
  });

  test.each(['api', 'model', 'tools', 'control', 'relay'])('the %s bundle loads with nothing beside it', (name) => {
    const { folder, variables } = assetOf(built, support[`${name}Function`]);
    const env = Object.fromEntries(Object.keys(variables).map((variable) => [variable, 'deployed']));
    expect(runIn(folder, "console.log(typeof (await import('./index.mjs')).handler)", env)).toBe('function');
  });

  test("the user's code is in its own model and tools functions and nowhere else", () => {
    const holders = Object.entries({ support, coder }).flatMap(([id, agent]) =>
      ['api', 'model', 'tools', 'control', 'relay']
        .filter((name) => assetOf(built, agent[`${name}Function`]).code.includes('Only the refund agent says this.'))
        .map((name) => `${id} ${name}`),
    );
    expect(holders).toEqual(['support model', 'support tools']);
  });

  test('the model bundle has one copy of the error classes, and none of the API', () => {
    const { code } = assetOf(built, support.modelFunction);
    expect(code.match(/name="ModelError"/g)).toHaveLength(1);
    expect(code).not.toContain('no_such_route');
  });

  test('the model bundle starts without what only tools or doctor need, and with one copy of zod', () => {
    const { folder } = assetOf(built, support.modelFunction);
    const loaded = new Set(['index.mjs']);
    let code = '';
    for (const file of loaded) {
      const text = readFileSync(join(folder, file), 'utf8');
      code += text;
      for (const [, imported] of text.matchAll(/(?:from|import)"\.\/([\w-]+\.mjs)"/g)) loaded.add(imported);
    }
    // Of decoding text, doctor, budgets, S3's XML, Converse's messages and the AI SDK's errors.
    const marks = ['shift_jis', 'shutdown_date', '[big.js]', '<?xml', 'toolUseId', 'AI_APICallError'];
    expect(marks.filter((mark) => code.includes(mark))).toEqual([]);
    expect(loaded.size).toBe(2);
    expect(code).not.toMatch(/from"node:/);
    expect(code.match(/Encountered Promise during synchronous parse/g)).toHaveLength(1);
  });

  test('each chunk that the model bundle may load later is there, and loads', () => {
    const { folder, code } = assetOf(built, support.modelFunction);
    const lazy = [...code.matchAll(/import\("([^"]+)"\)/g)].map(([, path]) => path);
    const script = `
      const modules = ${JSON.stringify(lazy.filter((path) => !path.includes('left-out')))}.map((path) => import(path));
      console.log((await Promise.all(modules)).flatMap(Object.keys).join());`;
    expect(runIn(folder, script).split(',')).toEqual(expect.arrayContaining(['Bucket', 'Secrets', 'fromIni']));
  });

  test("a long list of approvers leaves the environment small, and a role's ARN still arrives", () => {
    const { variables, settings } = assetOf(built, support.apiFunction);
    expect(JSON.stringify(variables).length).toBeLessThan(1_000);
    expect(settings.approvers.finance).toHaveLength(151);
    expect(variables[settings.approvers.finance[0].principals[0].$env]['Fn::GetAtt'][0]).toMatch(/^Cfo/);
  });

  test('an imported secret is fetched by its name, by one function', () => {
    expect(assetOf(built, support.toolsFunction).settings).toMatchObject({
      secrets: { STRIPE_KEY: 'stripe-apikey' },
      withheld: ['OPENAI_API_KEY'],
    });
  });

  test("the sandbox lies beside the coding agent's tools alone, and runs Python there", () => {
    const has = (fn) => existsSync(join(assetOf(built, fn).folder, 'node_modules'));
    expect([coder.toolsFunction, coder.modelFunction, support.toolsFunction].map(has)).toEqual([true, false, false]);
    const entry = join(assetOf(built, coder.toolsFunction).folder, 'node_modules/just-bash/dist/bundle/index.js');
    const script = `
      const { Bash } = await import(${JSON.stringify(entry)});
      const bash = new Bash({ python: true, executionLimits: { maxPythonTimeoutMs: 100_000 } });
      console.log((await bash.exec('python3 -c "print(6 * 7)"')).stdout);
      process.exit(0);`;
    const file = join(folderWith({ 'run.mjs': script }), 'run.mjs');
    expect(execFileSync(process.execPath, [file], { encoding: 'utf8' }).trim()).toBe('42');
  });
});

test('the same project in two folders gives the same template and asset hashes, and an edit changes two', () => {
  const templateOf = (path, words) => {
    const files = {
      [`${path}/agent.ts`]: refundAgent({ before: "import words from './words.cjs';", agent: 'instruction: words' }),
      [`${path}/words.cjs`]: `module.exports = ${JSON.stringify(words)};`,
    };
    return synthesize({ entry: join(folderWith(files), path, 'agent.ts') }, { bundle: true }).template.toJSON();
  };
  const first = templateOf('shop', 'Be brief.');
  expect(templateOf('builds/job-17/shop', 'Be brief.')).toEqual(first);
  const edited = templateOf('shop', 'Be kind.').Resources;
  const changed = Object.keys(edited).filter(
    (id) => JSON.stringify(edited[id]) !== JSON.stringify(first.Resources[id]),
  );
  expect(changed).toEqual([
    expect.stringMatching(/^SupportModelFunction/),
    expect.stringMatching(/^SupportToolsFunction/),
  ]);
});

function installed(path, manifest, code) {
  return { [`${path}/package.json`]: JSON.stringify(manifest), [`${path}/index.js`]: code };
}

test('a package that reads its own files works once it is listed in nodeModules', () => {
  const folder = folderWith({
    'agent.ts': refundAgent({ before: "import policy from 'policy';", agent: 'instruction: policy' }),
    ...installed(
      'node_modules/policy',
      {},
      "module.exports = require('fs').readFileSync(__dirname + '/a.txt', 'utf8');",
    ),
    'node_modules/policy/a.txt': 'Refund within 30 days.',
  });
  const entry = join(folder, 'agent.ts');
  expect(() => addAgent(newStack(), { entry })).toThrow(/ENOENT[\s\S]*bundling\.nodeModules/);
  const built = synthesize({ entry, bundling: { nodeModules: ['policy'] } }, { bundle: true });
  const { folder: asset } = assetOf(built, built.agent.toolsFunction);
  expect(runIn(asset, "console.log((await import('policy')).default)")).toBe('Refund within 30 days.');
});

test("a listed package gets its peers, and shares them with the agent's own code", () => {
  const before = `import 'plugin'; import host from 'host';
    if (!host.hasPlugin) throw new Error('There are two hosts');
    if (process.env.PROBE) { console.log('loaded'); process.exit(); }`;
  const peerDependencies = { host: '1', driver: '1', absent: '1', layered: '1' };
  const folder = folderWith({
    'agent.ts': refundAgent({ before }),
    ...installed('node_modules/plugin', { peerDependencies }, "require('host').hasPlugin = require('driver');"),
    ...installed('node_modules/host', { dependencies: { 'list.map': '1' } }, "require('list.map');"),
    ...installed('node_modules/list.map', {}, ''),
    ...installed('node_modules/plugin/node_modules/driver', {}, 'module.exports = true;'),
    ...installed('node_modules/layered', {}, ''),
  });
  const bundling = { nodeModules: ['plugin'], externalModules: ['layered'] };
  const built = synthesize({ entry: join(folder, 'agent.ts'), bundling }, { bundle: true });
  const { folder: asset, variables } = assetOf(built, built.agent.toolsFunction);
  const script = "await (await import('./index.mjs')).handler({ step: 'checkEdit' }, {})";
  const env = { ...variables, COUNTERSIGN_TABLE: 't', COUNTERSIGN_BUCKET: 'b', PROBE: '1' };
  expect(runIn(asset, script, env)).toBe('loaded');
  expect(readdirSync(join(asset, 'node_modules'))).toEqual(['driver', 'host', 'list.map', 'plugin']);
});

test('synth loads the copies, so it stops at a package that needs one which it does not declare', () => {
  const folder = folderWith({
    'agent.ts': refundAgent({ before: "import 'careless';" }),
    ...installed('node_modules/careless', {}, "require('undeclared');"),
    ...installed('node_modules/undeclared', {}, ''),
  });
  const adding = (nodeModules) => () =>
    addAgent(newStack(), { entry: join(folder, 'agent.ts'), bundling: { nodeModules } });
  expect(adding(['careless'])).toThrow(/Cannot find module 'undeclared'[\s\S]*bundling\.nodeModules/);
  expect(adding(['careless', 'undeclared'])).not.toThrow();
});

test('packages that are too large for Lambda are refused', () => {
  const from = folderWith(installed('node_modules/huge', {}, ''));
  truncateSync(join(from, 'node_modules/huge/index.js'), 251 * 2 ** 20);
  expect(() => copyPackages([{ name: 'huge', from, withOptional: true }], folderWith())).toThrow(/250 MiB at .*huge/);
});

describe('emitDecoratorMetadata, which bundling drops,', () => {
  const INJECTED = `const inject = (target) => Reflect.getMetadata?.('design:paramtypes', target);
    @inject class Shop { constructor(readonly till: Date) {} }`;

  function synthesizeWith(before, overrides = '') {
    const folder = folderWith({
      'src/agent.ts': refundAgent({ before }),
      'tsconfig.json': `{ "extends": "./base", /* Ours: */ "compilerOptions": { ${overrides} }, }`,
      'base.json': '{ "compilerOptions": { "experimentalDecorators": true, "emitDecoratorMetadata": true } }',
    });
    const { stack } = synthesize({ entry: join(folder, 'src/agent.ts') });
    return Annotations.fromStack(stack).findWarning('*', Match.stringLikeRegexp('emitDecoratorMetadata'));
  }

  test('stops synth when the bundle reads the metadata', () => {
    expect(() => synthesizeWith(INJECTED)).toThrow(/agent\.ts has decorators.*compile with tsc/);
  });

  test('is a warning when nothing in the bundle reads it', () => {
    expect(synthesizeWith('const logged = () => {}; @logged class Shop {}')).toHaveLength(1);
  });

  test('is no matter once it is turned off, or with no decorators', () => {
    expect(synthesizeWith(INJECTED, '"emitDecoratorMetadata": false')).toEqual([]);
    expect(synthesizeWith('/** @see design:type */')).toEqual([]);
  });
});

test('a CommonJS package that is imported on first use has its named exports, as it does in Node', () => {
  const before = `if (process.env.PROBE) {
    const { rate, default: all } = await import('rates');
    console.log(rate, all.rate);
    process.exit();
  }`;
  const folder = folderWith({
    'agent.ts': refundAgent({ before }),
    ...installed('node_modules/rates', {}, 'exports.rate = 20;'),
  });
  const built = synthesize({ entry: join(folder, 'agent.ts') }, { bundle: true });
  const script = "await (await import('./index.mjs')).handler({ step: 'checkEdit' }, {})";
  const { folder: asset, variables } = assetOf(built, built.agent.toolsFunction);
  expect(runIn(asset, script, { ...variables, COUNTERSIGN_TABLE: 't', COUNTERSIGN_BUCKET: 'b', PROBE: '1' })).toBe(
    '20 20',
  );
});

test('an import of a name in a variable is left for run time, as packages do for optional drivers', () => {
  const before = `function loadDriver() { const name = 'optional-driver'; return import(name); }
    function loadPlugin(id) { const path = './plugins/' + id + '.js'; return import(path); }
    for (const loading of [loadDriver, loadPlugin]) {
      const error = await loading().catch((thrown) => thrown);
      if (error.code !== 'ERR_MODULE_NOT_FOUND') throw error;
    }`;
  expect(() => addAgent(newStack(), { entry: entryOf(refundAgent({ before })) })).not.toThrow();
});

test("externalModules may name files, such as a layer's", () => {
  const tool = "preview: () => Promise.all([import('/opt/nodejs/rates.mjs'), import('./addon.node')]).then(String)";
  const bundling = { externalModules: ['/opt/nodejs/rates.mjs', '*.node'] };
  const built = synthesize({ entry: entryOf(refundAgent({ tool })), bundling }, { bundle: true });
  const { code } = assetOf(built, built.agent.toolsFunction);
  expect(code).toContain('import("/opt/nodejs/rates.mjs"),import("./addon.node")');
});

test("the user's names and our errors' survive, and CommonJS and a linked zod get no second copy", () => {
  const before = `import { ConflictError } from 'countersign-cdk';
    import required from './required.cjs';
    class Till { open() { return countCoins(); } }
    const countCoins = () => new Error().stack.split('\\n')[1].trim().split(' ')[1];
    if (process.env.PROBE) {
      const isOne = required.ConflictError === ConflictError;
      console.log(Till.name, new Till().open(), ConflictError.name, isOne, z.string().parse('parsed'));
      process.exit();
    }`;
  const folder = folderWith({
    'agent.ts': refundAgent({ before }),
    'required.cjs': "exports.ConflictError = require('countersign-cdk').ConflictError;",
    'node_modules/.keep': '',
  });
  symlinkSync(resolve('node_modules/zod'), join(folder, 'node_modules/zod'));
  const built = synthesize({ entry: join(folder, 'agent.ts') }, { bundle: true });
  const { folder: asset, variables } = assetOf(built, built.agent.toolsFunction);
  const script = "await (await import('./index.mjs')).handler({ step: 'checkEdit' }, {})";
  const env = { ...variables, COUNTERSIGN_TABLE: 't', COUNTERSIGN_BUCKET: 'b', PROBE: '1' };
  expect(runIn(asset, script, env)).toBe('Till countCoins ConflictError true parsed');
  const { code } = assetOf(built, built.agent.modelFunction);
  expect(code.match(/Encountered Promise during synchronous parse/g)).toHaveLength(1);
  // A word of zod's Dutch messages, which stay out only if zod was shaken.
  expect(code.includes('Ongeldige')).toBe(false);
});

test('copied packages each keep the version of a dependency that they were installed with', () => {
  const from = folderWith({
    ...installed(
      'node_modules/app',
      { dependencies: { old: '1', dep: '2' }, optionalDependencies: { gone: '1' } },
      "module.exports = [require('dep'), require('old')];",
    ),
    ...installed('node_modules/dep', { dependencies: { app: '1' } }, 'module.exports = 2;'),
    ...installed('node_modules/old', { dependencies: { dep: '1' } }, "module.exports = require('dep');"),
    ...installed('node_modules/old/node_modules/dep', {}, 'module.exports = 1;'),
    ...installed('node_modules/unused', {}, ''),
  });
  const to = folderWith();
  copyPackages([{ name: 'app', from, withOptional: true }], to);
  expect(runIn(to, "console.log(String((await import('app')).default))")).toBe('2,1');
  expect(readdirSync(join(to, 'node_modules'))).toEqual(['app', 'dep', 'old']);
});

test("with sourceMap a stack trace names the user's file and line, and no temporary folder gets into the asset", () => {
  const before = "if (process.env.BREAK) throw new Error('broken');";
  const entry = entryOf(refundAgent({ before }));
  const built = synthesize(
    { entry, secrets: {}, environment: { OPENAI_API_KEY: 'x' }, bundling: { sourceMap: true } },
    { bundle: true },
  );
  const { folder, variables } = assetOf(built, built.agent.toolsFunction);
  const script = `
    const { handler } = await import('./index.mjs');
    await handler({ step: 'checkEdit' }, {}).catch((error) => console.log(error.stack));`;
  const env = { ...variables, COUNTERSIGN_TABLE: 't', COUNTERSIGN_BUCKET: 'b', BREAK: '1' };
  expect(runIn(folder, script, env)).toMatch(/^Error: broken\n.*agent\.ts:4:/);
  expect(readFileSync(join(folder, 'index.mjs.map'), 'utf8')).not.toContain('countersign-runtime-');
});
