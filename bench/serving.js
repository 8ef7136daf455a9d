// Three ways to add a day's counts to a table, and what each does to a reader in the same process: a bulk load, a
// rewrite of the table with the sums worked out, and increments one by one. Then a major compaction.
//
//   node bench/serving.js [--counters 10000000]
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { parseArgs } from 'node:util';
import { open } from 'sumstone';
import { inScratch, pageKey, rounded, secondsOf, writeLines } from './support.js';

const COUNTERS = Number(parseArgs({ options: { counters: { type: 'string', default: '10000000' } } }).values.counters);
const COLUMNS = ['bytes', 'clicks', 'errors', 'views'];
/** Waiting for a sync after each of millions of increments would take an hour, so these many are timed and scaled up. */
const AWAITED_INCREMENTS = 5000;
const deltaOf = (cell) => 1 + (cell % 7);

/** Runs the work while a reader does ten gets every millisecond. */
async function withReader(table, work, scale = 1) {
  const delay = monitorEventLoopDelay({ resolution: 1 });
  let next = 0;
  const reader = setInterval(() => {
    for (let count = 0; count < 10; count++) assert.ok(table.get(pageKey((next += 7919) % (COUNTERS >> 2)), 'c:views') > 0);
  }, 1);
  delay.enable();
  const seconds = await secondsOf(work);
  delay.disable();
  clearInterval(reader);
  return { seconds: rounded(seconds * scale), 'reader delay p99, ms': rounded(delay.percentile(99) / 1e6), 'longest, ms': rounded(delay.max / 1e6) };
}

await inScratch(async (folder) => {
  const day = writeLines(join(folder, 'day.tsv'), COUNTERS, (cell) => `${pageKey(cell >> 2)}\t${COLUMNS[cell & 3]}\t${deltaOf(cell)}`);
  const store = await open(join(folder, 'store'));
  const table = store.table('t');
  const { total } = await table.load(day, { id: 'first' });
  const increment = (target, cell) => target.increment(pageKey(cell >> 2), `c:${COLUMNS[cell & 3]}`, deltaOf(cell));
  function* rewritten() {
    let cell = 0;
    for (const { row, column, value } of table.scan()) yield { row, column, value: value + deltaOf(cell++) };
  }
  const ways = {
    'bulk load': await withReader(table, () => table.load(day, { id: 'second', again: true })),
    'major compaction': await withReader(table, () => store.compact()),
    'rewrite of the table': await withReader(table, () => store.table('rewritten').load(rewritten(), { id: 'rewrite' })),
    'increments, 1,000 to a sync': await withReader(table, async () => {
      for (let cell = 0; cell < COUNTERS; cell++) {
        const durable = increment(table, cell);
        if (cell % 1000 === 999 || cell === COUNTERS - 1) await durable;
      }
    }),
    'increments, each synced (scaled up)': await withReader(table, async () => {
      for (let cell = 0; cell < AWAITED_INCREMENTS; cell++) await increment(store.table('other'), cell);
    }, COUNTERS / AWAITED_INCREMENTS),
  };
  assert.equal(table.sum(), 3 * total);
  assert.equal(store.table('rewritten').sum(), 3 * total);
  await store.close();
  console.log(`Adding ${COUNTERS.toLocaleString('en')} counts to a table of as many.`);
  console.table(ways);
});
