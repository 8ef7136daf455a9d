// What each operation costs by the number of files that a family has, when compaction is held back.
//
//   node bench/files.js [--rows 200000]
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import Benchmark from 'benchmark';
import { open } from 'sumstone';
import { inScratch, pageKey, rounded, secondsOf, seededRandom, skewedCount, writeLines } from './support.js';

const ROWS = Number(parseArgs({ options: { rows: { type: 'string', default: '200000' } } }).values.rows);
const COLUMNS = ['bytes', 'clicks', 'errors', 'views'];
const random = seededRandom(1);
const keys = Array.from({ length: 1 << 16 }, () => pageKey(Math.floor(random() * ROWS)));

function microsecondsOf(operation) {
  let index = 0;
  const benchmark = new Benchmark(() => operation(keys[index++ & 0xffff]), { maxTime: 0.3 }).run();
  assert.ifError(benchmark.error);
  return rounded(1e6 / benchmark.hz);
}

async function measure(folder, fileCount) {
  const store = await open(join(folder, 'store'), { autoCompact: false });
  const table = store.table('t');
  let [loadSeconds, total] = [0, 0];
  for (let day = 0; day < fileCount; day++) {
    const path = writeLines(join(folder, 'day.tsv'), ROWS * 4, (cell) => (random() < 0.25 ? `${pageKey(cell >> 2)}\t${COLUMNS[cell & 3]}\t${skewedCount(random)}` : undefined));
    loadSeconds += await secondsOf(async () => (total += (await table.load(path, { id: String(day) })).total));
  }
  const figures = {
    'load, ms each': rounded((1000 * loadSeconds) / fileCount),
    'get, µs': microsecondsOf((key) => table.get(key, 'c:views')),
    'absent, µs': microsecondsOf((key) => table.get(key.slice(0, -1), 'c:views')),
    'row, µs': microsecondsOf((key) => table.row(key)),
    '10-row scan, µs': microsecondsOf((key) => [...table.scan({ prefix: key.slice(0, 18) })]),
    'full scan, ms': rounded(1000 * (await secondsOf(() => {
      let sum = 0;
      for (const { value } of table.scan()) sum += value;
      assert.equal(sum, total);
    }))),
    'compaction, ms': rounded(1000 * (await secondsOf(() => store.compact()))),
  };
  await store.close();
  return figures;
}

const rows = {};
for (const fileCount of [1, 2, 4, 8, 16, 32]) rows[`${fileCount} loads`] = await inScratch((folder) => measure(folder, fileCount));
console.log(`Each load has about ${ROWS.toLocaleString('en')} counters.`);
console.table(rows);
