// At every file operation of every job: the power is cut, the process is killed, or the operation fails.
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { open, StoreError, verify } from '../../dist/index.js';
import { newPath } from '../support/folders.js';
import { Random, seeds } from '../support/random.js';
import { afterCrash, describeTree, FaultyDisk, writeTree } from './faulty-disk.js';
import { JOBS, OPTIONS, recover, startingTree, stateOf, withStore } from './jobs.js';

const start = await startingTree();
const random = new Random(seeds(1)[0]);

/** Gives the work a new folder made from the tree, and a faulty disk over it. */
async function onFaultyDisk(tree, work) {
  const root = newPath();
  const disk = new FaultyDisk(root, tree);
  try {
    const result = await work(disk, join(root, 'store'), root);
    assert.deepEqual([...disk.opened.values()].map(({ path }) => path), [], 'descriptors are left open');
    return result;
  } finally {
    disk.release();
    rmSync(root, { recursive: true });
  }
}

async function onCopy(tree, work) {
  const root = newPath();
  writeTree(tree, root);
  return work(join(root, 'store'), root).finally(() => rmSync(root, { recursive: true }));
}

const explaining = (what) => (error) => Promise.reject(new Error(`${what}: ${error.message}`, { cause: error }));

/** Notes the disk before each operation of the work, when `allowed` states are right, and at its end, when the last is. */
async function momentsOf(disk, allowed, work) {
  const moments = [];
  disk.onOperation = ({ type, path }) => void moments.push({ what: `before ${type} ${path}`, tree: disk.snapshot(), allowed: [...allowed] });
  await work();
  disk.onOperation = () => undefined;
  return [...moments, { what: 'at the end', tree: disk.snapshot(), allowed: allowed.slice(-1) }];
}

/** A kill keeps all, and a power cut keeps what was synced and any part of the rest. Returns how many crashes differed. */
async function checkCrashes(moments, readState = recover) {
  const known = new Map();
  const fates = [() => true, () => false, ...seeds(1).map(() => () => random.chance(0.6))];
  for (const { what, tree, allowed } of moments) {
    for (const [index, lasts] of fates.entries()) {
      const image = afterCrash(tree, lasts);
      const [key, when] = [describeTree(image), `${index === 0 ? 'a kill' : 'a power cut'} ${what}`];
      if (!known.has(key)) known.set(key, await onCopy(image, readState).catch(explaining(when)));
      assert.ok(allowed.includes(known.get(key)), `${when} left "${known.get(key)}", not ${allowed.join(' or ')}`);
    }
  }
  return known.size;
}

const SPACE_OPERATIONS = ['create', 'write', 'sync', 'rename', 'makeFolder'];

/**
 * Calls `attempt(disk, folder, failing)` again and again, and in `failing(work)` fails the next operation each time.
 * That gives the work's error, if any, and the operation that failed. Returns how many faults were made.
 */
async function failEach(tree, attempt) {
  let faultCount = 0;
  for (const code of ['EIO', 'ENOSPC']) {
    for (let number = 1, failed = true; failed; number++) {
      failed = undefined;
      const failing = async (disk, work) => {
        let count = 0;
        disk.onOperation = (operation) => (code === 'EIO' || SPACE_OPERATIONS.includes(operation.type)) && ++count === number && (failed = operation) && code;
        const error = await work().then(() => undefined, (reason) => reason);
        disk.onOperation = () => undefined;
        if (error && !(error instanceof StoreError && [code === 'EIO' ? 'IO_ERROR' : 'DISK_FULL', 'OUTCOME_UNKNOWN', 'WRITES_STOPPED'].includes(error.code))) throw error;
        return { error, failed };
      };
      await onFaultyDisk(tree, (disk, folder, root) => attempt(disk, folder, (work) => failing(disk, work), root))
        .catch((error) => explaining(`${code} at ${failed?.type} ${failed?.path}`)(error));
      if (failed) faultCount++;
    }
  }
  return faultCount;
}

/** Only a failed write of the log, or a failed sync or switch of what the store already relies on, stops it. */
function mustStop({ type, path }) {
  const isRelied = /^store(\/\d+\.log|\/\w+\.ledger|\/MANIFEST\.new)?$/.test(path);
  return (type.startsWith('sync') && isRelied) || (type === 'write' && path.endsWith('.log')) || (type === 'rename' && path === 'store/MANIFEST');
}

async function checkLaterWrite(store, failed) {
  const refusal = await store.table('other').increment('a', 'c:n', 1).then(() => undefined, (error) => error.code);
  if (failed && mustStop(failed)) assert.equal(refusal, 'WRITES_STOPPED');
  // A folder that cannot be opened for the last sync of a commit stops it too.
  else if (failed?.path !== 'store') assert.equal(refusal, undefined);
}

for (const [name, { prepare, run, before, after, closes }] of Object.entries(JOBS)) {
  t.test(`${name} leaves the old state or the new`, async (t) => {
    const moments = await onFaultyDisk(start, (disk, folder) => withStore(folder, {}, async (store) => {
      await prepare?.(store);
      return momentsOf(disk, [before, after], () => run(store));
    }));
    t.ok((await checkCrashes(moments)) > 1, `after a crash at each of ${moments.length} operations`);

    const faultCount = await failEach(start, async (disk, folder, failing) => {
      const allowed = await withStore(folder, {}, async (store) => {
        await prepare?.(store);
        const { error, failed } = await failing(() => run(store));
        const states = !error ? [after] : error.code === 'OUTCOME_UNKNOWN' ? [before, after] : [before];
        if (closes) return states;
        assert.ok(states.includes(stateOf(store)), `the store reads ${stateOf(store)} after ${error?.message}`);
        await checkLaterWrite(store, failed);
        return states;
      }).catch((error) => (closes && error instanceof StoreError ? [after] : Promise.reject(error)));
      const state = await recover(folder);
      assert.ok(allowed.includes(state), `it left "${state}", not ${allowed.join(' or ')}`);
    });
    t.ok(faultCount >= moments.length - 1, `after each of ${faultCount} faults`);
  });
}

t.test('writes that outrun the log, wait on disk and fill it, each last if they were acknowledged', async (t) => {
  // Each write is a group of its own, and has a bit of the counter.
  const burst = (store, onEnd) => Promise.all([1, 2, 4, 8].map((delta) => {
    return store.table('t').increment('a'.repeat(60), 'c:n', delta).then(() => onEnd(delta, 'done'), (error) => onEnd(delta, error.code));
  }));
  const options = { memoryBytes: 1024 };
  const empty = await onFaultyDisk(undefined, (disk, folder) => withStore(folder, {}, () => undefined).then(() => disk.snapshot()));
  const moments = await onFaultyDisk(empty, (disk, folder) => withStore(folder, options, (store) => {
    const allowed = ['', 'c=1', 'c=3', 'c=7', 'c=15'];
    return momentsOf(disk, allowed, () => burst(store, () => allowed.shift()).then(() => store.flush()));
  }));
  t.ok(moments.some(({ what }) => what.endsWith('waiting-writes')) && moments.some(({ what }) => what.endsWith('02.log')));
  t.ok(await checkCrashes(moments));
  t.ok(await failEach(empty, async (_disk, folder, failing) => {
    const sums = { done: 0, OUTCOME_UNKNOWN: 0 };
    await withStore(folder, options, (store) => failing(() => burst(store, (delta, outcome) => (sums[outcome] += delta)).then(() => store.flush())));
    assert.equal(Number((await recover(folder)).slice(2)) & ~sums.OUTCOME_UNKNOWN, sums.done);
  }));
});

t.test('a new store is whole once its first write is', async (t) => {
  const create = (folder) => withStore(folder, {}, (store) => store.table('t').increment('a', 'c:n', 1));
  const moments = await onFaultyDisk(undefined, (disk, folder) => momentsOf(disk, ['', 'c=1'], () => create(folder)));
  t.ok(await checkCrashes(moments));

  // The first to try may have been killed before it made the folder's own name durable.
  const { tree } = moments.find(({ what }) => what.startsWith('before syncFolder'));
  t.ok(await checkCrashes((await onFaultyDisk(tree, (disk, folder) => momentsOf(disk, ['c=1'], () => create(folder)))).slice(-1)));

  t.ok(await failEach(undefined, async (_disk, folder, failing) => {
    const { error } = await failing(() => withStore(folder, {}, () => undefined));
    assert.equal(await recover(folder), '', error?.message);
  }));
});

t.test('recovery can itself be cut off or fail', async (t) => {
  const { prepare, run, before, after } = JOBS['a load'];
  const kills = await onFaultyDisk(start, (disk, folder) => withStore(folder, {}, async (store) => {
    await prepare(store);
    return momentsOf(disk, [before, after], () => run(store));
  }));
  // Between the rename and the sync of a flush's commit and of the load's, and with the load's ledger entry written in vain.
  const renames = kills.flatMap(({ what }, index) => (what === 'before rename store/MANIFEST' ? [index] : []));
  t.equal(renames.length, 2);
  for (const [index, state] of [[renames[0], before], [renames[0] + 1, before], [renames[1], before], [renames[1] + 1, after]]) {
    const { tree } = kills[index];
    const moments = await onFaultyDisk(tree, (disk, folder) => momentsOf(disk, [before, state], () => withStore(folder, {}, () => undefined)));
    t.ok(await checkCrashes(moments));
  }
  t.ok(await failEach(kills[renames[0]].tree, async (_disk, folder, failing) => {
    await failing(async () => (await open(folder, OPTIONS)).close());
    assert.equal(await recover(folder), before);
  }));
});

for (const isFirst of [true, false]) {
  t.test(`${isFirst ? 'a first' : 'a later'} backup that is cut off or fails spoils nothing, and can be run again`, async (t) => {
    const [earlier, later] = [isFirst ? 'no backup' : 'c=111 d=1 A B', 'c=112 d=102 B A'];
    const prepare = async (store, root) => {
      if (!isFirst) await store.backup(join(root, 'backup'));
      await JOBS['a replace'].run(store);
      await JOBS['a flush'].prepare(store);
    };
    const readBackup = (root) => withStore(join(root, 'backup'), { readOnly: true }, stateOf).catch((error) => (error.code === 'NOT_A_STORE' ? 'no backup' : Promise.reject(error)));
    const finish = async (folder, root) => {
      const state = await readBackup(root);
      if (state !== 'no backup') assert.deepEqual((await verify(join(root, 'backup'))).damage, []);
      await withStore(folder, { readOnly: true }, (store) => store.backup(join(root, 'backup')));
      assert.equal(await readBackup(root), later);
      return state;
    };
    let prepared;
    const moments = await onFaultyDisk(start, (disk, folder, root) => withStore(folder, {}, async (store) => {
      await prepare(store, root);
      prepared = disk.snapshot();
      return momentsOf(disk, [earlier, later], () => store.backup(join(root, 'backup')));
    }));
    t.ok(await checkCrashes(moments, finish));
    if (isFirst) return;
    t.ok(await failEach(prepared, async (_disk, folder, failing, root) => {
      const { error } = await withStore(folder, { readOnly: true }, (store) => failing(() => store.backup(join(root, 'backup'))));
      assert.ok((error ? [earlier, later] : [later]).includes(await finish(folder, root)));
    }));
  });
}
