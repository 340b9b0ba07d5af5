import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { composeMail } from '../notify/mail.js';
import type { Mailer, Notice, OutcomeNotice } from '../workflow/ports.js';

export interface Mail {
  readonly to: string;
  readonly subject: string;
  readonly text: string;
  /** The page where this person decides, or signs in. */
  readonly link: string;
}

/** Mail as text files, in the order of their names. */
export class Outbox implements Mailer {
  private readonly folder: string;
  private readonly draft: string;
  private readonly onMail: ((mail: Mail) => void) | undefined;
  private sent = 0;

  /** Each mail waits for `flushed`, so that none tells of an event that a power cut could lose. */
  constructor(
    data: string,
    private readonly flushed: () => Promise<void>,
    onMail?: (mail: Mail) => void,
  ) {
    this.folder = join(data, 'outbox');
    this.draft = join(data, 'mail.tmp');
    this.onMail = onMail;
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
  }

  async send(notice: Notice | OutcomeNotice): Promise<void> {
    await this.write({ to: notice.to, link: notice.link, ...composeMail(notice) });
  }

  async write({ to, subject, text, link }: Mail): Promise<void> {
    await this.flushed();
    const time = new Date().toISOString().replace(/[:.]/g, '-');
    const name = `${time}-${String(this.sent++ % 1e6).padStart(6, '0')}-${to.replace(/[^\w@.-]/g, '_').slice(0, 100)}.txt`;
    try {
      // Written outside and moved in, so that whoever watches the folder never reads half a mail.
      writeFileSync(this.draft, `To: ${to}\nSubject: ${subject}\n\n${text}`, { mode: 0o600 });
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      renameSync(this.draft, join(this.folder, name));
    } catch (error) {
      rmSync(this.draft, { force: true });
      throw error;
    }
    this.onMail?.({ to, subject, text, link });
  }

  /** The latest `limit` mails, oldest first. */
  async list(limit = 100): Promise<Mail[]> {
    if (!existsSync(this.folder)) return [];
    const names = (await readdir(this.folder))
      .filter((name) => name.endsWith('.txt'))
      .sort()
      .slice(-limit);
    const files = await Promise.all(names.map((name) => readFile(join(this.folder, name), 'utf8')));
    return files.flatMap((file) => {
      const [, to, subject = '', text = ''] = /^To: ([^\n]*)\nSubject: ([^\n]*)\n\n(.*)$/s.exec(file) ?? [];
      return to ? [{ to, subject, text, link: /https?:\/\/\S+/.exec(text)?.[0] ?? '' }] : [];
    });
  }
}
