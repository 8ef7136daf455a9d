import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import t from 'tap';
import { open } from '../../dist/index.js';
import { sql } from '../../dist/sql.js';
import { newPath, skipSyncs } from '../support/folders.js';
import { forSeeds } from '../support/random.js';

skipSyncs();

async function storeWith(t, cells) {
  const store = await open(newPath(), { now: () => 7 });
  t.teardown(() => store.close());
  await store.table('t').load(cells.map(([row, column, delta]) => ({ row, column, delta })), { id: 'first' });
  return store;
}

const rows = (store, text, parameters) => [...sql(store, text, parameters).rows()];
const WIKI = [[['en', 'a'], 'c:1', 1], [['en', 'b'], 'c:2', 2], [['en.m', 'a'], 'c:1', 4], ['fr', 'd:1', 8], [['zh', 'a', 'x'], 'c:3', 16]];

t.test('columns', async (t) => {
  const store = await storeWith(t, WIKI);
  t.strictSame(sql(store, 'SELECT * FROM t LIMIT 1').all(), [{ row: 'en\0a', family: 'c', qualifier: '1', value: 1, units: 1, scale: 0, timestamp: 7, part1: 'en', part2: 'a' }]);
  t.strictSame(rows(store, 'SELECT part1, PART3 FROM T WHERE value >= 8'), [['fr', null], ['zh', 'x']]);
  t.strictSame(sql(store, 'SELECT 1 AS a, 2 AS a').all(), [{ a: 1, 'a:2': 2 }]);
  t.strictSame(rows(store, 'SELECT substr(row, 1, 1) AS prefix, sum(value) FROM t GROUP BY prefix'), [['e', 7], ['f', 8], ['z', 16]]);
});

t.test('values of every kind', async (t) => {
  const store = await storeWith(t, [['big', 'c:n', 2n ** 63n - 2n], ['huge', 'c:n', 2n ** 63n - 1n], ['huge', 'c:n', 5]]);
  const table = store.table('t');
  await table.configure('m', { scale: 2 });
  await Promise.all([table.increment('a', 'm:x', '0.10'), table.increment('b', 'm:x', '0.20'), table.put('a', 'v:text', '12'), table.put('a', 'v:json', { a: [1] })]);
  await table.put(Buffer.of(0xff), Buffer.from('v:\xfe', 'latin1'), Buffer.of(1));
  t.strictSame(rows(store, "SELECT value + ?, typeof(value) FROM t WHERE row = 'big'", [1]), [[2n ** 63n - 1n, 'integer']]);
  t.strictSame(rows(store, "SELECT max(value), sum(units), amount(sum(units), scale) FROM t WHERE family = 'm'"), [[0.2, 30, '0.30']]);
  t.strictSame(rows(store, "SELECT row, qualifier, value, units FROM t WHERE family = 'v'"), [
    ['a', 'json', '{"a":[1]}', null],
    ['a', 'text', '12', null],
    [Buffer.of(0xff), Buffer.of(0xfe), Buffer.of(1), null],
  ]);
  t.throws(() => rows(store, "SELECT value FROM t WHERE row = 'huge'"), { code: 'INEXACT' });
  t.throws(() => rows(store, "SELECT sum(value) FROM t('big'), (SELECT 1 UNION SELECT 2)"), { code: 'INEXACT' });
});

t.test('arguments narrow the scan', async (t) => {
  const store = await storeWith(t, WIKI);
  await store.table('t').increment('fr', 'd:1', 100);
  const totals = [
    ["t('en')", 7], ["t('', 'en.m', 'zh')", 112], ["t('', '', '', '2', '3')", 18], ["t WHERE scan_column = 'c:1'", 5], ["t WHERE scan_key = 'en'", 3],
    ["t WHERE scan_key IN ('en', 'zh') AND scan_from = 2", 18], ["t WHERE scan_load = 'first'", 31], ["t WHERE scan_key = 'en' AND scan_prefix = 'fr'", null],
  ];
  for (const [source, total] of totals) t.strictSame(rows(store, `SELECT sum(value) FROM ${source}`), [[total]], source);
  t.strictSame(rows(store, 'SELECT sum(value) FROM t(:prefix)', { prefix: "' OR 1 --" }), [[null]]);
  for (const condition of ["scan_prefix = 'en' OR value > 8", "(scan_prefix = 'en' AND value > 1) OR scan_start = 'fr'", "scan_prefix LIKE 'e%'"]) {
    t.throws(() => rows(store, `SELECT count(*) FROM t WHERE ${condition}`), { code: 'BAD_QUERY' }, condition);
  }
});

t.test('a query reads one snapshot, once', async (t) => {
  const store = await storeWith(t, WIKI);
  const result = sql(store, 'SELECT (SELECT sum(value) FROM t AS b WHERE b.row >= a.row) FROM t AS a');
  const reading = result.rows();
  t.strictSame(reading.next().value, [31]);
  await store.table('t').increment('zz', 'c:1', 1000);
  await store.compact();
  t.strictSame([...reading], [[30], [28], [24], [16]]);
  t.throws(() => result.all(), { code: 'CLOSED' });
});

t.test('an outer scan outlives the many inner ones that are left half way', async (t) => {
  const store = await storeWith(t, Array.from({ length: 900 }, (_, index) => [`r${index % 3}`, `c:${index}`, index]));
  const inner = 'SELECT count(*) FROM (SELECT 1 FROM t AS b WHERE b.scan_key = a.row AND EXISTS (SELECT 1 FROM t AS c WHERE c.scan_key = b.row) LIMIT 40)';
  t.strictSame(rows(store, `SELECT count(*), sum(value) FROM t AS a WHERE value % 9 > 0 OR (${inner}) = 40`), [[900, (899 * 900) / 2]]);
});

t.test('names stay text', async (t) => {
  const store = await storeWith(t, WIKI);
  for (const [index, name] of ['a"b\'; DROP\n', 'Pages', 'pages'].entries()) await store.table(name).increment('r', "it's:q", index);
  t.strictSame(rows(store, `SELECT value FROM "a""b'; DROP\n" WHERE family = 'it''s'`), [[0]]);
  t.strictSame([rows(store, 'SELECT value FROM Pages'), rows(store, 'SELECT value FROM [pages]')], [[[1]], [[2]]]);
  t.throws(() => rows(store, 'SELECT value FROM PAGES'), { code: 'BAD_QUERY', message: /cannot tell/ });
  t.strictSame(rows(store, "SELECT count(family) FROM t WHERE row <> 'family = ''x''' -- family = 'y'"), [[5]]);
});

t.test('bad queries', async (t) => {
  const store = await storeWith(t, WIKI);
  const path = newPath();
  const cases = [
    ['SELECT * FROM nope', 'NOT_FOUND', /no table "nope". The store has: "t"/],
    ["SELECT * FROM t WHERE family IN ('c', 'x')", 'NOT_FOUND', /no family "x".*"c", "d"/],
    ["SELECT * FROM t WHERE scan_column = 'x:1'", 'NOT_FOUND', /no family "x".*"c", "d"/],
    ['SELECT nope FROM t', 'BAD_QUERY', /no such column.*qualifier/],
    ['SELECT amount(1.5, 2)', 'BAD_QUERY', /takes an integer/],
    ...['', 'SELECT 1; SELECT 2', 'SELECT ?'].map((text) => [text, 'BAD_QUERY', /The query failed/]),
    ...['DELETE FROM t', 'CREATE TABLE x (a)', `ATTACH '${path}' AS x`, `VACUUM INTO '${path}'`].map((text) => [text, 'BAD_QUERY', /only reads/]),
  ];
  for (const [text, code, message] of cases) t.throws(() => rows(store, text), { code, message }, text);
  t.notOk(existsSync(path));
  t.throws(() => sql('a path', 'SELECT 1'), TypeError);
});

forSeeds(t, 'grouped sums agree with a model', 10, async (random) => {
  const store = await open(newPath());
  const table = store.table('t');
  const model = new Map();
  for (let step = 0; step < 150; step++) {
    const [row, column, amount] = [[`p${random.below(4)}`, `k${random.below(5)}`], `c:${random.below(3)}`, BigInt(random.below(1000) - 300) << BigInt(random.pick([0, 45]))];
    const key = `${row} ${column}`;
    const action = random.weighted({ increment: 8, put: 2, delete: 1 });
    await (action === 'delete' ? table.delete(row, column) : table[action](row, column, amount));
    if (action === 'delete') model.delete(key);
    else model.set(key, amount + (action === 'put' ? 0n : (model.get(key) ?? 0n)));
    if (random.chance(0.03)) await (random.chance(0.7) ? store.flush() : store.compact());
  }
  const expected = new Map();
  for (const [key, value] of model) if (key >= 'p1') expected.set(key.slice(3), (expected.get(key.slice(3)) ?? 0n) + value);
  const found = rows(store, "SELECT part2 || ' ' || family || ':' || qualifier, sum(value) FROM t('', 'p1') GROUP BY 1");
  assert.deepEqual(new Map(found.map(([key, sum]) => [key, BigInt(sum)])), expected);
  await store.close();
});
