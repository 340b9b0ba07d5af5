/**
 * Runs inside QuickJS before a script. It adds what scripts written for Node expect and js-exec lacks: `require` of
 * local files, timers, standard streams, `process.exitCode` and the methods of `fs.Stats`.
 */
export const NODE_PRELUDE = `async ({ main, entry, isModule, shadow, wrapped, argv, input, joiner }) => {
  const builtIn = globalThis.require;
  const [fs, path, util, shell] = ['fs', 'path', 'util', 'child_process'].map((name) => builtIn(name));

  const show = (value) => {
    if (value instanceof Error) {
      const frames = (value.stack ?? '').split('\\n').filter((line) => /[(\\s]\\//.test(line));
      // js-exec reprints each module, so its line numbers would mislead.
      const own = frames.filter((line) => !line.includes(shadow + '.mjs')).map((line) => line.replace(/:\\d+:\\d+/, ''));
      return [String(value), ...own].join('\\n');
    }
    if (value instanceof Map || value instanceof Set) return value.constructor.name + ' ' + JSON.stringify([...value]);
    return typeof value === 'object' || value === undefined ? value : String(value);
  };
  const { log, error } = console;
  for (const [name, print] of Object.entries({ log, info: log, debug: log, table: log, error, warn: error })) {
    console[name] = (...values) => {
      const hasFormat = values.length > 1 && typeof values[0] === 'string' && /%[sdifjoO]/.test(values[0]);
      print(...(hasFormat ? [util.format(...values)] : values.map(show)));
    };
  }
  console.assert = (holds, ...values) => holds || console.error('Assertion failed', ...values);
  // Every line that QuickJS prints ends with a line feed; the one after the joiner is taken out again.
  process.stdout = { write: (text) => (log(text + joiner), true) };
  process.stderr = { write: (text) => (error(text + joiner), true) };
  process.argv = argv;
  process.nextTick = (task, ...values) => void Promise.resolve().then(() => task(...values));
  globalThis.queueMicrotask = process.nextTick;
  globalThis.global = globalThis;

  const { readFileSync, readdirSync } = fs;
  fs.readFileSync = (file, options) => {
    if (file !== 0 && file !== '/dev/stdin') return readFileSync(file, options);
    return options ? input : Buffer.from(input);
  };
  for (const name of ['statSync', 'lstatSync']) {
    const stat = fs[name];
    fs[name] = (file) => {
      const found = stat(file);
      const tests = ['isFile', 'isDirectory', 'isSymbolicLink'].map((test) => [test, () => found[test]]);
      return { ...found, ...Object.fromEntries(tests), mtime: new Date(found.mtime) };
    };
  }
  fs.readdirSync = (folder, options) =>
    readdirSync(folder).map((name) => (options?.withFileTypes ? { ...fs.lstatSync(folder + '/' + name), name } : name));
  for (const name of ['readFile', 'writeFile', 'appendFile', 'stat', 'lstat', 'readdir', 'mkdir', 'rm', 'unlink']) {
    fs.promises[name] = async (...values) => fs[name + 'Sync'](...values);
    fs[name] = (...values) => {
      const done = values.pop();
      let outcome;
      try {
        outcome = [null, fs[name + 'Sync'](...values)];
      } catch (fault) {
        outcome = [fault];
      }
      setTimeout(done, 0, ...outcome);
    };
  }

  const timers = new Map();
  let now = 0;
  let lastId = 0;
  const schedule = (repeats) => (task, delay, ...values) => {
    const wait = Math.max(1, Number(delay) || 0);
    timers.set(++lastId, { at: now + wait, every: repeats && wait, run: () => task(...values) });
    return lastId;
  };
  globalThis.setTimeout = schedule(false);
  globalThis.setInterval = schedule(true);
  globalThis.setImmediate = (task, ...values) => setTimeout(task, 0, ...values);
  globalThis.clearTimeout = globalThis.clearInterval = globalThis.clearImmediate = (id) => void timers.delete(id);

  const factories = new Map();
  const modules = new Map();
  const start = (file) => {
    const module = { exports: {}, filename: file };
    modules.set(file, module);
    const folder = path.dirname(file);
    return factories.get(file).call(module.exports, module.exports, requireFrom(folder), module, file, folder);
  };
  const requireFrom = (folder) => {
    const require = (name) => {
      if (/^(node:)?fs\\/promises$/.test(name)) return fs.promises;
      if (/^(node:)?assert\\/strict$/.test(name)) {
        const assert = builtIn('assert');
        const strict = { equal: assert.strictEqual, notEqual: assert.notStrictEqual, deepEqual: assert.deepStrictEqual };
        return Object.assign((...values) => assert.ok(...values), assert, strict);
      }
      if (!/^[./]/.test(name)) return builtIn(name);
      const candidates = ['', '.js', '.json', '/index.js'].map((ending) => path.resolve(folder, name + ending));
      const file = candidates.find((candidate) => factories.has(candidate));
      if (!file) throw new Error("Cannot find module '" + name + "'; require needs the literal path of a file");
      if (!modules.has(file)) start(file);
      return modules.get(file).exports;
    };
    return Object.assign(require, { main: modules.get(main) });
  };

  const fail = (fault) => {
    console.error(fault);
    process.exit(1);
  };
  // There is no event loop: a timer's turn comes once promises have had many turns of their own.
  const runTimers = async () => {
    for (;;) {
      for (let turn = 0; turn < 1000; turn++) await undefined;
      if (timers.size === 0) return;
      const [id, timer] = [...timers].reduce((first, other) => (other[1].at < first[1].at ? other : first));
      if (timer.at - now > 1) shell.execSync('sleep ' + (timer.at - now) / 1000);
      now = timer.at;
      if (timer.every) timer.at += timer.every;
      else timers.delete(id);
      Promise.resolve(timer.run()).catch(fail);
    }
  };
  try {
    for (const file of wrapped) factories.set(file, (await import(shadow + file)).default);
    let running = true;
    (isModule ? import(entry) : start(main)).catch(fail).finally(() => (running = false));
    await runTimers();
    for (let turn = 0; running && turn < 1000; turn++) await runTimers();
  } catch (fault) {
    fail(fault);
  }
  if (process.exitCode) process.exit(process.exitCode);
}`;
