// The block codec, the external sort, the merge and the compaction policy, each against a plain model.
import assert from 'node:assert/strict';
import { mkdirSync, readdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import t from 'tap';
import * as engine from '../../dist/internals.js';
import { newPath } from '../support/folders.js';
import { AWKWARD_KEYS, bytesOf, getOrAdd, sortedEntries } from '../support/keys.js';
import { forSeeds } from '../support/random.js';
import { deletion, fileInMemory, increment, looseCellsOf, narrow, openFile, put, readRows, writeFile } from './cells.js';

const { COMMIT_TIME, MAX_RUNS } = engine;
const context = engine.inlineContext({});

function newFolder() {
  const folder = newPath();
  mkdirSync(folder);
  return folder;
}

/** Fails on the first cell that differs, since a diff of thousands would take minutes. */
function assertRows(found, expected) {
  expected.forEach(({ cells, ...row }, index) => {
    assert.deepEqual({ ...found[index], cells: found[index]?.cells.length }, { ...row, cells: cells.length });
    cells.forEach((cell, place) => assert.deepEqual(found[index].cells[place], cell));
  });
  assert.equal(found.length, expected.length);
}

const distinct = (keys) => [...new Set(keys)].sort();

function keyMaker(random) {
  const noise = (length, alphabet) => String.fromCharCode(...random.list(length, () => 255 - random.below(alphabet)));
  const stem = noise(random.pick([0, 0, 3, 9, 300]), 256);
  const make = random.pick([
    () => stem + noise(random.below(14), 2),
    () => stem + noise(random.below(40), 256),
    () => stem + String(random.below(100_000)),
    () => noise(1, 3) + stem + '\0'.repeat(random.below(200)),
    () => (random.chance(0.004) ? noise(1, 9).repeat(32_766) : '') + noise(1, 256),
  ]);
  return () => (random.chance(0.02) ? random.pick(AWKWARD_KEYS) : make());
}

function numberMaker(random) {
  const bits = random.below(54);
  const magnitude = random.pick([
    () => 2 ** bits - 1,
    () => random.below(2 ** bits),
    () => random.below(2 ** random.below(bits + 1)),
    () => (random.chance(0.02) ? 2 ** bits - random.below(2) - Number(bits === 53) : random.below(4)),
  ]);
  const negativeShare = random.pick([0, 0, 0.01, 0.5, 1]);
  return () => (random.chance(negativeShare) ? 0 - magnitude() : magnitude());
}

function cellMaker(random) {
  const number = numberMaker(random);
  const timeCount = random.pick([1, 5, 1e9]);
  const time = () => 1_800_000_000_000 + random.below(timeCount);
  const rareShare = random.pick([0, 0, 0.01, 0.5]);
  const usual = random.pick([[increment], [put], [increment, put]]);
  return (qualifier) => (!random.chance(rareShare) ? random.pick(usual)(qualifier, number(), time()) : random.pick([
    () => deletion(qualifier),
    () => increment(qualifier, -(2n ** 70n), time()),
    () => put(qualifier, Buffer.alloc(random.chance(0.01) ? 70_000 : random.below(30), random.below(256)), time()),
    () => ({ ...deletion(qualifier), versions: [{ value: 2n ** 63n, time: time() }, { value: number(), time: time() }] }),
    () => ({ ...put(qualifier, number(), time()), pending: { delta: number(), firstTime: 5, time: 6 } }),
  ])());
}

forSeeds(t, 'a store file gives back its cells, whole and by range', 40, async (random) => {
  const [rowCount, mostCells] = random.pick([[1, 1], [17, 3], [1500, 1], [1200, 3], [100, 60], [3, 3000]]);
  const [rowKey, qualifierKey, cell] = [keyMaker(random), keyMaker(random), cellMaker(random)];
  const qualifiers = random.list(mostCells * random.pick([1, 4]), qualifierKey);
  const clearedShare = random.pick([0, 0.1, 1]);
  const rows = distinct(random.list(rowCount, rowKey)).map((key) => {
    const cleared = random.chance(clearedShare);
    return { key, cleared, cells: distinct(random.list(random.below(mostCells) + Number(!cleared), () => random.pick(qualifiers))).map(cell) };
  });
  const file = fileInMemory(rows, random.pick([7, 500, 5000]), random.pick([undefined, new engine.BlockCache(20_000)]));
  assertRows(readRows([file]), rows);
  await engine.checkFile(file, context);
  assert.deepEqual([file.info.rows, file.info.cells], [rows.length, rows.flatMap(({ cells }) => cells).length]);
  for (let count = 0; count < 12; count++) {
    const near = (index) => rows[Math.min(index, rows.length - 1)].key.slice(0, random.pick([Infinity, -1])) + random.pick(['', '', '\0']);
    const first = random.below(rows.length);
    const [start, stop] = [near(first), near(first + random.below(rowCount / 20 + 2))];
    assertRows(readRows([file], { start, stop }), rows.filter(({ key }) => key >= start && key < stop));
  }
});

/** Rows from a map of maps, with `cellOf` making each cell. */
function rowsOf(map, cellOf) {
  const rows = sortedEntries(map).map(([key, columns]) => ({ key, cleared: false, cells: sortedEntries(columns).map((entry) => cellOf(...entry)) }));
  return rows.filter(({ cells }) => cells.length > 0);
}

async function sortAndMerge(records, memoryBytes, chunkCells, arePuts) {
  const folder = newFolder();
  const sorter = new engine.Sorter({ folder, memoryBytes, label: { family: 'c', scale: 0 } }, context);
  try {
    for (let first = 0; first < records.length; first += chunkCells) await sorter.add(looseCellsOf(records.slice(first, first + chunkCells), arePuts));
    const runs = (await sorter.finish()).map((files) => ({ folder, files, time: COMMIT_TIME }));
    const rules = { ...engine.foldRules({ maxVersions: 1, ttlMilliseconds: Infinity }, false, 0), isLoad: true };
    const { files } = await engine.mergeRuns({ runs, rules, folder }, {});
    assert.deepEqual(readdirSync(folder).sort(), files.map(({ name }) => name).sort(), 'the spills are removed');
    return { runCount: runs.length, rows: readRows(files.map((info) => openFile(folder, info)), { time: 7 }) };
  } finally {
    sorter.close();
  }
}

const byRow = (left, right) => (left.row < right.row ? -1 : Number(left.row > right.row));

forSeeds(t, 'the sort adds up each column, in any order of input and any memory', 14, async (random) => {
  const [rowKeys, qualifiers] = random.pick([[3000, 1], [800, 6], [2, 5000], [40, 40]]).map((count) => random.list(count, keyMaker(random)));
  const number = numberMaker(random);
  const value = () => (random.chance(0.002) ? 2n ** 63n - 1n : number());
  const part = () => random.list(1 + random.below(4000), () => ({ row: random.pick(rowKeys), qualifier: random.pick(qualifiers), value: value() }));
  const parts = random.list(3, part);
  const records = random.pick([
    () => parts.flat(),
    () => parts.flat().sort(byRow),
    () => parts.flat().sort(byRow).reverse(),
    () => parts.flatMap((each) => each.sort(byRow)),
  ])();
  const sums = new Map();
  for (const { row, qualifier, value } of records) getOrAdd(sums, row, () => new Map()).set(qualifier, (sums.get(row).get(qualifier) ?? 0n) + BigInt(value));
  const { rows } = await sortAndMerge(records, random.pick([1024, 60_000, 1 << 26]), random.pick([61, 1000, 4096]), false);
  assertRows(rows, rowsOf(sums, (qualifier, sum) => increment(qualifier, narrow(sum), 7)));
});

t.test('long sorted parts that overlap are each counted', async (t) => {
  const part = (step) => Array.from({ length: 70_000 }, (_, index) => ({ row: String(1e6 + index * step), qualifier: 'n', value: step }));
  const { rows } = await sortAndMerge([...part(1), ...part(2)], 1 << 26, 4096, false);
  const expected = (index) => (index >= 70_000 ? 2 : 3 - 2 * (index % 2));
  t.equal(rows.length, 105_000);
  t.equal(rows.find(({ key, cells }) => cells[0].pending.delta !== expected(key - 1e6)), undefined);
});

t.test('the sort takes equal Puts and refuses different ones, also in spills that are passes apart', async (t) => {
  const filler = Array.from({ length: 2000 }, (_, index) => ({ row: `r${(index * 7919) % 2000}`, qualifier: 'n', value: index }));
  const between = (value) => [{ row: 'a', qualifier: 'n', value: 1 }, ...filler, { row: 'a', qualifier: 'n', value }];
  const { rows, runCount } = await sortAndMerge(between(1), 1024, 20, true);
  t.ok(runCount > engine.MAX_MERGED_RUNS);
  t.strictSame([rows.length, rows[0].cells], [2001, [put('n', 1, 7)]]);
  for (const memoryBytes of [1024, 1 << 26]) await t.rejects(sortAndMerge(between(2), memoryBytes, 20, true), { code: 'BAD_INPUT', message: /Row "a"/ });
});

/** Runs of increments, Puts and deletes, oldest first, and the totals that they come to. */
function randomRuns(random, folder, { runCount, rowKeys, qualifiers, rowsInRun, cellsInRow }) {
  const totals = new Map();
  const number = numberMaker(random);
  const rareShare = random.pick([0, 0.05]);
  const runs = random.list(runCount, (time) => {
    const hidden = random.chance(rareShare) ? random.pick(qualifiers) : undefined;
    if (hidden !== undefined) totals.forEach((columns) => columns.forEach((_, qualifier) => qualifier < hidden && columns.delete(qualifier)));
    const rows = distinct(random.list(1 + rowsInRun, () => random.pick(rowKeys))).map((key) => {
      const [columns, cleared] = [getOrAdd(totals, key, () => new Map()), random.chance(rareShare)];
      if (cleared) columns.clear();
      const cells = distinct(random.list(1 + random.below(cellsInRow), () => random.pick(qualifiers))).map((qualifier) => {
        const [make, value] = [random.chance(rareShare) ? deletion : random.chance(0.1) ? put : increment, number()];
        if (make === deletion) columns.delete(qualifier);
        else columns.set(qualifier, { sum: BigInt(value) + ((make === increment && columns.get(qualifier)?.sum) || 0n), time });
        return make(qualifier, value, random.chance(0.5) ? time : COMMIT_TIME);
      });
      return { key, cleared, cells };
    });
    const cut = random.below(rows.length);
    const files = [rows.slice(0, cut), rows.slice(cut)].filter((some) => some.length > 0).map((some, index) => writeFile(folder, `${time}-${index}`, some));
    return { folder, files, time, hidesBefore: hidden === undefined ? undefined : bytesOf(hidden) };
  });
  return { runs, expected: rowsOf(totals, (qualifier, { sum, time }) => put(qualifier, narrow(sum), time)) };
}

async function merge(runs, isBottom) {
  const folder = newFolder();
  const { files } = await engine.mergeRuns({ runs, folder, rules: engine.foldRules({ maxVersions: 1, ttlMilliseconds: Infinity }, isBottom, 0) }, {});
  const hidesBefore = runs.flatMap((run) => run.hidesBefore ?? []).sort(Buffer.compare).at(-1);
  return { folder, files, time: COMMIT_TIME, hidesBefore };
}

const rowsOfRun = ({ folder, files }) => readRows(files.map((info) => openFile(folder, info)));

forSeeds(t, 'a merge gives the totals, at once or with some neighbours merged first', 20, async (random) => {
  const [runCount, rowCount, qualifierCount] = random.pick([[1, 900, 2], [3, 2500, 1], [9, 300, 8], [5, 3, 3000], [70, 30, 3], [135, 8, 2]]);
  const keys = { rowKeys: random.list(rowCount, keyMaker(random)), qualifiers: random.list(qualifierCount, keyMaker(random)) };
  const { runs, expected } = randomRuns(random, newFolder(), { runCount, ...keys, rowsInRun: random.below(rowCount), cellsInRow: qualifierCount });
  assertRows(rowsOfRun(await merge(runs, true)), expected);
  const first = random.below(runCount);
  const count = 1 + random.below(runCount - first);
  assertRows(rowsOfRun(await merge(runs.toSpliced(first, count, await merge(runs.slice(first, first + count), first === 0)), true)), expected);
});

forSeeds(t, 'a large merge is divided among threads by key', 1, async (random) => {
  // Keys that do not compress make megabytes of few cells.
  const rowKeys = random.list(4000, () => random.list(50, () => random.below(2 ** 32).toString(36)).join(''));
  const { runs, expected } = randomRuns(random, newFolder(), { runCount: 5, rowKeys, qualifiers: ['', 'a', 'b'], rowsInRun: 3500, cellsInRow: 3 });
  const merged = await merge(runs, true);
  assert.ok(merged.files.length >= Math.min(2, availableParallelism()));
  assertRows(rowsOfRun(merged), expected);
});

const sumOf = (sizes) => sizes.reduce((sum, size) => sum + size, 0);

forSeeds(t, 'the policy bounds the runs, and the bytes rewritten', 30, (random) => {
  const count = random.pick([100, 1000]);
  const sizeOf = random.pick([
    () => 1 << 20,
    () => 1 + random.below(1 << 24),
    () => 2 ** (14 + random.below(14)),
    (index) => (index % 2 === 0 ? 1 << 26 : 100),
    (index) => Math.ceil(2 ** 30 * 0.99 ** index),
    (index) => 2 ** (30 - (index % 16)),
  ]);
  const added = random.list(count, sizeOf);
  const sizes = [];
  let rewrittenBytes = 0;
  for (const size of added) {
    sizes.push(size);
    const rewrittenOnceDone = rewrittenBytes + engine.compactionDebtBytes(sizes);
    for (let pick = engine.pickRuns(sizes); pick; pick = engine.pickRuns(sizes)) {
      assert.ok(pick.first >= 0 && pick.end - pick.first >= 2 && pick.end <= sizes.length);
      sizes.splice(pick.first, pick.end - pick.first, sumOf(sizes.slice(pick.first, pick.end)));
      rewrittenBytes += sizes[pick.first];
    }
    assert.ok(sizes.length <= MAX_RUNS, `${sizes.length} runs`);
    assert.equal(rewrittenBytes, rewrittenOnceDone);
  }
  assert.ok(rewrittenBytes <= sumOf(added) * Math.log2(count), `each byte was rewritten ${rewrittenBytes / sumOf(added)} times`);
});

t.test('the policy leaves a large base alone, and a minor compaction always has work', async (t) => {
  t.strictSame(engine.pickRuns([1e9, 1e6, 1e6, 1e6, 1e6]), { first: 1, end: 5 });
  t.equal(engine.pickRuns([1e9, 1e6]), undefined);
  t.strictSame(engine.pickSomeRuns([1e9, 1e6, 1e3]), { first: 1, end: 3 });
  t.equal(engine.pickSomeRuns([1e9]), undefined);
});
