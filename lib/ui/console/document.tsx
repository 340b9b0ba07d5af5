/** @jsxRuntime automatic @jsxImportSource preact */
import { renderDocument } from '../components/document.js';
import type { ConsoleInfo } from './info.js';
import { CONSOLE_STYLE } from './style.js';
import { TopBar } from './top-bar.js';

/** What the server sends. The script reads `data-info`, and replaces all that is in the body. */
export function renderConsoleDocument(info: ConsoleInfo, script: string): string {
  const body = (
    <body data-info={JSON.stringify(info)}>
      <TopBar info={info} />
      <main class="columns">
        <noscript>
          <p class="callout warn">The console needs JavaScript. The approval pages do not.</p>
        </noscript>
      </main>
    </body>
  );
  return renderDocument({ title: 'Console', style: CONSOLE_STYLE, script, body });
}
