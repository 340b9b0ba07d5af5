import type { CpOptions, FileContent, FsStat, IFileSystem, InMemoryFs, MkdirOptions, RmOptions } from 'just-bash';
import type { Job, JustBash, Survivor } from './protocol.js';

export interface SandboxFileSystem extends IFileSystem {
  /** Lays the workspace over the shell's own files, which must be there already. */
  mountWorkspace(): Promise<void>;
  survivors(): Promise<Survivor[]>;
  /** Why the files must not be kept, if the command has harmed one without meaning to. */
  damage(): Promise<string | undefined>;
}

type WriteOptions = Parameters<InMemoryFs['writeFile']>[2];
type Dirents = Awaited<ReturnType<InMemoryFs['readdirWithFileTypes']>>;

/**
 * The workspace as `/`. The shell's own files (/bin, /dev and so on) are there but never listed, and a file is
 * fetched only when a command reads it. It also does what `InMemoryFs` leaves out: it writes through links, keeps a
 * rewritten file's mode and puts nothing below a file. It must stand alone: see program.ts.
 */
export function createFileSystem(
  justBash: JustBash,
  job: Job,
  fetchFile: (path: string) => Promise<Uint8Array>,
): SandboxFileSystem {
  const unlisted = new Set<string>();
  const untouched = new Map<string, FsStat>();
  let hasLinks = false;

  return new (class extends justBash.InMemoryFs {
    async mountWorkspace(): Promise<void> {
      this.mkdirSync('/tmp', { recursive: true });
      for (const path of super.getAllPaths()) if (path !== '/') unlisted.add(path);
      const mtime = new Date();
      for (const { path: name, kind, mode, size } of job.entries) {
        const path = `/${name}`;
        this.list(path);
        if (kind === 'file') {
          this.writeFileLazy(path, () => fetchFile(name), { mode, mtime });
          const stat = { isFile: true, isDirectory: false, isSymbolicLink: false, mode, size, mtime };
          // `split` refuses an input that has no identity.
          untouched.set(path, { ...stat, identity: path });
        } else if (kind === 'link') {
          await this.symlink(new TextDecoder().decode(await fetchFile(name)), path);
        } else {
          this.mkdirSync(path, { recursive: true });
          await super.chmod(path, mode);
        }
      }
    }

    async survivors(): Promise<Survivor[]> {
      const survivors: Survivor[] = [];
      for (const path of this.getAllPaths()) {
        if (path === '/' || path === '/tmp') {
          if ((await this.lstat(path)).isDirectory) continue;
        }
        const { isFile, isSymbolicLink, mode } = await this.lstat(path);
        const kind = isFile ? 'file' : isSymbolicLink ? 'link' : 'directory';
        let content: Uint8Array | undefined = new Uint8Array();
        if (isFile) content = untouched.has(path) ? undefined : await this.readFileBuffer(path);
        if (isSymbolicLink) content = new TextEncoder().encode(await this.readlink(path));
        survivors.push({ path: path.slice(1), kind, mode: mode & 0o777, content });
      }
      return survivors;
    }

    async damage(): Promise<string | undefined> {
      return super.readFile(job.damagePath).catch(() => undefined);
    }

    isListed(path: string): boolean {
      return !unlisted.has(path) && !job.specialPath.test(path);
    }

    list(path: string): void {
      if (job.specialPath.test(path)) return;
      for (let step = path; step; step = step.slice(0, step.lastIndexOf('/'))) unlisted.delete(step);
    }

    /** The real place of `path`, which need not exist. */
    async locate(path: string, followLast: boolean, hops = 0): Promise<string> {
      const full = this.resolvePath('/', path);
      if (!hasLinks || full === '/') return full;
      if (hops > 40) throw new Error(`ELOOP: too many levels of symbolic links, '${path}'`);
      const folder = await this.locate(this.resolvePath(full, '..'), true, hops);
      const here = this.resolvePath(folder, full.slice(full.lastIndexOf('/') + 1));
      const target = followLast ? await super.readlink(here).catch(() => undefined) : undefined;
      return target === undefined ? here : this.locate(this.resolvePath(folder, target), true, hops + 1);
    }

    /** As `locate`, for a path that is about to change. */
    async touch(path: string, followLast: boolean): Promise<string> {
      const real = await this.locate(path, followLast);
      let folder = this.resolvePath(real, '..');
      while (!(await this.exists(folder))) folder = this.resolvePath(folder, '..');
      if (!(await this.stat(folder)).isDirectory) throw new Error(`ENOTDIR: not a directory, '${path}'`);
      untouched.delete(real);
      this.list(real);
      return real;
    }

    override getAllPaths(): string[] {
      return super.getAllPaths().filter((path) => this.isListed(path));
    }

    override async readdirWithFileTypes(path: string): Promise<Dirents> {
      const folder = await this.locate(path, true);
      const entries = await super.readdirWithFileTypes(folder);
      return entries.filter(({ name }) => this.isListed(this.resolvePath(folder, name)));
    }

    override async stat(path: string): Promise<FsStat> {
      return untouched.get(await this.locate(path, true)) ?? super.stat(path);
    }

    override async lstat(path: string): Promise<FsStat> {
      return untouched.get(await this.locate(path, false)) ?? super.lstat(path);
    }

    override async writeFile(path: string, content: FileContent, options?: WriteOptions): Promise<void> {
      const old = (await this.exists(path)) ? await this.stat(path) : undefined;
      if (old?.isDirectory) throw new Error(`EISDIR: is a directory, '${path}'`);
      const real = await this.touch(path, true);
      // `sed -i` reads each byte that is not UTF-8 as U+FFFD, and would write that back.
      if (old && typeof content === 'string' && content.includes('\uFFFD')) {
        const bytes = Buffer.from(await this.readFileBuffer(real));
        if (!bytes.equals(Buffer.from(bytes.toString()))) {
          this.writeFileSync(job.damagePath, `${real} is not UTF-8; change it with Python, naming its encoding`);
        }
      }
      this.writeFileSync(real, content, options, { mode: old?.mode });
    }

    override async appendFile(path: string, content: FileContent, options?: WriteOptions): Promise<void> {
      return super.appendFile(await this.touch(path, true), content, options);
    }

    override async mkdir(path: string, options?: MkdirOptions): Promise<void> {
      const recursive = options?.recursive || unlisted.has(await this.locate(path, false));
      return super.mkdir(await this.touch(path, false), { recursive });
    }

    override async createExclusive(path: string, options: { mode: number; directory?: boolean }): Promise<void> {
      return super.createExclusive(await this.touch(path, false), options);
    }

    override async rm(path: string, options?: RmOptions): Promise<void> {
      const real = await this.locate(path, false);
      untouched.delete(real);
      await super.rm(real, options);
      if (real === '/' || real === '/tmp') this.mkdirSync(real);
      if (real === '/tmp') unlisted.add(real);
    }

    override async cp(from: string, to: string, options?: CpOptions): Promise<void> {
      return super.cp(await this.locate(from, !options?.recursive), await this.touch(to, true), options);
    }

    override async mv(from: string, to: string): Promise<void> {
      return super.mv(await this.touch(from, false), await this.touch(to, false));
    }

    override async chmod(path: string, mode: number): Promise<void> {
      return super.chmod(await this.touch(path, true), mode);
    }

    override async symlink(target: string, path: string): Promise<void> {
      hasLinks = true;
      return super.symlink(target, await this.touch(path, false));
    }

    override async link(from: string, to: string): Promise<void> {
      return super.link(await this.locate(from, true), await this.touch(to, false));
    }
  })({}, { maxTotalBytes: job.diskBytes });
}
