import { Access, type Viewer } from '../../core/approval/access.js';
import type { UnknownOutcome } from '../../core/approval/inbox-views.js';
import { logEntryOf, parseLogId } from '../../core/approval/log-rows.js';
import { callView } from '../../core/approval/views.js';
import { parseUnknownRow, removeUnknownRow, UNKNOWN_OUTCOMES } from '../../workflow/approvals/history-rows.js';
import type { ApiServices } from '../../workflow/services.js';
import { readStories } from '../../workflow/store/call-stories.js';
import { readLogPage } from '../auditor/log-range.js';
import { checkLogCursor, isApproverOf, storyIn } from '../log.js';

const PAGE_SIZE = 20;

/** The log ids of the unresolved calls that the viewer's groups approved, oldest first. It reads no journal. */
export async function unknownIdsFor(services: ApiServices, viewer: Viewer): Promise<string[]> {
  if (services.directory.groupsOf(viewer.person).length === 0) return [];
  const rows = (await services.records.list(UNKNOWN_OUTCOMES)).map(parseUnknownRow);
  return rows.flatMap((row) => (isApproverOf(services, viewer, row) ? row.id : [])).sort();
}

async function follow(services: ApiServices, viewer: Viewer, id: string): Promise<UnknownOutcome[]> {
  const position = parseLogId(id);
  const story = position && storyIn((await readStories(services.journals, position)).state, id);
  if (story?.result?.status !== 'unknown' || story.resolution) {
    await removeUnknownRow(services.records, id);
    return [];
  }
  const { row } = logEntryOf(story, services.log?.guardedTools ?? {});
  if (!isApproverOf(services, viewer, row)) return [];
  const access = new Access(services.directory, story.run, viewer, services.clock.now());
  const approval = story.approvals.at(-1);
  return [{ row, call: approval && access.maySee(approval) ? callView(access, approval) : undefined }];
}

/** The unknown outcomes that the viewer may resolve, oldest first. For an auditor that is all of them, from the log. */
export async function listUnknownOutcomes(
  services: ApiServices,
  viewer: Viewer,
  cursor?: string,
): Promise<{ outcomes: UnknownOutcome[]; next?: string }> {
  if (services.directory.isAuditor(viewer.person)) {
    const { rows, next } = await readLogPage(services, viewer, { unresolved: true }, cursor, PAGE_SIZE);
    return { outcomes: rows.map((row) => ({ row })), next };
  }
  checkLogCursor(cursor);
  const ids = (await unknownIdsFor(services, viewer)).filter((id) => id > (cursor ?? ''));
  const page = ids.slice(0, PAGE_SIZE);
  const outcomes = await Promise.all(page.map((id) => follow(services, viewer, id)));
  return { outcomes: outcomes.flat(), next: ids.length > PAGE_SIZE ? page.at(-1) : undefined };
}
