// Draws the ratios of bench/compare.js as an SVG.
const BAR_HEIGHT = 20;
const LEFT = 230;
const PLOT_WIDTH = 440;

/** `bars` are [label, ratio]. The labels are the benchmark's own, and need no escaping. */
export function ratioChart(title, bars) {
  const most = Math.ceil(Math.max(2, ...bars.map(([, ratio]) => ratio)));
  const x = (ratio) => (LEFT + (ratio / most) * PLOT_WIDTH).toFixed(1);
  const y = (index) => 44 + index * (BAR_HEIGHT + 8);
  const bottom = y(bars.length);
  const rows = bars.map(([label, ratio], index) => [
    `<text x="${LEFT - 8}" y="${y(index) + 15}" text-anchor="end">${label}</text>`,
    `<rect x="${LEFT}" y="${y(index)}" width="${(x(ratio) - LEFT).toFixed(1)}" height="${BAR_HEIGHT}" fill="${ratio >= 1 ? '#2a7f62' : '#b5482a'}"/>`,
    `<text x="${Number(x(ratio)) + 6}" y="${y(index) + 15}">${ratio.toFixed(1)}x</text>`,
  ].join(''));
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${LEFT + PLOT_WIDTH + 60}" height="${bottom + 28}" font-family="sans-serif" font-size="13" fill="#222">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    `<text x="12" y="24" font-size="15" font-weight="bold">${title}</text>`,
    ...rows,
    `<line x1="${x(1)}" x2="${x(1)}" y1="38" y2="${bottom}" stroke="#222" stroke-dasharray="4 3"/>`,
    `<text x="${x(1)}" y="${bottom + 16}" text-anchor="middle">RocksDB</text>`,
    '</svg>\n',
  ].join('\n');
}
