// How cost grows: with the size of a load, with the width of a row, and over a year of daily loads.
//
//   node bench/growth.js [size|wide|year...]
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { open } from 'sumstone';
import { here, inScratch, median, pageKey, rounded, runCommand, runNode, secondsOf, seededRandom, skewedCount, writeLines } from './support.js';

const COLUMNS = ['bytes', 'clicks', 'errors', 'views'];
/** A prime, so that multiplying by it visits each of a round number of cells once, in no order. */
const STRIDE = 7_368_787;
const random = seededRandom(1);
const costOf = ({ seconds, peakMegabytes }, cells) => ({ seconds: rounded(seconds), 'ns a counter': Math.round((seconds * 1e9) / cells), 'peak MB': peakMegabytes });

async function size() {
  const rows = {};
  for (const cells of [5e6, 50e6]) {
    await inScratch((folder) => {
      const [store, input] = [join(folder, 'store'), join(folder, 'input.tsv')];
      for (const [order, stride] of [['sorted', 1], ['unsorted', STRIDE]]) {
        writeLines(input, cells, (index) => `${pageKey(((index * stride) % cells) >> 2)}\t${COLUMNS[((index * stride) % cells) & 3]}\t${skewedCount(random)}`);
        rows[`load ${cells / 1e6}M, ${order}`] = costOf(runCommand(['load', store, 't', input, '--id', order]), cells);
      }
      rows[`compact 2 x ${cells / 1e6}M`] = costOf(runCommand(['compact', store]), 2 * cells);
    });
  }
  console.log('Through the command.');
  console.table(rows);
}

const READ_ROW = `const store = await (await import(process.argv[1])).open(process.argv[2], { readOnly: true });
  const row = store.table('t').row('wide');
  let sum = 0;
  for (const { value } of row) sum += value;
  console.log(row.size, sum);`;

function wide() {
  const columns = 8e6;
  return inScratch((folder) => {
    const store = join(folder, 'store');
    const input = writeLines(join(folder, 'row.tsv'), columns, (index) => `wide\tuser-${(index * STRIDE) % columns}\t1`);
    const inSmallHeap = (...args) => runNode(['--max-old-space-size=256', ...args]);
    const load = (id) => inSmallHeap(here('../dist/cli.js'), 'load', store, 't', input, '--id', id, '--again');
    const rows = { 'load, unsorted': costOf(load('first'), columns) };
    load('second');
    const read = inSmallHeap('--input-type=module', '-e', READ_ROW, here('../dist/index.js'), store);
    assert.equal(read.stdout, `${columns} ${2 * columns}\n`);
    rows['row(), read whole'] = costOf(read, columns);
    rows['compact two loads'] = costOf(inSmallHeap(here('../dist/cli.js'), 'compact', store), 2 * columns);
    console.log('One row of 8M columns, with --max-old-space-size=256.');
    console.table(rows);
  });
}

/** Each day has a fifth of the pages, either under the same qualifier or under one of its own. */
function year(qualifierOf, title) {
  const [pages, dayMilliseconds] = [500_000, 86_400_000];
  return inScratch(async (folder) => {
    let now = Date.UTC(2027, 0, 1);
    const path = join(folder, 'store');
    const probes = Array.from({ length: 50_000 }, () => pageKey(Math.floor(random() * pages)));
    const [rows, loads, closes] = [{}, [], []];
    let [total, loadedBytes] = [0, 0];
    for (let day = 1; day <= 365; day++, now += dayMilliseconds) {
      const qualifier = qualifierOf(new Date(now).toISOString().slice(0, 10));
      const input = writeLines(join(folder, 'day.tsv'), pages, (page) => (random() < 0.2 ? `${pageKey(page)}\t${qualifier}\t${skewedCount(random)}` : undefined));
      const store = await open(path, { now: () => now });
      const bytesBefore = store.stats().liveBytes;
      store.once('load', () => (loadedBytes += store.stats().liveBytes - bytesBefore));
      loads.push(await secondsOf(async () => (total += (await store.table('t').load(input, { id: String(day) })).total)));
      closes.push(await secondsOf(() => store.close()));
      if (![10, 30, 90, 180, 365].includes(day)) continue;
      const reader = await open(path, { readOnly: true, now: () => now });
      const getAll = () => probes.forEach((key) => reader.table('t').get(key, `c:${qualifier}`));
      getAll();
      const { runs, liveBytes, undoBytes, rewrittenBytes } = reader.stats();
      rows[`day ${day}`] = {
        'load, ms': rounded(1000 * median(loads.slice(-21))),
        'compaction, mean ms a day': rounded((1000 * closes.reduce((sum, seconds) => sum + seconds)) / day),
        'get, µs': rounded((1e6 * (await secondsOf(getAll))) / probes.length),
        runs,
        'live MB': rounded(liveBytes / 1e6),
        'undo MB': rounded(undoBytes / 1e6),
        'rewritten / loaded': rounded(rewrittenBytes / loadedBytes),
      };
      assert.equal(reader.table('t').sum(), total);
      await reader.close();
    }
    console.log(`365 daily loads of 100,000 counters, ${title}. A load's time is the median of up to the last 21.`);
    console.table(rows);
  });
}

const PARTS = {
  size,
  wide,
  async year() {
    await year(() => 'views', 'into one column');
    await year((date) => date, 'with a new qualifier each day');
  },
};
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS)) await PARTS[name]();
