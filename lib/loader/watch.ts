import { type FSWatcher, watch } from 'node:fs';
import { dirname, join } from 'node:path';
import { SOURCE_FILE } from './plugins.js';

/** One save is several events, and a formatter's or a checkout's are several saves. */
const SETTLE_MS = 100;

/** Watches the files that an agent is made from. It watches their folders, since editors save by replacing a file. */
export class SourceWatcher {
  private readonly files = new Set<string>();
  private readonly folders = new Map<string, FSWatcher>();
  private timer?: NodeJS.Timeout;
  private reloads = Promise.resolve();
  private broken = false;

  /** `reload` says whether it worked, and runs once at a time. */
  constructor(private readonly reload: () => Promise<boolean>) {}

  readonly add = (file: string): void => {
    this.files.add(file);
    const folder = dirname(file);
    if (this.folders.has(folder)) return;
    const watcher = watch(folder, (_event, name) => this.noticed(join(folder, name ?? '')));
    watcher.on('error', () => this.folders.delete(folder));
    this.folders.set(folder, watcher);
  };

  close(): void {
    clearTimeout(this.timer);
    for (const watcher of this.folders.values()) watcher.close();
  }

  private noticed(file: string): void {
    // While the agent is broken, a new file may be the import that was missing.
    if (!this.files.has(file) && !(this.broken && SOURCE_FILE.test(file))) return;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      this.reloads = this.reloads.then(async () => {
        this.broken = !(await this.reload());
      });
    }, SETTLE_MS);
  }
}
