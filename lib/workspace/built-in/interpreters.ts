import type { Bash, SimpleCommandNode } from 'just-bash';
import type { Job, JustBash } from './protocol.js';

/** Makes `python3`, `node` and `./script.py` behave as they do elsewhere. It must stand alone: see program.ts. */
export function addInterpreters(bash: Bash, justBash: JustBash, job: Job): void {
  for (const name of ['python3', 'python']) {
    bash.registerCommand({
      name,
      trusted: false,
      async execute(args, { origCommand }) {
        if (!origCommand) throw new Error('just-bash has no Python');
        return origCommand(/^(-V|--version|--help)$/.test(args[0] ?? '') ? args : ['-c', job.pythonLauncher, ...args]);
      },
    });
  }

  let runs = 0;
  bash.registerCommand({
    name: 'node',
    trusted: false,
    async execute(args, { fs, cwd, stdin, exec, exportedEnv }) {
      if (!exec) throw new Error('just-bash cannot run js-exec');
      const rest = args.slice();
      while (/^--(?!eval$|print$|version$|test$)./.test(rest[0] ?? '')) rest.shift();
      const first = rest.shift() ?? '-';
      if (/^(-v|--version)$/.test(first)) return { stdout: 'v22.0.0 (QuickJS)\n', stderr: '', exitCode: 0 };

      let input = justBash.decodeBytesToUtf8(stdin);
      let main = fs.resolvePath(cwd, '[eval]');
      let source: string;
      if (/^(-e|--eval)$/.test(first)) source = rest.shift() ?? '';
      else if (/^(-p|--print)$/.test(first)) source = `console.log(${rest.shift()?.replace(/;\s*$/, '')})`;
      else if (first === '-') [source, input] = [input, ''];
      else if (first.startsWith('-')) return { stdout: '', stderr: `node: ${first} is not supported\n`, exitCode: 9 };
      else {
        main = fs.resolvePath(cwd, first);
        if (!(await fs.exists(main))) main += '.js';
        if (!(await fs.exists(main))) return { stdout: '', stderr: `node: cannot find ${first}\n`, exitCode: 1 };
        source = await fs.readFile(main);
      }

      // QuickJS has no eval here, so each file that may be required is wrapped beforehand as a module of its own.
      const shadow = `/proc/self/node-${++runs}`;
      const isModule = /\.m[jt]s$|\.ts$/.test(main) || /^\s*(import\s*[\w{*'"]|export\s)/m.test(source);
      const sources = new Map(isModule ? [] : [[main, source]]);
      for (const [path, text] of sources) {
        const body = path.endsWith('.json') ? `module.exports = ${text}` : text.replace(/^\uFEFF?#!/, '//');
        const head = `${path === main ? 'async ' : ''}function (exports, require, module, __filename, __dirname)`;
        await fs.writeFile(shadow + path, `export default ${head} { ${body}\n}`);
        for (const [, name = ''] of text.matchAll(/\brequire\(\s*['"`]([./][^'"`]*)['"`]\s*\)/g)) {
          for (const ending of ['', '.js', '.json', '/index.js']) {
            const file = fs.resolvePath(fs.resolvePath(path, '..'), name + ending);
            if (!(await fs.exists(file)) || !(await fs.stat(file)).isFile) continue;
            sources.set(file, await fs.readFile(file));
            break;
          }
        }
      }
      let entry = main;
      if (isModule && main.endsWith('[eval]')) {
        entry = `${shadow}/[eval]`;
        await fs.writeFile(entry, source.replace(/(from\s*['"])(?=\.\.?\/)/g, `$1${cwd}/`));
      }

      const joiner = `\0${shadow}`;
      const argv = ['node', ...(main.endsWith('[eval]') ? [] : [main]), ...rest];
      const settings = { main, entry, isModule, shadow, wrapped: [...sources.keys()], argv, input, joiner };
      await fs.writeFile(`${shadow}.mjs`, `await (${job.nodePrelude})(${JSON.stringify(settings)});`);
      const result = await exec(`js-exec ${shadow}.mjs`, { cwd, env: { ...exportedEnv } });
      // js-exec reports the end of its own budget as a timeout. After a real one, the command's deadline is reported.
      if (result.exitCode === 124 && result.stderr.includes('js-exec: Execution timeout')) {
        const why =
          'JavaScript may take about 100 million steps, and writing several MB at once uses them up; use Python';
        await fs.writeFile(job.damagePath, why);
      }
      const [stdout = '', stderr = ''] = [result.stdout, result.stderr].map((text) =>
        text.replaceAll(`${joiner}\n`, '').replaceAll(shadow, ''),
      );
      return { stdout, stderr, exitCode: result.exitCode };
    },
  });

  // just-bash reads every executable file as shell, whatever its #! line says.
  bash.registerTransformPlugin({
    name: 'interpreter-by-extension',
    transform({ ast }) {
      const nodes = new Set<object>([ast]);
      for (const node of nodes) {
        for (const child of Object.values(node)) if (typeof child === 'object' && child !== null) nodes.add(child);
        const command = node as SimpleCommandNode;
        if (command.type !== 'SimpleCommand' || !command.name) continue;
        const path = command.name.parts.map((part) => (part.type === 'Literal' ? part.value : '*')).join('');
        const extension = /\/.*\.(py|[cm]?js)$/.exec(path)?.[1];
        if (!extension) continue;
        command.args.unshift(command.name);
        command.name = { type: 'Word', parts: [{ type: 'Literal', value: extension === 'py' ? 'python3' : 'node' }] };
      }
      return { ast };
    },
  });
}
