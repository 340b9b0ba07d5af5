import { STYLE } from '../components/style.js';

export const CONSOLE_STYLE = `${STYLE}
html { scroll-padding-bottom: 8rem; }
body { font-size: .95rem; }
button { min-height: 2.6rem; white-space: nowrap; }
button[aria-disabled="true"] { pointer-events: none; }
.buttons button { white-space: normal; }
button.small, #switch button { min-height: 2.1rem; padding: .2rem .75rem; font-size: .85rem; white-space: normal; }
.bar { display: flex; flex-wrap: wrap; gap: .5rem 1.25rem; align-items: center; padding: .65rem 1rem;
  border-bottom: 1px solid var(--line); background: var(--card); }
.subject { display: flex; flex: auto; flex-wrap: wrap; gap: .25rem .6rem; align-items: center; font-size: .9rem; }
#switch { display: flex; gap: .5rem; align-items: center; }
#switch label, #switch button { flex: none; margin: 0; }
#switch input { padding: .3rem .6rem; }
.columns { display: grid; grid-template-columns: minmax(0, 1fr); gap: 0 2rem; max-width: 72rem; margin: 0 auto; padding: 0 1rem; }
main > section { margin-top: 1.1rem; }
section > h2, #session-title { font-size: 1rem; }
aside .card { padding: .8rem 1rem; }
aside .values tr { grid-template-columns: minmax(0, 1fr); }
aside .values { margin-top: .4rem; border: 0; }
.call { margin: .6rem 0; }

.mine, .theirs { width: fit-content; max-width: 88%; margin: .7rem 0; }
.mine { margin-left: auto; }
.mine .type { display: block; text-align: right; }
.mine .block { background: var(--accent-bg); }
.theirs .block { border: 1px solid var(--line); background: var(--card); }
.step { margin: 0 0 0 .3rem; padding: .3rem 0 .3rem .8rem; border-left: 2px solid var(--line); color: var(--soft); font-size: .85rem; }
.step b { color: var(--ink); }
.step .badge { padding: .05rem .5rem; font-size: .75rem; }
summary { padding: .15rem 0; cursor: pointer; }
details .block { margin: .35rem 0; color: var(--ink); }
.next { display: flex; flex-wrap: wrap; gap: .5rem; margin: .75rem 0 0; }
.welcome { margin: .75rem 0; padding: 1.25rem; border: 1px dashed var(--edge); border-radius: 14px; color: var(--soft); }
.welcome ol { margin: .25rem 0 0; padding-left: 1.25rem; }

.dock { position: sticky; bottom: 0; padding: .6rem 0 1rem; background: var(--page); }
#composer { display: flex; flex-wrap: wrap; gap: .5rem; align-items: end; justify-content: end; }
#prompt { flex: 1 1 16rem; width: auto; max-height: 12rem; field-sizing: content; resize: none; }
.person { display: flex; gap: .5rem; align-items: center; justify-content: space-between; width: 100%; margin-top: .4rem;
  text-align: left; }
button.person { border-color: var(--line); }
button.person[aria-pressed="true"] { border-color: var(--accent); background: var(--accent-bg); }
.mail, .file { margin-top: .5rem; padding-top: .5rem; border-top: 1px solid var(--line); font-size: .85rem; }
.file { flex-wrap: nowrap; align-items: center; }
.file button { flex: none; }
.file .type { display: block; }
.mail p { margin: 0; }
.mail a { display: inline-block; padding: .2rem 0; }
@media (min-width: 56rem) {
  .columns { grid-template-columns: minmax(0, 1fr) 20rem; }
  aside { position: sticky; top: 0; align-self: start; max-height: 100vh; overflow-y: auto; }
}
`;
