import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { SqliteSignInStore } from '../../lib/local/sign-in.js';
import { LocalBlobs } from '../../lib/local/stores/blobs.js';
import { Database } from '../../lib/local/stores/database.js';
import { SqliteJournal } from '../../lib/local/stores/journal.js';
import { SqliteLog } from '../../lib/local/stores/log-store.js';
import { SqliteRecords } from '../../lib/local/stores/records.js';
import { logContract } from './log.js';
import { signInContract } from './sign-in.js';
import { storesContract } from './stores.js';

const data = mkdtempSync(join(tmpdir(), 'contract-'));
const database = new Database(data, 'normal');

afterAll(() => {
  database.close();
  rmSync(data, { recursive: true, force: true });
});

storesContract({
  journal: new SqliteJournal(database),
  records: new SqliteRecords(database),
  blobs: new LocalBlobs(database, join(data, 'blobs')),
});

logContract((clock, keepDays) => new SqliteLog(database, clock, keepDays));

signInContract((clock) => new SqliteSignInStore(database, clock));
