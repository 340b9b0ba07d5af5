import { html } from 'hono/html';
import { head } from '../page/shell.js';
import { type Html, named } from '../page/text.js';
import type { ConsoleInfo } from './info.js';
import { CONSOLE_STYLE } from './style.js';

function subject({ agent, models }: ConsoleInfo): Html {
  if (agent === undefined) return html`<span class="badge quiet">No agent: gates only</span>`;
  return html`<span>Agent <b>${named(agent)}</b></span>${models.map((model) =>
    model === 'scripted'
      ? html`<span class="badge warn">Scripted model: canned replies, no real model</span>`
      : html`<span class="badge quiet">${named(model)}</span>`,
  )}`;
}

function panel(id: string, title: string): Html {
  return html`<section class="card" aria-labelledby="${id}-title">
    <h2 id="${id}-title">${title}</h2><div id="${id}"></div>
  </section>`;
}

/** The frame that the script fills. */
export function consoleDocument(info: ConsoleInfo): Html {
  const hidden = info.agent === undefined && 'hidden';
  return html`<!doctype html>
<html lang="en">
  <head>${head('Console', CONSOLE_STYLE)}<script type="module" src="/console/main.js"></script></head>
  <body>
    <header class="bar">
      <h1 class="brand">Countersign console</h1>
      <div class="subject">${subject(info)}</div>
      <form id="switch">
        <label for="user">Acting as</label>
        <input id="user" list="people" maxlength="254" autocomplete="off" autocapitalize="off" spellcheck="false" required>
        <datalist id="people"></datalist>
        <button>Switch</button>
      </form>
    </header>
    <div class="columns">
      <main>
        <noscript><p class="callout warn">The console needs JavaScript. The approval pages do not.</p></noscript>
        <section aria-labelledby="inbox-title"><h2 id="inbox-title">Inbox</h2><div id="inbox"></div></section>
        <section aria-labelledby="session-title" ${hidden}>
          <div class="row">
            <h2 id="session-title">Session <code id="session" class="type"></code></h2>
            <button id="new-session" class="small">New session</button>
          </div>
          <div id="timeline" role="log" aria-labelledby="session-title"></div>
        </section>
        <div class="dock">
          <div id="problem" role="alert"></div>
          <form id="composer" ${hidden}>
            <textarea id="prompt" rows="1" aria-label="Message to the agent" placeholder="Message the agent" required></textarea>
            <input id="file" type="file" multiple hidden>
            <button id="upload" type="button">Upload a file</button>
            <button id="cancel" type="button" class="danger" hidden>Cancel run</button>
            <button id="send" class="primary">Send</button>
          </form>
        </div>
      </main>
      <aside aria-label="People, mail and session data">
        ${panel('users', 'People')}${panel('outbox', 'Outbox')}${panel('state', 'State')}${panel('files', 'Files')}
      </aside>
    </div>
  </body>
</html>`;
}
