import type { Shown } from './world.js';

/* Reads the approval page as its reader does, so that the judge compares an effect with what was on the screen. */

/** The rows of a table of values. Where a row has a Was and a Now, the last value is the one that holds. */
function valuesIn(table: string): Record<string, any> {
  const rows = [...table.matchAll(/<th scope="row">(.*?)<\/th>(.*?)<\/tr>/gs)].flatMap(([, label, cell]) => {
    // A value that has gone is shown as not set.
    const now = cell!.split('>Now<').at(-1)!;
    const [, scalar, text] = /<b class="scalar">(.*?)<\/b>|<q>(.*?)<\/q>/s.exec(now) ?? [];
    if (scalar === undefined && text === undefined) return [];
    return [[label!, text ?? JSON.parse(scalar!.replaceAll(',', ''))]];
  });
  return Object.fromEntries(rows);
}

function tableAfter(card: string, marker: string): string | undefined {
  return card.split(marker)[1]?.split('</table>')[0];
}

/** What the review of an edit shows, and the `reviewed` field of its form. `undefined` if the page has no review. */
export function readReview(page: string): { shown: Shown; reviewed: string } | undefined {
  const card = page.split('<article').find((each) => each.includes('name="reviewed"'));
  if (!card) return undefined;
  const args = tableAfter(card, 'Arguments that would run');
  const reviewed = /name="reviewed" value="(\w+)"/.exec(card)?.[1];
  if (!args || !reviewed) throw new Error(`The review has changed its form; update test/simulation/page.ts:\n${card}`);
  const facts = tableAfter(card, 'aria-label="Facts"');
  const warning = /<b>Warning\.<\/b>(.*?)<\/p>/s.exec(card)?.[1];
  return {
    shown: { args: valuesIn(args), facts: facts === undefined ? undefined : valuesIn(facts), warning },
    reviewed,
  };
}
