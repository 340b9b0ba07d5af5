import type { JournalEvent } from '../core/journal/events.js';
import { type Activity, isActivity, kindOf, putSessionRow } from '../workflow/approvals/session-rows.js';
import type { BaseServices } from '../workflow/services.js';
import type { Database } from './stores/database.js';

const UPGRADE = 'session list';

/** The events that rows are made from, without the parts that can be large. */
const EVENTS = `SELECT session, json_remove(body, '$.prompt', '$.state', '$.gate.args', '$.gate.preview', '$.call.args')
  FROM events
  WHERE CASE WHEN json_valid(body) THEN body ->> 'type' END IN ('run_started', 'artifact_saved', 'session_deleted')
  ORDER BY session, seq`;

function latestActivities(database: Database): Map<string, { event: Activity; firstPrompt?: number }> {
  const sessions = new Map<string, { event: Activity; firstPrompt?: number }>();
  for (const [sessionId, body] of database.rows<[string, string]>(EVENTS)) {
    const event: JournalEvent = JSON.parse(body);
    if (event.type === 'session_deleted') sessions.delete(sessionId);
    if (!isActivity(event)) continue;
    const prompt = event.type === 'run_started' && kindOf(event) === 'agent' ? event.seq : undefined;
    sessions.set(sessionId, { event, firstPrompt: sessions.get(sessionId)?.firstPrompt ?? prompt });
  }
  return sessions;
}

/** Once for each data folder: lists the sessions that a release with no list of sessions stored. */
export async function listEarlierSessions(database: Database, { records, telemetry }: BaseServices): Promise<void> {
  try {
    database.write('CREATE TABLE IF NOT EXISTS upgrades (name TEXT PRIMARY KEY) WITHOUT ROWID');
    if (database.rows('SELECT name FROM upgrades WHERE name = ?', UPGRADE).length > 0) return;
    for (const [sessionId, { event, firstPrompt }] of latestActivities(database)) {
      await putSessionRow(records, sessionId, event, firstPrompt);
    }
    database.write('INSERT INTO upgrades VALUES (?)', UPGRADE);
  } catch (error) {
    telemetry.problem('Earlier sessions could not be listed; the next start tries again', error);
  }
}
