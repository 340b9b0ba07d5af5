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
#switch input { max-width: 13rem; padding: .3rem .6rem; }
.columns { display: grid; grid-template-columns: minmax(0, 1fr); gap: 0 1.75rem; max-width: 88rem; margin: 0 auto; padding: 0 1rem; }
main > section { margin-top: 1.1rem; }
#sessions-title, #inbox-title, #session-title, .panel h2 { font-size: 1rem; }
.row > a { font-size: .85rem; }
aside { display: grid; grid-template-columns: minmax(0, 1fr); gap: .75rem; padding: 1rem 0; }
aside .panel { display: flex; flex-direction: column; margin: 0; padding: .7rem 0 .5rem; }
.panel > .row { padding: 0 1rem; }
.panel > section { max-height: 20rem; padding: 0 1rem .3rem; overflow-y: auto; outline-offset: -3px; }
aside .values tr { grid-template-columns: minmax(0, 1fr); }
aside .values { margin-top: .4rem; border: 0; }
.call { margin: .6rem 0; }

#sessions { display: grid; grid-template-columns: auto minmax(0, 1fr) auto; gap: .5rem; align-items: center; padding-top: 1rem; }
#sessions select { padding: .35rem .5rem; font-size: .85rem; }
#sessions ul, #sessions .note { grid-column: 1 / -1; margin: 0; }
#sessions ul { display: flex; gap: .4rem; padding: 0 0 .25rem; overflow: auto; list-style: none; }
#sessions li { flex: none; width: 13.5rem; }
#sessions li button { width: 100%; height: 100%; }
#sessions a { display: block; padding: .45rem .65rem; border: 1px solid var(--line); border-radius: 10px; background: var(--card);
  color: inherit; font-size: .875rem; text-decoration: none; outline-offset: -3px; }
#sessions a:hover { border-color: var(--edge); }
#sessions a[aria-current] { border-color: var(--accent); box-shadow: inset 3px 0 var(--accent); }
#sessions .title { display: block; margin-bottom: .15rem; overflow: hidden; font-weight: 600; text-overflow: ellipsis;
  white-space: nowrap; }
#sessions .row { column-gap: .25rem; }
#sessions .type { font-size: .75rem; }

.mine, .theirs { width: fit-content; max-width: 88%; margin: .7rem 0; }
.mine { margin-left: auto; }
.mine .type { display: block; text-align: right; }
.mine .block { background: var(--accent-bg); }
.theirs .block { border: 1px solid var(--line); background: var(--card); }
.step { margin: 0 0 0 .3rem; padding: .3rem 0 .3rem .8rem; border-left: 2px solid var(--line); color: var(--soft); font-size: .85rem; }
.step summary { color: inherit; font-size: inherit; }
.step b { color: var(--ink); }
:is(.step, .mail, #sessions) .badge { padding: .05rem .5rem; font-size: .75rem; }
summary { padding: .15rem 0; cursor: pointer; }
details .block { margin: .35rem 0; color: var(--ink); }
.next { display: flex; flex-wrap: wrap; gap: .5rem; margin: .75rem 0 0; }
.welcome { margin: .75rem 0; padding: 1.25rem; border: 1px dashed var(--edge); border-radius: 14px; color: var(--soft); }
.welcome ol { margin: .25rem 0 0; padding-left: 1.25rem; }

.dock { position: sticky; bottom: 0; padding: .6rem 0 1rem; background: var(--page); }
#composer { display: flex; flex-wrap: wrap; gap: .5rem; align-items: end; justify-content: end; }
#prompt { flex: 1 1 16rem; width: auto; max-height: 12rem; field-sizing: content; resize: none; }
.person { display: flex; flex-wrap: wrap; gap: 0 .5rem; align-items: center; justify-content: space-between; width: 100%; margin-top: .4rem;
  text-align: left; }
button.person { border-color: var(--line); }
button.person[aria-pressed="true"] { border-color: var(--accent); background: var(--accent-bg); }
.mail, .file { margin-top: .5rem; padding-top: .5rem; border-top: 1px solid var(--line); font-size: .85rem; }
.file { flex-wrap: nowrap; align-items: center; }
.file button { flex: none; }
.file .type { display: block; }
.mail p { margin: 0; }
.mail a { display: inline-block; padding: .2rem 0; }
.mail summary, .versions summary { font-size: .85rem; }
.mail.past :is(b, a, summary) { color: var(--soft); font-weight: 400; }
.versions .file { margin-left: 1rem; }
@media (max-width: 30rem) {
  #composer button { flex: auto; padding: .4rem .5rem; font-size: .85rem; }
}
@media (min-width: 56rem) {
  .columns { grid-template-columns: minmax(0, 1fr) 18.5rem; grid-template-rows: auto 1fr; }
  main { grid-column: 1; }
  aside { position: sticky; top: 0; grid-area: 1 / 2 / 3; align-self: start; height: calc(100vh - 4rem);
    grid-auto-rows: minmax(4.5rem, max-content); align-content: start; overflow-y: auto; }
  .panel > section { max-height: none; }
}
@media (min-width: 72rem) {
  .columns { grid-template-columns: 14.5rem minmax(0, 1fr) 18.5rem; grid-template-rows: none; }
  main, aside { grid-area: auto; }
  #sessions { position: sticky; top: 0; grid-template: auto auto minmax(0, 1fr) / minmax(0, 1fr) auto; align-self: start;
    height: calc(100vh - 4rem); }
  #sessions select { grid-area: 2 / 1 / 3 / 3; }
  #sessions ul { flex-direction: column; align-self: stretch; }
  #sessions .note { align-self: start; }
  #sessions li { width: auto; }
}
`;
