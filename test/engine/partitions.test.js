// Unsorted input that outgrows the combiner's table: its partitions, and their exchange among threads.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import t from 'tap';
import { open } from '../../dist/index.js';
import { chooseBounds, PARTITION_COUNT, Partitioner, Slab } from '../../dist/internals.js';
import { newPath } from '../support/folders.js';
import { AWKWARD_KEYS, bytesOf } from '../support/keys.js';
import { forSeeds, Random } from '../support/random.js';

function partitionsOf(sample, keys) {
  const partitioner = new Partitioner(chooseBounds((fraction) => bytesOf(sample[Math.floor(fraction * sample.length)])));
  return keys.map((key) => partitioner.find(Slab.of(bytesOf(key)).view, 0, key.length));
}

forSeeds(t, 'a greater key never has an earlier partition', 20, (random) => {
  const stem = random.pick(['', 'a'.repeat(30), 'b'.repeat(4094)]);
  const key = () => (random.chance(0.9) ? stem : '') + random.list(random.below(5), () => random.pick(AWKWARD_KEYS)).join('');
  const partitions = partitionsOf(random.list(random.pick([1, 10, 3000]), key).sort(), random.list(1000, key).sort());
  assert.deepEqual(partitions, partitions.toSorted((left, right) => left - right));
  assert.ok(partitions[0] >= 0 && partitions.at(-1) < PARTITION_COUNT);
});

t.test('keys like those of the sample spread evenly', async (t) => {
  const random = new Random(1);
  const keys = () => random.list(20_000, () => `${random.pick(['de', 'en'])}.example.org/${random.below(1e9)}`).sort();
  const sizes = new Array(PARTITION_COUNT).fill(0);
  for (const partition of partitionsOf(keys(), keys())) sizes[partition]++;
  t.ok(Math.max(...sizes) < (4 * 20_000) / PARTITION_COUNT, `the largest has ${Math.max(...sizes)}`);
});

const RECORDS = 40_000;
/** Long keys make megabytes of few records. */
const PADDING = '.'.repeat(600);
const random = new Random('partitions');
const anyRow = () => String(random.below(random.chance(0.4) ? 50 : 30_000));

async function load(t, records, { encode = (text) => text, memoryBytes, put } = {}) {
  const path = newPath();
  writeFileSync(path, encode(records.map(([row, qualifier, value]) => `${row}${PADDING}\t${qualifier}\t${value}\n`).join('')));
  const store = await open(newPath(), { memoryBytes });
  t.teardown(() => store.close());
  await store.table('t').load(path, { put });
  return Array.from(store.table('t').scan(), ({ row, column, value }) => `${row.slice(0, -PADDING.length)} ${column} ${value}`);
}

const CASES = {
  'hot keys and cold ones': [anyRow],
  'one stream for several threads': [anyRow, { encode: (text) => gzipSync(text, { level: 1 }) }],
  'halves that have no bounds in common': [(index) => (index < RECORDS / 2 ? 'a' : 'b') + anyRow()],
  'a start that is no sample of the rest': [(index) => (index % (RECORDS / 2) < 8000 ? 'a' : 'b') + anyRow()],
  'more than the memory holds': [() => String(random.below(1e6)), { memoryBytes: 25 << 20 }],
};

for (const [name, [rowOf, options]] of Object.entries(CASES)) {
  t.test(name, async (t) => {
    const records = random.list(RECORDS, (index) => [rowOf(index), random.pick(['x', 'y']), random.chance(0.001) ? 2n ** 62n : BigInt(random.below(100) - 20)]);
    const sums = new Map();
    for (const [row, qualifier, value] of records) sums.set(`${row} c:${qualifier}`, (sums.get(`${row} c:${qualifier}`) ?? 0n) + value);
    const expected = Array.from(sums, ([column, sum]) => `${column} ${sum}`).sort();
    t.ok((await load(t, records, options)).join('\n') === expected.join('\n'), `${expected.length} totals`);
  });
}

t.test('Puts of any value are exchanged, and different ones for a column are refused wherever they lie', async (t) => {
  const records = random.shuffled(random.list(RECORDS, (index) => [String(index), 'x', index % 50 === 0 ? `text ${index}` : index]));
  const expected = records.map(([row, , value]) => `${row} c:x ${value}`).sort();
  t.ok((await load(t, [...records, records[0]], { put: true })).join('\n') === expected.join('\n'));
  await t.rejects(load(t, [...records, [records[0][0], 'x', -1]], { put: true }), { code: 'BAD_INPUT', message: new RegExp(`Row "${records[0][0]}\\.`) });
});
