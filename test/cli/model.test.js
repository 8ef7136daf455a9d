// `sum`, `top`, SQL and `export` through the command, against plain arithmetic on the same increments.
import assert from 'node:assert/strict';
import t from 'tap';
import { forSeeds } from '../support/random.js';
import { Workspace } from './helpers.js';

const PARTS = ['a', 'a.b', 'é', "o'k", 'z z', '😀'];
const DAYS = ['2027-01-01', '2027-01-02', '2027-01-02T13', '2027-01-03'];

const byBytes = (left, right) => Buffer.compare(Buffer.from(left), Buffer.from(right));

function totalsBy(cells, keyOf) {
  const totals = new Map();
  for (const cell of cells) totals.set(keyOf(cell), (totals.get(keyOf(cell)) ?? 0n) + cell.delta);
  return [...totals].sort(([left], [right]) => byBytes(left, right));
}

const tsv = (totals) => totals.map(([key, total]) => `${key.replace('\0', '\t')}\t${total}\n`).join('');

forSeeds(t, 'totals agree with a model', 3, async (random) => {
  const space = new Workspace();
  const delta = () => BigInt(random.below(200) - 50) * (random.chance(0.1) ? 2n ** 48n + 1n : 1n);
  const batches = random.list(4, () => random.list(60, () => ({ row: [random.pick(PARTS), random.pick(PARTS)], column: `c:${random.pick(DAYS)}`, delta: delta() })));
  await space.withStore(async (store) => {
    for (const [index, cells] of batches.entries()) {
      if (random.chance(0.5)) await store.table('t').load(cells, { id: String(index) });
      else await Promise.all(cells.map(({ row, column, delta }) => store.table('t').increment(row, column, delta)));
      if (random.chance(0.3)) await store.compact();
    }
  });
  const [part, from, to] = [random.pick(PARTS), random.pick(DAYS.slice(0, 2)), random.pick(DAYS.slice(1))];
  const inRange = batches.flat().filter(({ column }) => column.slice(2) >= from && column.slice(2, 2 + to.length) <= to);
  const inPart = inRange.filter(({ row }) => row[0] === part);
  const ranked = totalsBy(inRange, ({ row }) => row.join('\0')).sort(([, left], [, right]) => Number(right - left)).slice(0, 5);
  const range = ['--from', from, '--to', to];
  const where = ['--param', from, '--param', to];
  await space.out(['export', 's', 't', '--out', `t.${random.pick(['tsv', 'csv', 'jsonl', 'sqlite'])}`]).then((receipt) => space.out(/sumstone (.*)/.exec(receipt)[1]));
  const cases = [
    [['sum', 's', 't', part, ...range], `${inPart.reduce((sum, cell) => sum + cell.delta, 0n)}\n`],
    [['sum', 'STORE', 't', '--by', '2', ...range], tsv(totalsBy(inRange, ({ row }) => row[1]))],
    [['top', 's', 't', '-n', '5', ...range], tsv(ranked)],
    [['sql', 's', 'SELECT row, sum(value) FROM t WHERE scan_from = ? AND scan_to = ? GROUP BY row ORDER BY 2 DESC, row LIMIT 5', ...where], tsv(ranked)],
  ];
  await Promise.all(cases.map(async ([words, expected]) => assert.equal(await space.out(words), expected, words.join(' '))));
});

t.test('sql prints JSON with exact digits and tuple rows, and reports a bad query', async (t) => {
  const space = new Workspace();
  await space.withStore((store) => store.table('t').increment(['a', 'b'], 'c:n', 2n ** 62n + 1n));
  t.equal(await space.out(['sql', 's', 'SELECT row, value, NULL AS __proto__ FROM t', '--json']), '{"row":["a","b"],"value":4611686018427387905,"__proto__":null}\n');
  t.equal(await space.out(['sql', 's', 'SELECT row, part2 FROM t', '--header']), 'row\tpart2\na\\x00b\tb\n');
  t.match(await space.run(['sql', 's', 'SELEC 1']), { status: 1, stderr: /^sumstone: BAD_QUERY.*syntax error.\n$/ });
});
