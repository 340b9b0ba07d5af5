import { html } from 'hono/html';
import { block, count, inert, named } from '../../page/text.js';
import { valueTable } from '../../page/values.js';
import type { ConsoleInfo, ConsoleMail } from '../info.js';
import type { Desk } from './desk.js';
import type { Item } from './dom.js';

function orElse(items: Item[], note: string): Item[] {
  return items.length > 0 ? items : [['none', html`<p class="note">${note}</p>`]];
}

export function peopleOf(info: ConsoleInfo): string[] {
  return [...new Set(['local', ...Object.values(info.groups).flat()])];
}

export function peopleItems(desk: Desk, info: ConsoleInfo): Item[] {
  return peopleOf(info).map((person, index) => {
    const groups = Object.keys(info.groups).filter((group) => info.groups[group]?.includes(person));
    const button = html`<button id="person-${index}" class="small person" data-user="${person}"
      aria-pressed="${String(person === desk.user)}">${named(person)}
      <span class="type">${inert(groups.join(', ') || 'default user')}</span></button>`;
    return [person, button];
  });
}

export function outboxItems(mails: readonly ConsoleMail[]): Item[] {
  const items = mails.map(({ to, subject, text, link }, index): Item => {
    // Only the path is kept: a mail from before a restart may name another port.
    const path = /\/approvals\/[\w.-]+$/.exec(link)?.[0];
    const mail = html`<div class="mail">
      <p><b>${inert(subject)}</b></p><p class="type">To ${named(to)}</p>
      ${path && html`<a href="${path}" target="_blank" rel="noopener">Open the approval page</a>`}
      <details><summary>Read the mail</summary>${block(text, 'The mail', 'code')}</details>
    </div>`;
    return [`${index} ${link}`, mail];
  });
  return orElse(items.reverse(), 'Mail to approvers lands here. Nothing is really sent.');
}

export function stateItems({ state }: Desk): Item[] {
  return orElse(Object.keys(state).length > 0 ? [['state', valueTable(state)]] : [], 'Nothing is stored yet.');
}

function fileItem(name: string, facts: string, url: string): Item {
  const row = html`<div class="file row"><span id="${url}"><b>${named(name)}</b> <span class="type">${facts}</span></span>
    <button class="small" data-download="${url}" data-name="${name}" aria-describedby="${url}">Download</button></div>`;
  return [url, row];
}

export function fileItems(desk: Desk): Item[] {
  const artifacts = desk.artifacts.map(({ name, version, size }) =>
    fileItem(
      name,
      `version ${version}, ${count(size, 'byte')}`,
      `${desk.path}/artifacts?${new URLSearchParams({ name })}`,
    ),
  );
  const files = desk.files.map(({ path, size }) =>
    fileItem(path, `workspace, ${count(size, 'byte')}`, `${desk.path}/files?${new URLSearchParams({ path })}`),
  );
  return orElse([...artifacts, ...files], 'Uploads and what tools save appear here.');
}
