import { duration, size } from './numbers.mjs';
import { CONTESTANTS } from './processes.mjs';

const WIDTH = 720;
const MARGIN = 20;
const BARS_AT = 210;
const LONGEST_BAR = 420;
const ROW = 24;
const PANEL = ROW * (Object.keys(CONTESTANTS).length + 1.75);

function panel({ title, results, field, unit }, index) {
  const top = MARGIN + index * PANEL;
  const largest = Math.max(...Object.values(results).map((result) => result[field]));
  const rows = Object.entries(results).map(([name, { [field]: value }], row) => {
    const y = top + ROW * (row + 1);
    const length = Math.max(1, Math.round((value / largest) * LONGEST_BAR));
    const { label, durability } = CONTESTANTS[name];
    return [
      `<text x="${BARS_AT - 10}" y="${y + 13}" text-anchor="end">${label}</text>`,
      `<rect x="${BARS_AT}" y="${y}" width="${length}" height="17" fill="${durability ? '#0b6bcb' : '#9aa4af'}"/>`,
      `<text x="${BARS_AT + length + 6}" y="${y + 13}">${unit(value)}</text>`,
    ].join('');
  });
  return [`<text x="${MARGIN}" y="${top + 12}" font-size="14" font-weight="600">${title}</text>`, ...rows].join('\n');
}

/** Bars on linear scales, one scale for each panel. It has its own background, for dark pages. */
export function chart(cycle, steps) {
  const panels = [
    { title: 'One approval cycle, median time', results: cycle, field: 'ms', unit: duration },
    { title: '500 tool steps, time', results: steps.contestants, field: 'ms', unit: duration },
    { title: '500 tool steps, bytes stored', results: steps.contestants, field: 'bytes', unit: size },
  ];
  const height = MARGIN + panels.length * PANEL;
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img" font-family="system-ui, sans-serif" font-size="13" fill="#1f2328">
<title>Countersign beside the OpenAI Agents SDK and LangGraph. Shorter is better.</title>
<rect width="100%" height="100%" rx="6" fill="#fff"/>
<text x="${WIDTH - MARGIN}" y="${MARGIN + 12}" text-anchor="end" fill="#59636e">Shorter is better</text>
${panels.map(panel).join('\n')}
</svg>
`;
}
