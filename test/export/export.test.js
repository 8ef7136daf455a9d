import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough, Writable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import Database from 'better-sqlite3';
import t from 'tap';
import { exportTable, open } from '../../dist/index.js';
import { exportSqlite, loadSqlite } from '../../dist/sql.js';
import { newPath, skipSyncs } from '../support/folders.js';
import { AWKWARD_KEYS, bytesOf } from '../support/keys.js';
import { forSeeds } from '../support/random.js';

skipSyncs();

const PLAIN_TEXTS = ['', ' ', 'a', ' a ', '007', '12', '-1.50', '\\N', 'None', 'null', '"', '"a"', 'a,b', 'a;b', '\\', '\\"', '=1+1', '\x01', 'é😀', '\ufeffa', '\ufffd', '["a"]', 'row', 'sep=;'];
const CSV_TEXTS = [...PLAIN_TEXTS, 'a\tb', '\n', 'a\r\nb', '\r', 'a\n\n"b'];
const RICH_VALUES = [1.5, NaN, 2 ** 60, null, true, new Date(5), Buffer.of(0xff, 0), { value: 1, nested: [2n ** 62n] }, new Map([[1, 'a']]), []];
const WHAT_FITS = {
  tsv: { texts: PLAIN_TEXTS, binary: [], values: [] },
  csv: { texts: CSV_TEXTS, binary: [], values: [] },
  jsonl: { texts: CSV_TEXTS, binary: AWKWARD_KEYS.map(bytesOf), values: RICH_VALUES },
  sqlite: { texts: CSV_TEXTS, binary: AWKWARD_KEYS.map(bytesOf), values: RICH_VALUES },
};

const cellsOf = (table) => [...table.scan()].map(({ rowBytes, columnBytes, value }) => [rowBytes, columnBytes, value]);

async function newStore(t) {
  const store = await open(newPath(), { now: () => 7 });
  t.teardown(() => store.close());
  return store;
}

async function exported(store, options) {
  const stream = new PassThrough();
  const chunks = [];
  await exportTable(store, 't', stream.on('data', (chunk) => chunks.push(chunk)), options);
  return Buffer.concat(chunks).toString();
}

async function fillRandomly(random, table, { texts, binary, values }) {
  const families = random.shuffled(['c', 'm', 'a "b", c']).slice(random.below(3));
  if (families.includes('m')) await table.configure('m', { scale: random.pick([2, 3, 18]) });
  const arities = random.pick([[1], [2], [1, 2, 3]]);
  const textChance = random.pick([0, 0.3]);
  const writes = random.list(1 + random.below(40), () => {
    const row = binary.length > 0 && random.chance(0.2) ? random.pick(binary) : random.list(random.pick(arities), () => random.pick(texts));
    const family = random.pick(families);
    const column = Buffer.concat([Buffer.from(`${family}:`), Buffer.from(random.pick([...texts, ...binary, 'a\0b']))]);
    if (random.chance(textChance)) return table.put(row, column, family === 'm' ? 'none' : random.pick([...texts, ...values]));
    const delta = random.pick(family === 'm' ? ['0', '-0.05', '1.25', '9.22'] : [0, -1, 12345, 2 ** 31, 2n ** 53n + 1n, 2n ** 63n - 1n, -(2n ** 63n)]);
    return Promise.all(random.list(random.pick([1, 3]), () => table.increment(row, column, delta)));
  });
  await Promise.all(writes);
}

for (const [format, fits] of Object.entries(WHAT_FITS)) {
  forSeeds(t, `${format} loads back to the same cells`, 25, async (random) => {
    const store = await open(newPath());
    const path = `${newPath()}.${format}`;
    await fillRandomly(random, store.table('t'), fits);
    const { cells } = await (format === 'sqlite' ? exportSqlite : exportTable)(store, 't', path);
    const load = () => (format === 'sqlite' ? loadSqlite(store, 'copy', path) : store.table('copy').load(path));
    assert.equal((await load()).cells, cells);
    assert.equal((await load()).applied, false);
    assert.deepEqual(cellsOf(store.table('copy')), cellsOf(store.table('t')));
    await store.close();
  });
}

t.test('the layouts', async (t) => {
  const store = await newStore(t);
  const table = store.table('t');
  await table.configure('m', { scale: 2 });
  await Promise.all([table.increment(['=a', 'b,c'], 'c:n', -3), table.increment('x', 'm:y', '1.5'), table.put('x', 'v:t', ' @SUM(1)')]);
  t.equal(await exported(store, { columns: ['c'] }), 'part1\tpart2\tfamily\tqualifier\tvalue\n=a\tb,c\tc\tn\t-3\n');
  t.equal(await exported(store, { format: 'csv' }), 'part1,part2,parts,family,qualifier,scale,value,type\n=a,"b,c",2,c,n,0,-3,counter\nx,,1,m,y,2,1.50,counter\nx,,1,v,t,0, @SUM(1),text\n');
  t.equal(await exported(store, { format: 'jsonl', columns: ['m'] }), '{"row":"x","family":"m","qualifier":"y","scale":2,"value":1.50,"timestamp":7}\n');
  t.strictSame((await exported(store, { format: 'spreadsheet', columns: ['c', 'v'] })).split('\r\n'), [
    '\ufeffpart1,part2,parts,family,qualifier,value,type',
    `"'=a","b,c",2,"c","n",-3,counter`,
    `"x",,1,"v","t","' @SUM(1)",text`,
    '',
  ]);
  t.match(await exportTable(store, 't', `${newPath()}.csv`), { cells: 3, hasFormulas: true });
  const path = newPath();
  await exportSqlite(store, 't', path, { prefix: '=' });
  const database = new Database(path);
  t.strictSame(database.prepare('SELECT * FROM t').all(), [{ row: '=a\0b,c', family: 'c', qualifier: 'n', value: -3, units: -3, scale: 0, timestamp: 7, part1: '=a', part2: 'b,c', packed: null }]);
  database.close();
});

t.test('what a format cannot hold is refused, and a file is whole or not there', async (t) => {
  const store = await newStore(t);
  const folder = newPath();
  mkdirSync(folder);
  const path = join(folder, 'out');
  await Promise.all([store.table('tab').increment('a\tb', 'c:n'), store.table('bytes').increment(Buffer.of(0xff), 'c:n'), store.table('object').put('a', 'c:n', {})]);
  await t.rejects(exportTable(store, 'tab', path), { message: /"a\\tb".*tsv cannot hold. Export as csv, jsonl or sqlite/ });
  await t.rejects(exportTable(store, 'bytes', path, { format: 'csv' }), { message: /0xff.*not UTF-8.*jsonl or sqlite/ });
  await t.rejects(exportTable(store, 'object', path, { format: 'csv' }), { message: /neither a counter nor text/ });
  await t.rejects(exportTable(store, 'nope', path), { code: 'NOT_FOUND' });
  await t.rejects(exportTable(store, 'tab', path, { versions: 2 }), TypeError);
  await t.rejects(exportSqlite(store, 'tab', path, { signal: AbortSignal.abort() }), { name: 'AbortError' });
  t.strictSame(readdirSync(folder), []);
  writeFileSync(path, 'mine');
  await t.rejects(exportSqlite(store, 'tab', path), { message: /exists/ });
  await t.rejects(exportTable(store, 'tab', path, { overwrite: true }), { code: 'BAD_QUERY' });
  t.equal(readFileSync(path, 'utf8'), 'mine');
  await exportTable(store, 'tab', path, { overwrite: true, format: 'csv' });
  t.equal(readFileSync(path, 'utf8'), 'row,family,qualifier,value\na\tb,c,n,1\n');
});

t.test('a slow stream holds the export back, which stays one snapshot', async (t) => {
  const store = await newStore(t);
  await store.table('t').load(Array.from({ length: 50_000 }, (_, index) => ({ row: `row-${index}`, column: 'c:n', delta: 1 })), { id: 'x' });
  let [lineCount, mostWaiting] = [0, 0];
  const slow = new Writable({
    async write(chunk, _, done) {
      await Promise.all([store.table('t').increment(`z${lineCount}`, 'c:n'), nextTurn()]);
      mostWaiting = Math.max(mostWaiting, this.writableLength - chunk.length);
      lineCount += chunk.toString().split('\n').length - 1;
      done();
    },
  });
  await exportTable(store, 't', slow);
  t.strictSame({ lineCount, mostWaiting }, { lineCount: 50_001, mostWaiting: 0 });
});

t.test('loading an export', async (t) => {
  const store = await newStore(t);
  const load = (contents, options, name = 't') => {
    const path = newPath();
    writeFileSync(path, contents);
    return store.table(name).load(path, { id: path.slice(-20), ...options });
  };
  const header = 'row\tfamily\tqualifier\tscale\tvalue\n';
  await load(gzipSync(`${header}a\tm\tx\t2\t1.50\n`));
  await load(`${header}a\tm\tx\t2\t1.50\n`);
  t.equal(store.table('t').get('a', 'm:x'), '3.00');
  await load(`${header}a\tm\tx\t2\t1.25\n`, { put: true });
  t.equal(store.table('t').get('a', 'm:x'), '1.25');
  await load(`${header}a\tm\tx\t2\t7\n`, { row: 'qualifier', value: 'value' }, 'mapped');
  t.equal(store.table('mapped').get('x', 'c:value'), 7);
  const refusals = [
    [`${header}a\tm\tx\t3\t1.500\n`, /:2: .*has scale 2, not 3/],
    [`${header}a\tn\tx\t0\t1\nb\tn\tx\t0\t1.5\n`, /:3: The counter '1.5' is not a number with 0 decimal places/],
    [`${header}a\tn\tx\t0\t1\nb\tn\n`, /:3: .*field/],
    [`${header}a\tn:o\tx\t0\t1\n`, /:2: .*colon/],
    [`${header}a\tn\tx\t0\t${'9'.repeat(30)}\n`, /:2: .*too far outside/],
    ['{"row":{"hex":"zz"},"family":"n","qualifier":"x","scale":0,"value":1}\n', /:1: .*hexadecimal/],
  ];
  for (const [contents, message] of refusals) await t.rejects(load(contents), { code: 'BAD_INPUT', message });
  await t.rejects(load(header, { scale: 2 }), { message: /option scale has no use/ });
  const foreign = newPath();
  new Database(foreign).exec('CREATE TABLE t (a)').close();
  await t.rejects(loadSqlite(store, 't', foreign), { code: 'BAD_INPUT', message: /not a SQLite file that "sumstone export" wrote/ });
  t.strictSame(store.tables().at(-1).families.map(({ name }) => name), ['m']);
});
