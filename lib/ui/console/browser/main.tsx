/** @jsxRuntime automatic @jsxImportSource preact */
import { render } from 'preact';
import { holdNewButtons } from './click-guard.js';
import { Console } from './console.js';
import { ConsoleController } from './controller.js';
import { followTimeline, keepFocus } from './dom.js';

/** Every change renders from the top and at once, so that the page can be measured just before and just after. */
function renderConsole(): void {
  holdNewButtons(() =>
    followTimeline(() => keepFocus(() => render(<Console controller={controller} />, document.body))),
  );
}

const controller = new ConsoleController(JSON.parse(document.body.dataset.info ?? ''), renderConsole);
document.body.replaceChildren();
renderConsole();
void controller.poll();
