import { html } from 'hono/html';
import { messageOf } from '../../../core/base/errors.js';
import { editingOf } from '../../page/forms.js';
import { inert } from '../../page/text.js';
import type { ConsoleInfo, ConsoleMail } from '../info.js';
import { ask, cancel, decide, upload } from './actions.js';
import { get, send } from './api.js';
import { inboxItems } from './approvals.js';
import { Desk } from './desk.js';
import { byId, draw, saveFile } from './dom.js';
import { fileItems, outboxItems, peopleItems, peopleOf, stateItems } from './panels.js';
import { holdNewButtons, isPremature } from './steady.js';
import { timelineItems } from './timeline.js';

const POLL_MS = 700;

const userField = byId<HTMLInputElement>('user');
const promptField = byId<HTMLTextAreaElement>('prompt');
const fileField = byId<HTMLInputElement>('file');

let desk = new Desk(sessionStorage.getItem('user') ?? 'local');
let info: ConsoleInfo = { models: [], groups: {} };
let mails: readonly ConsoleMail[] = [];
/** Why the last action, and the last refresh, failed. */
const problems: { action?: string; refresh?: string } = {};
let queue: Promise<void> = Promise.resolve();

function drawAll(): void {
  const timeline = byId('timeline');
  const entries = timeline.childElementCount;
  const wasAtEnd = timeline.getBoundingClientRect().bottom <= window.innerHeight;
  const problem = problems.action ?? problems.refresh;
  draw('inbox', inboxItems(desk, info));
  draw('timeline', timelineItems(desk, info));
  draw('users', peopleItems(desk, info));
  draw('outbox', outboxItems(mails));
  draw('state', stateItems(desk));
  draw('files', fileItems(desk));
  draw('problem', problem ? [['problem', html`<p class="callout bad">${inert(problem)}</p>`]] : []);
  byId('people').replaceChildren(...peopleOf(info).map((person) => new Option(person)));
  byId('session').textContent = desk.sessionId;
  byId('cancel').hidden = !desk.isBusy;
  for (const id of ['send', 'upload']) byId<HTMLButtonElement>(id).disabled = desk.isBusy;
  if (wasAtEnd && timeline.childElementCount > entries && desk.events.length > 0) {
    timeline.lastElementChild?.scrollIntoView({ block: 'nearest' });
  }
}

function render(): void {
  holdNewButtons(drawAll);
}

async function refresh(): Promise<void> {
  try {
    [info, { mails }] = await Promise.all([
      get<ConsoleInfo>('local', '/console/info'),
      get<{ mails: ConsoleMail[] }>('local', '/console/outbox'),
      desk.refresh(),
    ]);
    problems.refresh = undefined;
  } catch (error) {
    problems.refresh = messageOf(error);
  }
  render();
}

/** One thing at a time, so that two refreshes never read the same events. */
function enqueue(work: () => Promise<void>): Promise<void> {
  queue = queue.then(work).catch(reportError);
  return queue;
}

/** Acts as whoever was at the desk when the button was pressed. */
function act(action: (at: Desk) => unknown): void {
  const at = desk;
  void enqueue(async () => {
    try {
      await action(at);
      problems.action = undefined;
    } catch (error) {
      problems.action = messageOf(error);
    }
    await refresh();
  });
}

function sitDown(user: string, fresh = false): void {
  desk = new Desk(user, fresh);
  sessionStorage.setItem('user', user);
  userField.value = user;
  window.scrollTo(0, 0);
  render();
  act(() => undefined);
}

async function poll(): Promise<void> {
  if (!document.hidden) await enqueue(refresh);
  setTimeout(poll, POLL_MS);
}

function requestAround(element: Element): string | undefined {
  return element.closest<HTMLElement>('[data-request]')?.dataset.request;
}

document.addEventListener('submit', (event) => {
  event.preventDefault();
  const form = event.target as HTMLFormElement;
  const requestId = requestAround(form);
  if (requestId) {
    const fields = [...new FormData(form, event.submitter)].map(([name, value]) => [name, String(value)]);
    act((at) => decide(at, requestId, new URLSearchParams(fields)));
  } else if (form.id === 'switch') {
    sitDown(userField.value.trim() || 'local');
  } else {
    const prompt = promptField.value;
    promptField.value = '';
    act((at) =>
      ask(at, prompt).catch((error) => {
        promptField.value ||= prompt;
        throw error;
      }),
    );
  }
});

document.addEventListener('click', (event) => {
  const target = (event.target as Element).closest<HTMLElement>('a, button');
  if (!target) return;
  if (isPremature(event, target)) return event.preventDefault();
  const { user, download, name = '' } = target.dataset;
  const requestId = requestAround(target);
  if (user) sitDown(user);
  if (download) act(async (at) => saveFile(name, await (await send(at.user, download)).blob()));
  if (requestId && target instanceof HTMLAnchorElement) {
    event.preventDefault();
    desk.forms.set(requestId, { editing: editingOf(new URLSearchParams(target.search)) });
    render();
  }
});

promptField.addEventListener('keydown', (event) => {
  if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  byId('send').click();
});

fileField.addEventListener('change', () => {
  const files = [...(fileField.files ?? [])];
  fileField.value = '';
  act(async (at) => {
    for (const file of files) await upload(at, file);
  });
});

byId('upload').addEventListener('click', () => fileField.click());
byId('cancel').addEventListener('click', () => act(cancel));
byId('new-session').addEventListener('click', () => sitDown(desk.user, true));

userField.value = desk.user;
void poll();
