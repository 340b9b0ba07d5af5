/** @jsxRuntime automatic @jsxImportSource preact */
import { render } from 'preact';
import { holdNewButtons } from './click-guard.js';
import { Console } from './console.js';
import { ConsoleController } from './controller.js';
import { followTimeline, keepFocus, revealWaiting } from './dom.js';
import { currentPlace } from './place.js';
import type { ConsoleState } from './state.js';

/** The last state that has been shown whole. */
let arrivedAt: ConsoleState | undefined;

/** Every change renders from the top and at once, so that the page can be measured just before and just after. */
function renderConsole(): void {
  const { state, sessions } = controller;
  const draw = (): void => keepFocus(() => render(<Console controller={controller} />, document.body));
  holdNewButtons(() => {
    if (state === arrivedAt) return followTimeline(draw);
    draw();
    if (!state.isLoaded) return;
    arrivedAt = state;
    revealWaiting(state.wantedRequest);
  });
  const title = sessions.entries?.find((entry) => entry.session_id === state.sessionId)?.title;
  document.title = `${title ?? 'Console'} · Countersign`;
}

const controller = new ConsoleController(JSON.parse(document.body.dataset.info ?? ''), renderConsole);
history.scrollRestoration = 'manual';
addEventListener('popstate', () => controller.show(currentPlace()));
document.body.replaceChildren();
renderConsole();
void controller.poll();
