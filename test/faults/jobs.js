// The jobs that faults are thrown at, the store that they start from, and how a store's state is told.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { open, Store } from '../../dist/index.js';
import { newPath } from '../support/folders.js';
import { FaultyDisk } from './faulty-disk.js';

export const OPTIONS = { autoCompact: false, now: () => 1_800_000_000_000, logger: { info() {}, error() {} } };

const cells = (delta) => [{ row: 'a', column: 'c:n', delta }, { row: 'a', column: 'd:n', delta }];

/** Load A lies in a history, under load B and a flushed write. */
export async function startingTree() {
  const root = newPath();
  const store = await open(join(root, 'store'), OPTIONS);
  const table = store.table('t');
  await table.load(cells(1), { id: 'A' });
  await store.compact();
  await table.load(cells(10).slice(0, 1), { id: 'B' });
  await table.increment('a', 'c:n', 100);
  await store.close();
  return FaultyDisk.treeOf(root);
}

const withLog = (store) => store.table('t').increment('a', 'd:n', 100);
const addToBoth = (store) => store.batch().increment('t', 'a', 'c:n', 1000).increment('t', 'a', 'd:n', 1000).commit();

/** `before` and `after` are what `stateOf` gives. `prepare` meets no fault. */
export const JOBS = {
  'the first write to a log': { run: addToBoth, before: 'c=111 d=1 A B', after: 'c=1111 d=1001 A B' },
  'a later write': { prepare: withLog, run: addToBoth, before: 'c=111 d=101 A B', after: 'c=1111 d=1101 A B' },
  'a flush': { prepare: withLog, run: (store) => store.flush(), before: 'c=111 d=101 A B', after: 'c=111 d=101 A B' },
  'a load': { prepare: withLog, run: (store) => store.table('t').load(cells(1000), { id: 'C' }), before: 'c=111 d=101 A B', after: 'c=1111 d=1101 A B C' },
  'a replace': { run: (store) => store.table('t').load(cells(2), { id: 'A', replace: true }), before: 'c=111 d=1 A B', after: 'c=112 d=2 B A' },
  'an unload': { run: (store) => store.unload('A'), before: 'c=111 d=1 A B', after: 'c=110 B' },
  'an expire': { run: (store) => store.table('t').expire('d', 'z'), before: 'c=111 d=1 A B', after: 'c=111 A B' },
  'a compaction': { run: (store) => store.compact(), before: 'c=111 d=1 A B', after: 'c=111 d=1 A B' },
  'a close': { prepare: withLog, run: (store) => store.close(), before: 'c=111 d=101 A B', after: 'c=111 d=101 A B', closes: true },
};

/** The counters of table t, and the loads that count. */
export function stateOf(store) {
  const counters = Array.from(store.table('t').scan(), ({ family, value }) => `${family}=${value}`);
  return [...counters, ...store.loads().filter(({ status }) => status === 'loaded').map(({ id }) => id)].join(' ');
}

export async function withStore(folder, options, use) {
  const store = await open(folder, { ...OPTIONS, ...options });
  try {
    return await use(store);
  } finally {
    await store.close();
  }
}

/** Opens the store as a reader and then as its writer, who must see the same and leave no litter. Returns its state. */
export async function recover(folder) {
  const seen = await withStore(folder, { readOnly: true }, stateOf).catch((error) => (error.code === 'NOT_A_STORE' ? '' : Promise.reject(error)));
  const needed = await withStore(folder, {}, (store) => {
    assert.equal(stateOf(store), seen);
    // What undo would need is read too.
    const added = store.loads().filter(({ undoUntil }) => undoUntil).map(({ id, total }) => store.table('t').sum({ load: id, columns: ['c', 'd'] }) - total);
    assert.ok(added.every((difference) => difference === 0));
    const { manifest: { families, ledger }, histories } = Store.sessionOf(store).contents;
    return ['MANIFEST', ...(ledger.sizeBytes > 0 ? [ledger.name] : []), ...histories.fileNamesOf(families.flatMap(({ runs }) => runs))];
  });
  assert.deepEqual(readdirSync(folder).sort(), needed.sort());
  return seen;
}
