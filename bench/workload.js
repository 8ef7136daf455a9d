// The daily-counters workload: a reduce output for each day, keys to probe, and the right answers.
import { appendFileSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { seededRandom, skewedCount, writeLines } from './support.js';

export const WORKLOAD_OPTIONS = {
  rows: { type: 'string', default: '1000000' },
  days: { type: 'string', default: '8' },
  seed: { type: 'string', default: '1' },
  keys: { type: 'string', default: 'pages' },
  columns: { type: 'string', default: '8' },
};

const SITES = ['de', 'en', 'en', 'en', 'es', 'fr', 'ja', 'ru'];
const QUALIFIERS = ['app', 'bot', 'desktop', 'mobile', 'search', 'social', 'tablet', 'total'];
const PROBES = 200_000;

function sortedKeys(kind, count, random) {
  const pick = (list) => list[Math.floor(random() * list.length)];
  const times = (length, make) => Array.from({ length }, make);
  const words = times(20_000, () => times(2 + Math.floor(random() * 3), () => pick('bcdfghklmnprstv') + pick('aeiou')).join(''));
  const makeKey = {
    pages: () => `${pick(SITES)}.example.org/${times(1 + Math.floor(random() * 3), () => pick(words)).join('_')}`,
    hashes: () => times(32, () => pick('0123456789abcdef')).join(''),
  }[kind];
  const keys = new Set();
  while (keys.size < count) keys.add(makeKey());
  return [...keys].sort();
}

/** Each day has half of the rows, and half of each one's columns. Returns the folder, which is kept for the next run. */
export function workloadFolder({ rows: rowCount = 1e6, days = 8, seed = 1, keys = 'pages', columns = 8 }) {
  const folder = join(tmpdir(), 'sumstone-workloads', [rowCount, days, seed, keys, columns].join('-'));
  if (existsSync(join(folder, 'expected.json'))) return folder;
  mkdirSync(folder, { recursive: true });
  const random = seededRandom(Number(seed));
  const rows = sortedKeys(keys, Number(rowCount), random);
  const qualifiers = QUALIFIERS.slice(-columns);
  const totals = new Float64Array(rows.length * qualifiers.length);
  const keyOf = (cell) => `${rows[Math.floor(cell / qualifiers.length)]}\t${qualifiers[cell % qualifiers.length]}`;
  for (let day = 0; day < days; day++) {
    let hasRow = false;
    writeLines(join(folder, `day-${String(day).padStart(3, '0')}.tsv`), totals.length, (cell) => {
      if (cell % qualifiers.length === 0) hasRow = random() >= 0.5;
      if (!hasRow || random() < 0.5) return undefined;
      const delta = skewedCount(random);
      totals[cell] += delta;
      return `${keyOf(cell)}\t${delta}`;
    });
  }
  const probes = Array.from({ length: PROBES }, () => Math.floor(random() * totals.length));
  writeFileSync(join(folder, 'probes.txt'), probes.map((cell) => `${keyOf(cell)}\n`).join(''));
  const expected = {
    counters: totals.reduce((count, total) => count + Math.sign(total), 0),
    sum: totals.reduce((sum, total) => sum + total, 0),
    probeSum: probes.reduce((sum, cell) => sum + totals[cell], 0),
  };
  appendFileSync(join(folder, 'expected.json'), JSON.stringify(expected));
  return folder;
}
