// Looks for slow corners: every read and write, on tables of unusual shapes, small and large.
//
//   node bench/shapes.js [--counters 1000,10000000] [--commands] [SHAPE...]
//
// The cache is kept to 8 MB, so that the large tables do not fit it. With --commands, the command and SQL are timed too.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { open } from 'sumstone';
import { inScratch, pageKey, rounded, runCommand, secondsOf, seededRandom, skewedCount, writeLines } from './support.js';

const { values: settings, positionals: chosen } = parseArgs({
  allowPositionals: true,
  options: { counters: { type: 'string', default: '1000,10000000' }, commands: { type: 'boolean', default: false } },
});
const random = seededRandom(1);
const LOADS = 4;
const USUAL = { width: 4, rowOf: pageKey, qualifierOf: (column) => `measure-${column}`, deltaOf: () => skewedCount(random) };
const dayOf = (number) => new Date(Date.UTC(2027, 0, 1 + number)).toISOString().slice(0, 10);
const DAYS = Array.from({ length: 365 }, (_, number) => dayOf(number));

const SHAPES = {
  usual: USUAL,
  'long keys': { ...USUAL, rowOf: (row) => `https://shop.example.org/catalogue${pageKey(row)}?${pageKey(row ^ 0x5555).repeat(6)}` },
  'non-ASCII keys': { ...USUAL, rowOf: (row) => `/記事/${String(row).padStart(9, '0')}-Привет-${row % 97}é` },
  'a qualifier a day': { ...USUAL, width: 365, qualifierOf: (column) => DAYS[column] },
  'wide rows': { ...USUAL, width: 100_000, qualifierOf: (column) => `user-${String(column).padStart(6, '0')}` },
  'large and negative': { ...USUAL, deltaOf: () => Math.round((random() - 0.5) * 2 ** 44) },
  'past 2^53': { ...USUAL, deltaOf: () => 2n ** 60n + BigInt(skewedCount(random)) },
};

function count(cells) {
  let found = 0;
  for (const { row } of cells) found += Math.sign(row.length);
  return found;
}

async function measure(folder, { width, rowOf, qualifierOf, deltaOf }, counters) {
  const path = join(folder, 'store');
  const store = await open(path, { autoCompact: false, cacheBytes: 8 << 20 });
  const table = store.table('t');
  const figures = {};
  const perCounter = async (name, work) => (figures[`${name}, ns a counter`] = rounded((1e9 * (await secondsOf(work))) / counters));
  const probes = Array.from({ length: 20_000 }, () => Math.floor(random() * counters)).map((cell) => [rowOf(Math.floor(cell / width)), qualifierOf(cell % width)]);
  const perCall = async (name, calls, call) => (figures[`${name}, µs`] = rounded((1e6 * (await secondsOf(() => probes.slice(0, calls).forEach(call)))) / calls));
  const inputs = Array.from({ length: LOADS }, (_, load) => writeLines(join(folder, `${load}.tsv`), counters, (cell) => {
    return (Math.imul(cell, 0x9e3779b1) >>> 30) === load ? `${rowOf(Math.floor(cell / width))}\t${qualifierOf(cell % width)}\t${deltaOf()}` : undefined;
  }));
  await perCounter('load', async () => {
    for (const input of inputs) await table.load(input, { row: 1, qualifier: 2, value: 3 });
  });
  await perCounter('scan of 4 runs', () => assert.equal(count(table.scan()), counters));
  await perCall('get from 4 runs', 20_000, ([row, qualifier]) => assert.notEqual(table.get(row, `c:${qualifier}`), undefined));
  await perCall('short scan of 4 runs', 2000, ([row, qualifier]) => assert.ok(count(table.scan({ prefix: row, from: qualifier, limit: 10 }))));
  await perCounter('compact', () => store.compact());
  await perCounter('scan', () => assert.equal(count(table.scan()), counters));
  await perCounter('reverse scan', () => assert.equal(count(table.scan({ reverse: true })), counters));
  await perCounter('rows', () => assert.equal(count(table.rows()), Math.ceil(counters / width)));
  await perCounter('sum', () => table.sum());
  await perCounter('top', () => table.top(10));
  await perCall('get', 20_000, ([row, qualifier]) => assert.notEqual(table.get(row, `c:${qualifier}`), undefined));
  await perCall('absent get', 20_000, ([row, qualifier]) => assert.equal(table.get(`${row}!`, `c:${qualifier}`), undefined));
  await perCall('short scan', 2000, ([row, qualifier]) => assert.ok(count(table.scan({ prefix: row, from: qualifier, limit: 10 }))));
  await perCall('short reverse scan', 2000, ([row]) => assert.ok(count(table.scan({ prefix: row, reverse: true, limit: 10 }))));
  figures['bytes a counter'] = rounded(store.stats().liveBytes / counters);
  await store.close();
  return settings.commands ? { ...figures, ...measureCommands(path, join(folder, 'other'), inputs[0], probes[0]) } : figures;
}

function measureCommands(path, otherPath, input, [row, qualifier]) {
  const commands = {
    'load of one file': ['load', otherPath, 't', input, '--row', '1', '--qualifier', '2', '--value', '3'],
    'rollup of one file': ['rollup', otherPath, input, '--by', 'rows=1', '--value', '3', '--no-header'],
    get: ['get', path, 't', row, '--column', `c:${qualifier}`],
    scan: ['scan', path, 't'],
    top: ['top', path, 't'],
    sql: ['sql', path, 'SELECT count(*), max(value) FROM t'],
  };
  return Object.fromEntries(Object.entries(commands).map(([name, args]) => [`command: ${name}, s`, rounded(runCommand(args, { keepsOutput: false }).seconds)]));
}

for (const counters of settings.counters.split(',').map(Number)) {
  const rows = {};
  for (const [name, shape] of Object.entries(SHAPES).filter(([name]) => chosen.length === 0 || chosen.includes(name))) {
    const figures = await inScratch((folder) => measure(folder, shape, counters));
    for (const [operation, figure] of Object.entries(figures)) rows[operation] = { ...rows[operation], [name]: figure };
  }
  console.log(`${counters.toLocaleString('en')} counters in ${LOADS} loads.`);
  console.table(rows);
}
