import { STYLE } from '../components/style.js';

/**
 * The approval page's style, and the inbox's rules. What only the script can work keeps its room while it is not shown,
 * so that showing it moves nothing. The `hold` animation keeps clicks off buttons that have only just appeared.
 */
export const INBOX_STYLE = `${STYLE}
:root { --c-unasked: #7d8694; --c-approved: #1d8a53; --c-denied: #cf3d36; --c-expired: #b57a00; --c-open: #5b84ee;
  scroll-padding: 1rem 0 13rem; }
@media (prefers-color-scheme: dark) {
  :root { --c-approved: #54c188; --c-denied: #f0776f; --c-expired: #e2b14d; --c-open: #7d9ff5; }
}
.inbox main { max-width: 76rem; margin: 0 auto; padding: .25rem 1rem 2rem; }
.inbox main.sheet { max-width: 46rem; }
.inbox main:focus-visible { outline: none; }
.inbox h1 { margin: 1.1rem 0 .15rem; }
.lead { max-width: 50rem; margin: 0 0 .75rem; color: var(--soft); font-size: .95rem; }
.meta { margin: .1rem 0 0; color: var(--soft); font-size: .85rem; font-weight: 400; }
.meta b { color: var(--ink); font-weight: 500; }
.meta code, .meta.code { font-size: .78rem; }
#summary { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.soft { color: var(--soft); }
.unseen, .skip:not(:focus) { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); }
.skip:focus { position: absolute; z-index: 3; padding: .6rem; background: var(--card); }
.scripted { visibility: hidden; }
.has-script .scripted { visibility: visible; }
kbd { padding: 0 .3em; border: 1px solid var(--edge); border-radius: 4px; font-family: var(--mono); }
.inbox summary { width: fit-content; padding: .4rem 0; color: var(--accent); font-size: .85rem; font-weight: 600; cursor: pointer; }
.inbox .badge { display: inline-block; }
.chips a.button, .row > a.button { margin: 0; padding: .35rem .9rem; border: 1px solid var(--edge); border-radius: 10px;
  background: var(--card); color: inherit; font-size: .9rem; font-weight: 600; text-decoration: none; }
input[type=checkbox] { width: 1.25rem; height: 1.25rem; margin: 0; padding: 0; accent-color: var(--accent); }

.top { display: flex; flex-wrap: wrap; gap: 0 1rem; align-items: center; padding: .35rem max(1rem, 50% - 37rem) 0;
  border-bottom: 1px solid var(--line); background: var(--card); }
.top nav { display: flex; order: 1; gap: 0 1.25rem; width: 100%; padding-right: 1.75rem; }
.top nav a { position: relative; padding: .6rem 0; border-bottom: 2px solid transparent; color: var(--soft); font-size: .925rem;
  font-weight: 600; text-decoration: none; white-space: nowrap; }
.top nav a:hover { color: var(--ink); }
.top nav a[aria-current] { border-color: var(--accent); color: var(--ink); }
.pill { position: absolute; left: calc(100% + .3rem); padding: .1rem .45rem; border-radius: 1rem; font-size: .78rem; white-space: nowrap; }
.pill:empty { display: none; }
.account { display: flex; flex: 1; gap: .5rem; align-items: center; justify-content: end; min-width: 0; color: var(--soft); font-size: .85rem; }
.account bdi { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.account button, #bulk [type=reset], #tidy { flex: none; min-height: 2.25rem; padding: 0 .25rem; border: 0; background: none;
  color: var(--accent); font-size: .85rem; }

.filters { display: flex; flex-wrap: wrap; gap: .5rem; align-items: end; }
.filters > div { flex: 1 1 8rem; min-width: 0; }
.filters > .wide { flex-basis: min(20rem, 60%); }
.filters label { margin: 0 0 .15rem; color: var(--soft); font-size: .8rem; }
.filters :is(input, select, button) { height: 2.6rem; min-height: 0; padding-block: 0; }
.chips { display: flex; flex-wrap: wrap; gap: .4rem; margin: .75rem 0; }
.chips a:not(.button) { padding: .3rem .55rem; border: 1px solid var(--line); border-radius: 1rem; background: var(--card);
  color: var(--ink); font-size: .8rem; text-decoration: none; }
.chips a[aria-current]:not(.button) { border-color: var(--accent); background: var(--accent-bg); color: var(--accent); font-weight: 600; }
.tools { display: flex; gap: .5rem; align-items: center; height: 2.25rem; margin: .5rem 0 -.4rem; white-space: nowrap; }
#all { display: flex; flex: 1; gap: .75rem; align-items: center; margin: 0; padding-left: calc(1rem + 1px); font-size: .85rem; font-weight: 500; }
#tidy:not(.due-now), #waiting:not(:has(.pick input)) #all { visibility: hidden; }
.tools .type, .keys { display: none; }
.empty { margin: 1rem 0; padding: 3.5rem 1rem; border: 1px dashed var(--edge); border-radius: 14px; text-align: center; }
.empty p { color: var(--soft); }
.pager { display: grid; grid-template-columns: 1fr auto 1fr; align-items: center; color: var(--soft); font-size: .9rem; }
.pager :last-child { text-align: right; }
.pager a { display: inline-block; padding: .7rem 0; font-weight: 600; }

.inbox .item { display: grid; grid-template-columns: minmax(0, 1fr); gap: .25rem 1.75rem; align-content: start; margin: .75rem 0; padding: 1rem 1rem .5rem; }
.item:has(.pick :checked) { border-color: var(--accent); box-shadow: 0 0 0 1px var(--accent); }
.item h2 { font-size: 1.075rem; line-height: 1.35; }
.item h3 { margin: .6rem 0 .25rem; font-size: .8rem; }
.head { display: flex; flex-wrap: wrap; grid-column: 1 / -1; gap: .35rem 0; }
.head > div { flex: 1 1 60%; min-width: 0; }
.pick { flex: none; width: 2.75rem; height: 2.75rem; margin: -.7rem 0 0 -.75rem; padding: .75rem; cursor: pointer; }
.due { width: 100%; margin: 0; color: var(--soft); font-size: .8rem; }
.due .badge { margin-right: .35rem; white-space: nowrap; }
[aria-busy] button { opacity: .6; cursor: progress; }
.content { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(17rem, 100%), 1fr)); gap: 0 1.5rem; align-items: start; }
.evidence:empty { display: none; }
.item .body { font-size: .9rem; }
.item .values tr { grid-template-columns: minmax(0, 7fr) minmax(0, 13fr); padding: .25rem 0; }
.item .values tr.wide { grid-template-columns: minmax(0, 1fr); }
.item .facts, .item .callout { margin: .5rem 0 0; font-size: .9rem; }
.item .votes, .item .values + .block { margin-top: .6rem; font-size: .85rem; }
.item .facts .values tr:not(.wide) { grid-template-columns: minmax(0, 2fr) minmax(0, 3fr); }
.item .facts h3 { margin-top: .4rem; }
.act label, #bulk label { margin: .6rem 0 .25rem; color: var(--soft); font-size: .8rem; }
.act .buttons { gap: .5rem; margin-top: .5rem; }
.act button, #bulk .buttons button { min-height: 2.75rem; padding-inline: .5rem; font-size: .95rem; }
.act .links { margin: 0; font-size: .85rem; }
.act .buttons, #bulk .buttons { position: relative; }
:is(.act, #bulk) .buttons::after { content: ""; position: absolute; inset: 0; visibility: hidden; animation: hold .7s; }
@keyframes hold { from, to { visibility: visible; } }
.item.closed { overflow: hidden auto; background: none; box-shadow: none; }
.item.closed :is(.due, .pick, .links a + a) { visibility: hidden; }
.receipt { margin: .5rem 0; padding: .6rem .8rem; border-radius: 10px; font-size: .9rem; font-weight: 500; }
#receipts { padding-block: 1rem .5rem; }
#receipts h2 { font-size: 1rem; }
#receipts ul { margin: .5rem 0 0; padding: 0; list-style: none; }
#receipts li { display: flex; flex-wrap: wrap; gap: 0 1rem; align-items: baseline; justify-content: space-between; }
#receipts .receipt { margin: .15rem 0 .4rem; padding: .2rem .6rem; }
#bulk { position: fixed; z-index: 1; inset: auto 0 0; display: none; flex-wrap: wrap; gap: .5rem 1.5rem; align-items: end;
  padding: .25rem max(1rem, 50% - 37rem) .75rem; border-top: 1px solid var(--edge); background: var(--card); box-shadow: 0 -4px 16px #0002; }
#waiting:has(.pick :checked) #bulk { display: flex; }
#waiting { padding-bottom: 10rem; }
#bulk p { margin: 0; white-space: nowrap; }
#bulk .reason { flex: 3 1 18rem; }
#bulk label { margin-top: 0; }
#bulk .buttons { flex: 1 1 20rem; margin: 0; }
#toast:not(:empty) { position: fixed; z-index: 2; inset: .75rem 1rem auto; max-width: 36rem; margin: auto; padding: .7rem 1rem;
  border: 1px solid; border-radius: 10px; background: var(--bad-bg); color: var(--bad); font-weight: 600; pointer-events: none; }

.list { width: 100%; margin: 1rem 0 .25rem; border: 1px solid var(--line); border-radius: 14px; border-spacing: 0;
  background: var(--card); font-size: .9rem; }
.list :is(th, td) { padding: .65rem 1rem; text-align: left; vertical-align: top; }
.list thead th { color: var(--soft); font-size: .8rem; font-weight: 600; }
.list tbody th { font-weight: 600; }
.list tbody a { text-decoration: none; }
.list tbody a:hover { text-decoration: underline; }
.timeline { margin: 1rem 0 0; padding: 0; list-style: none; font-size: .9rem; }
.timeline > li { position: relative; margin-left: .35rem; padding: 0 0 1.1rem 1.25rem; border-left: 2px solid var(--line); }
.timeline > li:last-child { padding-bottom: 0; border-color: transparent; }
.timeline > li::before { content: ""; position: absolute; top: 0; left: -7px; width: 12px; height: 12px; border-radius: 50%; background: var(--accent); }
.timeline .values + .meta { margin-top: .5rem; }
.timeline h3 { margin-top: .5rem; }
.step { margin: 0; font-size: 1rem; line-height: 1.3; translate: 0 -.3rem; }
.step::first-letter { text-transform: uppercase; }
.step:has(b)::first-letter { text-transform: none; }
#kept { margin-bottom: .5rem; }

.figures { display: grid; grid-template-columns: repeat(auto-fit, minmax(9.5rem, 1fr)); gap: .75rem; margin: 1rem 0 .75rem; }
.figures .card, .charts .card { margin: 0; padding: .9rem 1rem; }
.figures dt { display: block; font-size: .8rem; }
.figures dd { font-size: 1.6rem; font-weight: 650; letter-spacing: -.02em; }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(28rem, 100%), 1fr)); gap: .75rem; }
.chart h2 { font-size: 1.05rem; }
.plot { display: block; width: calc(100% - 3.75rem); margin: .5rem 0 .25rem auto; overflow: visible; }
.plot text { fill: var(--soft); font-size: .72rem; }
.plot rect { fill: var(--tone); stroke: var(--card); stroke-width: .5; }
.plot .rule { stroke: var(--line); }
.plot .limit { stroke: var(--bad); stroke-dasharray: 5 4; }
.is-unasked { --tone: var(--c-unasked); } .is-approved { --tone: var(--c-approved); } .is-denied { --tone: var(--c-denied); }
.is-expired { --tone: var(--c-expired); } .is-open, .is-plain { --tone: var(--c-open); }
.legend { display: flex; flex-wrap: wrap; gap: 0 .9rem; margin: .25rem 0; padding: 0; list-style: none; font-size: .8rem; }
.legend li::before { content: ""; display: inline-block; width: .65rem; height: .65rem; margin-right: .3rem; border-radius: 2px; background: var(--tone); }
.chart details { overflow-x: auto; }
.numbers { width: 100%; overflow-wrap: normal; border-spacing: 0; font-size: .75rem; font-variant-numeric: tabular-nums; }
.numbers :is(th, td) { padding: .2rem .15rem; border-top: 1px solid var(--line); font-weight: 400; text-align: right; }
.numbers th:first-child { text-align: left; }
.numbers tbody th { white-space: nowrap; }
.numbers thead th { color: var(--soft); font-size: .7rem; }

@media (max-width: 51.99rem) {
  .top nav:has(> :nth-child(5)) { gap: 0 2.5vw; }
  .top nav:has(> :nth-child(5)) a { font-size: min(.925rem, 3.3vw); }
  .filters .wide ~ div { order: 1; }
  .list thead { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); }
  .list tbody tr { display: grid; gap: .2rem; padding: .75rem 1rem; }
  .list tbody tr + tr { border-top: 1px solid var(--line); }
  .list tbody :is(th, td) { padding: 0; }
  .list [data-label]::before { content: attr(data-label); display: inline-block; width: 5.75rem; color: var(--soft); }
}
@media (min-width: 52rem) {
  .top { gap: 0 2.25rem; padding-top: 0; }
  .top nav { order: 0; gap: 0 1.5rem; width: auto; }
  .filters > .wide { flex-grow: 3; }
  .top nav a { padding: 1rem 0 .9rem; }
  .inbox h1 { margin-top: 1.6rem; }
  .tools .type, .keys { display: block; }
  #waiting { padding-bottom: 4rem; }
  #bulk p { padding-bottom: .25rem; }
  #bulk { padding-top: .6rem; }
  .inbox .item { grid-template-columns: minmax(0, 1fr) 18rem; }
  .item[data-call] .body { padding-left: 2rem; }
  .due { width: auto; white-space: nowrap; }
  .list tbody :is(th, td) { border-top: 1px solid var(--line); }
  .history tbody th { width: 38%; }
  .history td { width: 31%; }
  .log { table-layout: fixed; }
  .log thead th { width: 18%; }
  .log thead th:first-child { width: 31%; }
  .log thead th:last-child { width: 15%; }
  .log :is(th, td) { padding-right: 0; }
}
`;
