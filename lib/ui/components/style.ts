import { MOST_INDENT } from './diff.js';

/** The page's policy allows no `style` attribute, so each indent of a diff's line has a class. */
const INDENTS = Array.from({ length: MOST_INDENT + 1 }, (_, n) => `.in${n} { --hang: ${n + 3}ch; }`).join(' ');

/**
 * Inline, because a link's route serves nothing but the page. The console adds its own rules to these.
 *
 * The `cover` animation keeps clicks off a page's buttons for its first 0.7 seconds, with no script. The second half
 * of a double click could otherwise land on the next page, and approve an edit or a call that nobody has read.
 */
export const STYLE = `
:root {
  --page: #f5f6f8; --card: #fff; --well: #f2f4f7; --line: #dde1e7; --edge: #7d8694; --ink: #171c26; --soft: #556070;
  --accent: #1f4fd1; --accent-bg: #e8eeff; --on-accent: #fff; --good: #11633a; --good-bg: #e3f5ea;
  --bad: #a81f1a; --bad-bg: #fdecea; --warn: #734a00; --warn-bg: #fff4d9;
  --mono: ui-monospace, SFMono-Regular, Menlo, Consolas, "DejaVu Sans Mono", monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f1218; --card: #191e27; --well: #232935; --line: #303847; --edge: #778294; --ink: #e9ecf2; --soft: #a7b0bf;
    --accent: #93b1ff; --accent-bg: #1e2b4d; --on-accent: #0c1530; --good: #7fdca6; --good-bg: #143323;
    --bad: #ffa39b; --bad-bg: #3f1c1b; --warn: #f3cd7a; --warn-bg: #372b10;
  }
}
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body {
  margin: 0; background: var(--page); color: var(--ink); overflow-wrap: anywhere; -webkit-text-size-adjust: 100%;
  font: 1rem/1.5 system-ui, -apple-system, "Segoe UI", Roboto, sans-serif;
}
.sheet { max-width: 42rem; margin: 0 auto; padding: 1rem 1rem 2rem; }
h1 { margin: 1rem 0 .5rem; font-size: 1.55rem; line-height: 1.2; letter-spacing: -.02em; }
h2 { margin: 0; font-size: 1.2rem; scroll-margin-top: 2rem; }
h3 { margin: 1rem 0 .35rem; color: var(--soft); font-size: .85rem; font-weight: 600; }
p { margin: .5rem 0; }
b { font-weight: 600; }
a { color: var(--accent); text-underline-offset: .15em; }
code, .code { font-family: var(--mono); font-size: .85rem; }
mark { padding: 0 .15em; border: 1px dashed; border-radius: 4px; background: var(--warn-bg); color: var(--warn);
  font: .75rem var(--mono); unicode-bidi: isolate; }
:focus-visible { outline: 3px solid var(--accent); outline-offset: 2px; }
h2:focus-visible { outline: none; }
footer { margin-top: 1.25rem; color: var(--soft); font-size: .8rem; }
footer p { margin: .15rem 0; }
footer code { font-size: .75rem; }

.brand { display: flex; gap: .5rem; align-items: center; margin: 0; font-size: 1rem; font-weight: 650; letter-spacing: -.01em; }
.brand::before { content: "✓" / ""; width: 1.5rem; border-radius: 7px; background: var(--accent); color: var(--on-accent);
  font-size: .9rem; line-height: 1.5rem; text-align: center; }
.card { margin: 1rem 0; padding: 1rem; border: 1px solid var(--line); border-radius: 14px; background: var(--card);
  box-shadow: 0 1px 2px #0000000d; }
.row { display: flex; flex-wrap: wrap; gap: .25rem .75rem; align-items: baseline; justify-content: space-between; }
.row > a, .row > button.plain { margin: -.6rem; padding: .6rem; font-size: .9rem; font-weight: 600; }
.row > h2.titled { flex-basis: 100%; }
.place-in-request { white-space: nowrap; }
.note, .type { color: var(--soft); font-size: .8rem; font-weight: 400; }
.note { margin: .35rem 0; }
.badge { padding: .15rem .6rem; border-radius: 1rem; font-size: .8rem; font-weight: 600; }
.callout { margin: .75rem 0; padding: .6rem .8rem; border-radius: 10px; font-size: .95rem; }
.callout p { margin: .15rem 0 0; }
.hint { white-space: pre-wrap; overflow: hidden; }
.open { background: var(--accent-bg); color: var(--accent); }
.good { background: var(--good-bg); color: var(--good); }
.bad { background: var(--bad-bg); color: var(--bad); }
.warn { background: var(--warn-bg); color: var(--warn); }
.quiet { background: var(--well); color: var(--soft); }

.facts { margin: .75rem 0; padding: .1rem .8rem; border: 1px solid var(--accent); border-radius: 10px; }
.facts h3 { margin-top: .6rem; color: var(--accent); }
.facts .values { border-bottom: 0; }
.facts :is(q, .scalar) + .type { display: none; }

.block { padding: .6rem .8rem; border-radius: 10px; background: var(--well); white-space: break-spaces; overflow: hidden;
  unicode-bidi: isolate; tab-size: 4; }
.block.long { max-height: max(20rem, 75vh); overflow-y: auto; border: 1px solid var(--edge); }
.block.prompt { border: 1px solid var(--line); border-top-left-radius: 3px; background: var(--card); }
.block.said { padding: .1rem .8rem; border-left: 3px solid var(--edge); border-radius: 0; background: none; }
.block.code { overflow-wrap: anywhere; }
.word { display: inline-block; max-width: 100%; }
summary { padding: .2rem 0; color: var(--accent); font-size: .9rem; cursor: pointer; }
.diff { padding: .4rem 0; }
.diff > div { padding: 0 .8rem; }
.diff > .hang { padding-left: calc(.8rem + var(--hang)); text-indent: calc(-1 * var(--hang)); }
${INDENTS}
.added { background: var(--good-bg); color: var(--good); }
.removed { background: var(--bad-bg); color: var(--bad); }
.place { color: var(--soft); }

.values { display: block; border-bottom: 1px solid var(--line); }
.values tbody { display: block; }
.values tr { display: grid; grid-template-columns: minmax(0, 1fr) minmax(0, 2fr); gap: .15rem .75rem; padding: .5rem 0;
  border-top: 1px solid var(--line); }
.values tr.wide { grid-template-columns: minmax(0, 1fr); }
.values th, .values td { padding: 0; overflow: hidden; text-align: left; }
.values td:has(.long) { overflow: visible; }
.values th, dt { color: var(--soft); font-weight: 500; unicode-bidi: isolate; }
q { padding: .1rem .15rem; border-radius: 4px; background: var(--well); font-weight: 600; white-space: break-spaces;
  unicode-bidi: isolate; }
q::before, q::after { color: var(--soft); font-weight: 400; }
.wide q { font-weight: 400; }
.scalar { font-variant-numeric: tabular-nums; }
.side { display: inline-block; width: 2.4rem; color: var(--soft); font-size: .85rem; }
.nested { margin: .15rem 0; }
ol.nested { padding-left: 2rem; }
ol.nested > li::marker { color: var(--soft); font-size: .8rem; }
dl.nested { padding-left: .7rem; border-left: 2px solid var(--line); }
dt, dd { display: inline; margin: 0 .3rem 0 0; }

.votes { margin: 0; padding: 0; list-style: none; font-size: .95rem; }
.votes li { margin: .35rem 0; padding-left: .7rem; border-left: 3px solid var(--good); }
.votes li.no { border-color: var(--bad); }
.votes li.void { border-color: var(--edge); color: var(--soft); }
.votes .type { display: block; }
.votes .block { margin-top: .25rem; }
.turns, .uploads { margin: 0; padding: 0; list-style: none; }
.turns li { margin: .75rem 0; }
.turns .type { display: block; margin-bottom: .15rem; }
.uploads li { padding: .6rem 0; border-top: 1px solid var(--line); }
.terms { margin: .75rem 0; color: var(--soft); font-size: .85rem; }
.terms span { display: block; }
.terms b { color: var(--ink); }

label { display: block; margin: .75rem 0 .25rem; font-size: .9rem; font-weight: 600; }
input, select, textarea, textarea.code { display: block; width: 100%; padding: .55rem .7rem; border: 1px solid var(--edge);
  border-radius: 10px; background: var(--card); color: inherit; font-size: 1rem; line-height: 1.4; }
input, select, textarea:not(.code) { font-family: inherit; }
textarea { resize: vertical; }
.field .note, .error { margin: -.1rem 0 .3rem; }
.error { color: var(--bad); font-size: .9rem; font-weight: 600; }
.field [aria-invalid] { border: 2px solid var(--bad); }
.field :is(input, select, textarea) { scroll-margin: 8rem; }
button { min-height: 3rem; padding: .5rem 1rem; border: 1px solid var(--edge); border-radius: 10px; background: var(--card);
  color: inherit; font: inherit; font-weight: 600; cursor: pointer; }
button:hover { filter: brightness(.95); }
button:disabled, button[aria-disabled="true"] { opacity: .6; cursor: default; }
a.button { display: block; margin-top: .75rem; padding: .75rem 1rem; border-radius: 10px; font-weight: 600; text-align: center;
  text-decoration: none; }
button.primary, a.primary { border-color: var(--accent); background: var(--accent); color: var(--on-accent); }
button.minor { font-size: .875rem; font-weight: 500; }
button.plain { min-height: 0; padding: .6rem 0; border: 0; background: none; color: var(--accent); font-weight: 400;
  text-decoration: underline; text-underline-offset: .15em; }
button.danger { border-color: var(--bad); color: var(--bad); }
.buttons { display: flex; gap: .75rem; margin-top: .75rem; }
.buttons button { flex: 1; }
.sheet .buttons { position: relative; }
.sheet .buttons::after { content: ""; position: absolute; inset: 0; visibility: hidden; animation: cover .7s; }
@keyframes cover { from, to { visibility: visible; } }
.links { display: flex; flex-wrap: wrap; gap: 0 1rem; justify-content: space-between; margin: .25rem 0 0; font-size: .9rem; }
.links a { padding: .6rem 0; }
@media (min-width: 40rem) {
  .sheet { padding-top: 2.5rem; }
  .card { padding: 1.25rem 1.5rem; }
}
`;
