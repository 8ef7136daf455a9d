// The library in one process: limits and misuse, handles, events, aborts, and races that a held sync makes certain.
import { mkdirSync, readdirSync, readlinkSync, rmSync, writeFileSync } from 'node:fs';
import { once } from 'node:events';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import t from 'tap';
import { build, open, verify } from '../../dist/index.js';
import { disk, STALL_RUNS } from '../../dist/internals.js';
import { newPath, skipSyncs } from '../support/folders.js';
import { Random } from '../support/random.js';
import { catchUp, copyOf, holdNextSync } from '../support/stores.js';

skipSyncs();
const DAY = 86_400_000;

async function openFor(t, options, folder = newPath()) {
  const store = await open(folder, options);
  t.teardown(() => store.close());
  return { store, table: store.table('t'), folder };
}

const one = (delta, column = 'c:n') => [{ row: 'a', column, delta }];
const namesOf = (folder, suffix) => readdirSync(folder).filter((name) => name.endsWith(suffix));

/** Cells whose keys do not compress, so that a few thousand are work enough for a thread. */
function bulkyCells(count) {
  const random = new Random(count);
  return random.list(count, () => ({ row: random.list(100, () => random.below(2 ** 32).toString(36)).join(''), column: 'c:n', delta: 1 }));
}

t.test('what is past a limit or of the wrong type is refused before anything is written', async (t) => {
  const { store, table } = await openFor(t);
  const cyclic = {};
  cyclic.self = cyclic;
  const refused = {
    RangeError: [
      () => table.increment('x'.repeat(32_768), 'c:n'), () => table.increment('é'.repeat(16_384), 'c:n'), () => table.delete(Buffer.alloc(32_768)),
      () => table.increment('a', `c:${'q'.repeat(32_768)}`), () => table.increment('a', `${'f'.repeat(256)}:n`), () => table.increment('a', ':n'),
      () => table.increment(['a\0b'], 'c:n'), () => table.increment('a', 'c:n', 1.5), () => table.increment('a', 'c:n', NaN),
      () => table.increment('a', 'c:n', 2 ** 53), () => table.increment('a', 'c:n', 2n ** 63n), () => table.put('a', 'c:n', -(2n ** 63n) - 1n),
      () => table.put('a', 'c:n', Buffer.alloc((16 << 20) + 1)), () => table.put('a', 'c:n', cyclic), () => store.table(''),
      () => table.configure('c', { maxVersions: 0 }), () => table.configure('c', { ttlSeconds: 0.5 }), () => table.configure('c:n', {}),
      () => table.scan({ limit: -1 }), () => table.top(-1), () => open(newPath(), { memoryBytes: 1 }), () => open(newPath(), { undoDays: -1 }),
    ],
    TypeError: [
      () => table.increment('a', 'c:n', '1'), () => table.increment('a', 'c:n', null), () => table.increment(1, 'c:n'), () => table.increment('a', 'n'),
      () => table.increment('\ud800', 'c:n'), () => table.increment('a', 'c:\ud800'), () => table.put('a', 'c:n', undefined), () => table.put('a', 'c:n', { call() {} }),
      () => table.put('a', 'c:n', Promise.resolve(1)), () => table.put('a', 'c:n', [new WeakMap()]), () => build(5, one(1)),
      () => table.delete(), () => table.delete('a', null), () => table.get('a'), () => table.get(undefined, 'c:n'), () => store.table(), () => store.unload(),
      () => table.scan({ prefx: 'a' }), () => table.row('a', { limit: 1 }), () => table.configure('c', { ttl: 1 }), () => table.expire('c'), () => store.compact({ minor: true }),
      () => table.load(one(1)), () => table.load(one(1), { id: 'A', dryrun: true }), () => table.load(7, { id: 'A' }), () => store.backup(),
      () => open(), () => open(newPath(), { readonly: true }), () => open(newPath(), { readOnly: true, shared: true }), () => open(newPath(), { now: () => 'noon' }),
    ],
  };
  for (const [name, calls] of Object.entries(refused)) for (const call of calls) await t.rejects(async () => call(), { name }, String(call));
  t.strictSame([store.tables(), store.loads(), store.stats().logBytes], [[], [], 0]);
});

t.test('keys, names and values at their limits are kept', async (t) => {
  const { store } = await openFor(t);
  const [table, row, column] = [store.table('t'.repeat(255)), Buffer.alloc(32_767, 255), `${'f'.repeat(255)}:${'q'.repeat(32_767)}`];
  const value = Buffer.alloc((16 << 20) - 5, 7);
  await table.put(row, column, value);
  t.ok(table.get(row, column).equals(value));
  await store.compact();
  t.ok(table.row(row).get(column).equals(value));
});

t.test('a batch skips a write that it refuses, has a limit, and is committed once', async (t) => {
  const { store, table } = await openFor(t);
  const batch = store.batch().increment('t', 'a', 'c:n', 1);
  t.throws(() => batch.increment('u', 'x'.repeat(40_000), 'd:n'), RangeError);
  await batch.increment('t', 'a', 'c:n', 2).commit();
  await t.rejects(batch.commit(), TypeError);
  t.strictSame([table.get('a', 'c:n'), store.tables().length], [3, 1]);
  const [large, value] = [store.batch(), Buffer.alloc(15 << 20)];
  t.throws(() => ['a', 'b', 'c', 'd', 'e'].forEach((row) => large.put('t', row, 'c:n', value)), { name: 'RangeError', message: /batch/ });
});

t.test('the store keeps its own copy of what it is given, and gives out copies', async (t) => {
  const { store, table } = await openFor(t);
  const [row, value] = [Buffer.from('a'), Buffer.from('abc')];
  const written = table.put(row, 'c:n', value);
  [row, value].forEach((bytes) => bytes.fill(0));
  await written;
  for (const step of ['in the memstore', 'in a file']) {
    table.get('a', 'c:n').fill(0);
    for (const cell of table.scan()) cell.value.fill(0);
    t.strictSame(table.get('a', 'c:n'), Buffer.from('abc'), step);
    await store.flush();
  }
});

const WRITES = [
  ({ table }) => table.increment('a', 'c:n'), ({ table }) => table.put('a', 'c:n', 1), ({ table }) => table.delete('a'), ({ table }) => table.load(one(1), { id: 'B' }),
  ({ table }) => table.configure('c', {}), ({ table }) => table.expire('c', 'z'), ({ batch }) => batch.commit(), ({ store }) => store.unload('A'),
  ({ store }) => store.flush(), ({ store }) => store.compact(),
];
const READS = [
  ({ table }) => table.get('a', 'c:n'), ({ table }) => table.row('a'), ({ table }) => table.scan(), ({ table }) => table.sum(), ({ store }) => store.table('t'),
  ({ store }) => store.stats(), ({ store }) => store.loads(), ({ store }) => store.snapshot(), ({ store }) => store.batch(), ({ store }) => store.backup(newPath()),
  ({ scan }) => [...scan], ({ rows }) => [...rows], ({ snapshot }) => snapshot.table('t').get('a', 'c:n'),
];

t.test('a read-only handle takes no write, and a closed one nothing at all', async (t) => {
  const writer = await openFor(t);
  await writer.table.load(one(5), { id: 'A' });
  const [writing, reading] = [writer, await openFor(t, { readOnly: true }, writer.folder)].map(({ store, table }) => {
    return { store, table, batch: store.batch().increment('t', 'a', 'c:n'), scan: table.scan(), rows: table.rows(), snapshot: store.snapshot() };
  });
  for (const call of WRITES) await t.rejects(async () => call(reading), { code: 'READ_ONLY' }, String(call));
  for (const handle of [reading, writing]) {
    await Promise.all([handle.store.close(), handle.store.close()]);
    for (const call of [...READS, ...WRITES]) await t.rejects(async () => call(handle), { code: 'CLOSED' }, String(call));
  }
});

for (const shared of [false, true]) {
  t.test(`calls that nobody waits for take effect in order, and close waits for them${shared ? ', on a shared handle' : ''}`, async (t) => {
    const { store, table, folder } = await openFor(t, { shared });
    const calls = [
      table.configure('cash', { scale: 2 }), table.increment('a', 'cash:n', 14.99), table.increment('a', 'c:m', 1), table.put('a', 'c:n', 10), table.expire('c', 'n'),
      table.increment('a', 'c:m', 2), store.flush(), table.increment('a', 'c:n', 1), table.load(one(100), { id: 'A' }), store.compact(),
    ];
    await store.close();
    await Promise.all(calls);
    t.strictSame((await openFor(t, { readOnly: true }, folder)).table.row('a').toJSON(), { 'c:m': 2, 'c:n': 111, 'cash:n': '14.99' });
  });
}

t.test('the writes of one turn share a sync, and none is read before it is durable', async (t) => {
  const { table } = await openFor(t);
  const sync = holdNextSync();
  const syncs = t.capture(disk, 'syncFolder', disk.syncFolder);
  const writes = Array.from({ length: 100 }, () => table.increment('a', 'c:n'));
  await sync.reached;
  t.equal(table.get('a', 'c:n'), undefined);
  sync.release();
  await writes[0];
  t.strictSame([table.get('a', 'c:n'), syncs().length], [100, 1]);
});

t.test('a family keeps the scale of its first write', async (t) => {
  const { store, table } = await openFor(t);
  const early = store.batch().increment('t', 'a', 'c:n', 1);
  await table.load(one('9.99'), { id: 'A', scale: 2 });
  await table.increment('a', 'c:n', 5);
  await t.rejects(early.commit(), { code: 'BAD_INPUT', message: /scale 2, not 0/ });
  await t.rejects(table.load(one(1), { id: 'B', scale: 0 }), { code: 'BAD_INPUT' });
  await t.rejects(table.configure('c', { scale: 3 }), { code: 'BAD_INPUT' });
  await t.rejects(table.increment('a', 'c:n', 0.001), RangeError);
  t.strictSame([table.get('a', 'c:n'), table.counter('a', 'c:n'), table.sum(), table.top(1)[0].value], ['14.99', 14.99, '14.99', '14.99']);
});

t.test('a scan and a snapshot read one moment, and let go of its files when they end', async (t) => {
  const { store, table, folder } = await openFor(t, { undoDays: 0, cacheBytes: 0 });
  await table.load(bulkyCells(200), { id: 'A' });
  await table.increment('~', 'c:n', 1);
  const [scan, snapshot] = [table.scan(), store.snapshot()];
  scan.next();
  await table.increment('~', 'c:n', 1000);
  await store.compact();
  t.strictSame([[...scan].reduce((sum, { value }) => sum + value, 1), snapshot.table('t').sum(), table.sum()], [201, 201, 1201]);
  t.equal(namesOf(folder, '.cells').length, 2);
  snapshot.close();
  t.throws(() => snapshot.table('t').sum(), { code: 'CLOSED' });
  t.equal(namesOf(await copyOf(store), '.cells').length, 1);
});

t.test('events and stats tell what happened', async (t) => {
  const lines = [];
  const { store, table } = await openFor(t, { autoCompact: false, logger: { info: (line) => lines.push(line), error: t.fail } });
  const events = [];
  for (const name of ['load', 'flush', 'compaction']) store.on(name, (details) => events.push([name, details]));
  await table.load(Array.from({ length: 30 }, (_, row) => ({ row: `${row}`, column: 'c:n', value: 'text' })), { id: 'A' });
  await Promise.all(Array.from({ length: 30 }, (_, row) => table.increment(`${row}`, 'c:n')));
  await store.flush();
  t.match(store.stats(), { runs: 2, cells: 60, pendingIncrements: 30, undoBytes: 0, logBytes: 0 });
  await store.compact();
  t.match(store.stats(), { runs: 1, cells: 30, pendingIncrements: 0, ignoredIncrements: 30, tables: [{ name: 't', families: [{ name: 'c', runs: 1 }] }] });
  t.equal(lines.length, 10, 'the log is rate-limited');
  t.match(events, [['load', { id: 'A', cells: 30, replaced: false }], ['flush', { families: [{ table: 't', family: 'c' }] }], ['compaction', { major: true, runs: 2 }]]);
});

t.test('a background compaction that fails says so, loses nothing and is tried again', async (t) => {
  const lines = [];
  const { store, table } = await openFor(t, { logger: { info: t.fail, error: (line) => lines.push(line) } });
  for (const id of 'ABC') await table.load(one(1), { id });
  const { open: openFile } = disk;
  const failing = once(store, 'backgroundError');
  store.once('load', () => (disk.open = () => {
    disk.open = openFile;
    throw Object.assign(new Error('ENOSPC'), { code: 'ENOSPC' });
  }));
  await table.load(one(1), { id: 'D' });
  t.match([await failing, lines], [[{ code: 'DISK_FULL' }], [/disk is full/]]);
  await Promise.all([once(store, 'compaction'), table.load(one(1), { id: 'E' })]);
  t.strictSame([table.get('a', 'c:n'), store.stats().runs], [5, 1]);
});

t.test('the data kept for undo goes after undoDays, which the store remembers, and the id stays taken', async (t) => {
  let now = 0;
  const first = await openFor(t, { undoDays: 2, now: () => now });
  await first.table.load(one(5), { id: 'A' });
  await first.store.compact();
  t.ok(first.store.stats().undoBytes > 0);
  await first.store.close();
  now = 2 * DAY;
  await (await open(first.folder, { now: () => now })).close();
  const { store, table, folder } = await openFor(t, { undoDays: 100, now: () => now }, first.folder);
  await t.rejects(store.unload('A'), { code: 'UNDO_EXPIRED' });
  await t.rejects(store.unload('B'), { code: 'NOT_FOUND' });
  t.strictSame([store.stats().undoBytes, namesOf(folder, '.cells').length, (await table.load(one(5), { id: 'A' })).applied], [0, 1, false]);
});

t.test('a compaction frees the rows that an expire has emptied', async (t) => {
  const { store, table } = await openFor(t);
  await table.load(bulkyCells(100), { id: 'A' });
  await table.expire('c', 'z');
  await store.compact();
  t.equal(store.stats().liveBytes, 0);
});

t.test('a history that expires while it is being merged is dropped', async (t) => {
  let now = 0;
  const first = await openFor(t, { autoCompact: false, now: () => now });
  for (let count = 0; count < 4; count++) await first.table.increment('a', 'c:n').then(() => first.store.flush());
  await first.table.load(one(5), { id: 'A' });
  await first.store.compact();
  await first.store.close();
  const sync = holdNextSync();
  const { store, folder } = await openFor(t, { now: () => now }, first.folder);
  await sync.reached;
  now = 45 * DAY;
  sync.release();
  await store.close();
  t.equal(namesOf(folder, '.cells').length, 1);
});

t.test('an unload that overtakes a compaction is not undone by it', async (t) => {
  const { store, table } = await openFor(t);
  for (const delta of [1, 10, 100]) await table.load(one(delta), { id: `${delta}` });
  const sync = holdNextSync();
  const compaction = store.compact();
  await sync.reached;
  await store.unload('10');
  sync.release();
  await compaction;
  t.strictSame([table.get('a', 'c:n'), store.stats().runs], [101, 1]);
});

t.test('loads faster than compaction wait for it', async (t) => {
  const first = await openFor(t, { autoCompact: false });
  for (const id of 'ABCD') await first.table.load(one(1), { id });
  await first.store.close();
  const sync = holdNextSync();
  const { store, table } = await openFor(t, {}, first.folder);
  await sync.reached;
  let mostRuns = 0;
  store.on('load', () => {
    mostRuns = Math.max(mostRuns, store.stats().runs);
    // Long enough for several more loads, if nothing held them back.
    if (store.stats().runs === STALL_RUNS) setTimeout(sync.release, 50);
  });
  for (let count = 0; count < 2 * STALL_RUNS; count++) await table.load(one(1), { id: `${count}` });
  t.strictSame([mostRuns, table.get('a', 'c:n')], [STALL_RUNS, 4 + 2 * STALL_RUNS]);
});

t.test('an abort ends a job with its reason, and changes nothing', async (t) => {
  const { store, table, folder } = await openFor(t);
  for (const count of [2000, 2001]) await table.load(bulkyCells(count), { id: `${count}` });
  const [names, reason] = [readdirSync(folder), new Error('Enough.')];
  const jobs = [(options) => table.load(bulkyCells(3000), { id: 'A', ...options }), (options) => store.compact(options), (options) => store.backup(newPath(), options), (options) => verify(folder, options)];
  for (const job of jobs) {
    const controller = new AbortController();
    await t.rejects(job({ signal: controller.signal, onProgress: () => controller.abort(reason) }), reason, String(job));
    await t.rejects(job({ signal: controller.signal }), reason, 'and if it came before');
  }
  const controller = new AbortController();
  const sync = holdNextSync();
  const write = table.increment('a', 'c:n');
  await sync.reached;
  const waiting = table.load([], { id: 'B', signal: controller.signal });
  setTimeout(() => sync.release(controller.abort(reason)), 20);
  await t.rejects(waiting, reason, 'a load that waits for its turn');
  await write;
  t.strictSame([table.sum(), store.loads().length, namesOf(folder, '.work')], [4002, 2, []]);
  t.strictSame(names.filter((name) => !readdirSync(folder).includes(name)), []);
});

t.test('a worker that dies fails its job, and loses nothing', async (t) => {
  const { store, table, folder } = await openFor(t);
  const dying = async (job) => {
    const { postMessage } = Worker.prototype;
    Worker.prototype.postMessage = function (...message) {
      Worker.prototype.postMessage = postMessage;
      void this.terminate();
      this.postMessage(...message);
    };
    await t.rejects(job(), { code: 'WORKER_DIED' });
    t.strictSame([table.sum(), namesOf(folder, '.work')], [4000, []]);
    await job();
  };
  await Promise.all(bulkyCells(4000).map(({ row }) => table.increment(row, 'c:n')));
  await dying(() => store.flush());
  await dying(() => store.compact());
  t.match([table.sum(), store.stats()], [4000, { runs: 1, logBytes: 0, pendingIncrements: 0 }]);
});

t.test('a follower reads the load of a history that has been replaced, and starts afresh on a new store', async (t) => {
  const { store, table, folder } = await openFor(t);
  await table.load(one(5), { id: 'A' });
  await store.compact();
  const follower = await openFor(t, { readOnly: true }, folder);
  await table.increment('a', 'c:n', 1);
  await store.compact();
  t.equal(follower.table.sum({ load: 'A' }), 5);
  await table.increment('a', 'c:n', 1);
  t.equal(catchUp(follower.store).table('t').sum(), 7);
  await store.close();
  rmSync(folder, { recursive: true });
  await (await openFor(t, {}, folder)).table.increment('a', 'c:n', 100);
  t.strictSame([catchUp(follower.store).table('t').sum(), follower.store.loads()], [100, []]);
});

t.test('a backup copies only new files, and goes nowhere that it could do harm', async (t) => {
  const { store, table, folder } = await openFor(t);
  const [backup, foreign] = [newPath(), newPath()];
  await table.load(bulkyCells(100), { id: 'A' });
  const first = await store.backup(backup);
  t.match(await store.backup(backup), { files: 2, copiedFiles: 0 });
  await table.increment('a', 'c:n');
  const second = await store.backup(backup);
  t.ok(second.copiedFiles === 1 && second.copiedBytes < first.copiedBytes / 10);

  mkdirSync(foreign);
  writeFileSync(join(foreign, 'notes.txt'), 'mine');
  const restored = await openFor(t, {}, backup);
  await t.rejects(restored.store.backup(folder), { code: 'BAD_INPUT', message: /written to/ });
  await restored.table.configure('c', { maxVersions: 2, confirm: true });
  t.equal(restored.table.sum(), 101);
  await restored.store.close();
  const refusals = [[folder, /the store itself/], [join(folder, 'inner'), /inside it/], [foreign, /notes\.txt/], [(await openFor(t)).folder, /another store/], [backup, /written to/]];
  for (const [destination, message] of refusals) await t.rejects(store.backup(destination), { code: 'BAD_INPUT', message });
});

t.test('a copy that has gone its own way does not replace a backup that has other loads', async (t) => {
  const { store, table } = await openFor(t);
  const [backup, copy] = [newPath(), newPath()];
  await table.load(one(1), { id: 'A' });
  await store.backup(copy);
  await table.load(one(2), { id: 'B' });
  await store.backup(backup);
  const other = await openFor(t, {}, copy);
  await t.rejects(other.store.backup(backup), { code: 'BAD_INPUT', message: /loads that this store lacks/ });
  await other.table.load(one(3), { id: 'a longer id' });
  await t.rejects(other.store.backup(backup), { code: 'BAD_INPUT', message: /loads that this store lacks/ });
  await other.store.close();
});

t.test('a row with bigints at any depth can be made JSON', async (t) => {
  const { table } = await openFor(t);
  await table.put('a', 'c:n', { list: [2n ** 60n] });
  t.equal(JSON.stringify(table.row('a')), '{"c:n":{"list":["1152921504606846976"]}}');
});

t.test('no descriptor is left open', { skip: process.platform !== 'linux' }, async (t) => {
  const pathOf = (descriptor) => {
    try {
      return readlinkSync(`/proc/self/fd/${descriptor}`);
    } catch {
      return 'the listing itself';
    }
  };
  const { store, table } = await openFor(t, { rowMemoryBytes: 0 });
  await table.load(one(1), { id: 'A' });
  t.equal(table.row('a').size, 1);
  table.scan().next();
  store.snapshot();
  await store.close();
  t.strictSame(readdirSync('/proc/self/fd').map(pathOf).filter((path) => path.includes('sumstone-')), []);
});
