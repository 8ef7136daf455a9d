// Damage is reported, and never returned as data.
import assert from 'node:assert/strict';
import { appendFileSync, cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import t from 'tap';
import { open, verify } from '../../dist/index.js';
import { newPath, skipSyncs } from '../support/folders.js';
import { Random, seeds } from '../support/random.js';
import { copyOf, holdNextSync } from '../support/stores.js';
import { OPTIONS, withStore } from './jobs.js';

skipSyncs();

/** One of each kind of file: a merged run, its history and the load in that, a flushed run, the ledger and the manifest. */
const sound = newPath();
await withStore(sound, {}, async (store) => {
  await store.table('t').load([{ row: 'a', column: 'c:n', delta: 5 }, { row: 'b', column: 'c:text', value: 'abc' }], { id: 'A' });
  await store.compact();
  await store.table('t').increment('a', 'c:n', 2);
});

function copyOfSound() {
  const folder = newPath();
  cpSync(sound, folder, { recursive: true });
  return folder;
}

const valuesOf = (cells) => Array.from(cells, ({ value }) => value);
const READS = [
  [(store) => store.table('t').get('a', 'c:n'), 7],
  [(store) => store.table('t').get('b', 'c:text'), 'abc'],
  [(store) => valuesOf(store.table('t').scan()), [7, 'abc']],
  [(store) => store.table('t').sum({ reverse: true }), 7],
  [(store) => valuesOf(store.table('t').scan({ load: 'A' })), [5, 'abc']],
  [(store) => store.loads().map(({ id, total }) => [id, total]), [['A', 5]]],
];

/** `verify` must name the file, and each read must be right or name it too. */
async function assertReported(folder, name, codes = ['CORRUPT']) {
  const isReport = (error) => assert.ok(codes.includes(error.code) && error.message.includes(name), error);
  const { ok, damage } = await verify(folder);
  assert.deepEqual([ok, damage.map(({ path }) => path)], [false, [join(folder, name)]]);
  await withStore(folder, { readOnly: true }, (store) => {
    for (const [read, expected] of READS) {
      try {
        assert.deepEqual(read(store), expected);
      } catch (error) {
        isReport(error);
      }
    }
  }).catch(isReport);
}

function withByteChanged(bytes, at, mask = 1) {
  const changed = Buffer.from(bytes);
  changed[at] ^= mask;
  return changed;
}

t.test('with any one byte changed, verify fails and no read is wrong', async (t) => {
  const [folder, random] = [copyOfSound(), new Random(seeds(1)[0])];
  t.strictSame(readdirSync(folder).map((name) => name.replace(/.*\./, '')).sort(), ['MANIFEST', 'cells', 'cells', 'cells', 'history', 'ledger']);
  for (const name of readdirSync(folder)) {
    const bytes = readFileSync(join(folder, name));
    for (let at = 0; at < bytes.length; at++) {
      writeFileSync(join(folder, name), withByteChanged(bytes, at, 1 + random.below(255)), { flag: 'r+' });
      await assertReported(folder, name).catch((error) => assert.fail(`Byte ${at} of ${name}: ${error.message}`));
    }
    writeFileSync(join(folder, name), bytes);
  }
  t.match(await verify(folder), { ok: true, files: 3 });
});

t.test('a file that is cut, missing, or another in its place is reported', async (t) => {
  const folder = copyOfSound();
  const names = readdirSync(folder);
  for (const name of names) {
    const [path, bytes] = [join(folder, name), readFileSync(join(folder, name))];
    const other = readFileSync(join(folder, names.find((each) => each !== name && each.endsWith('.cells'))));
    for (const wrong of [other, ...[0, 1, 12, bytes.length >> 1, bytes.length - 4, bytes.length - 1].map((length) => bytes.subarray(0, length))]) {
      writeFileSync(path, wrong);
      await assertReported(folder, name);
    }
    rmSync(path);
    if (name === 'MANIFEST') await t.rejects(open(folder), { code: 'CORRUPT', message: /no MANIFEST/ });
    else await assertReported(folder, name);
    writeFileSync(path, bytes);
  }
  t.strictSame(readdirSync(folder), names);
});

t.test('a damaged block is found by a long scan, a compaction and a backup, which change nothing', async (t) => {
  const folder = newPath();
  const cells = Array.from({ length: 30_000 }, (_, index) => ({ row: `row ${1e5 + index}`, column: 'c:n', delta: index }));
  await withStore(folder, {}, (store) => store.table('t').load(cells, { id: 'A' }));
  const names = readdirSync(folder);
  const path = join(folder, names.find((name) => name.endsWith('.cells')));
  writeFileSync(path, withByteChanged(readFileSync(path), 80_000));
  const report = { code: 'CORRUPT', message: new RegExp(`${path} is damaged at byte [78]\\d{4}:`) };
  await withStore(folder, {}, async (store) => {
    t.equal(store.table('t').get('row 100007', 'c:n'), 7);
    t.throws(() => store.table('t').sum(), report);
    await t.rejects(store.compact(), report);
    await t.rejects(store.backup(newPath()), report);
  });
  t.strictSame(readdirSync(folder), names);
  t.match((await verify(folder)).damage, [{ path, table: 't', family: 'c', isLive: true, firstRow: Buffer.from('row 100000'), lastRow: Buffer.from('row 129999') }]);
});

function damagedCopy(suffix) {
  const folder = copyOfSound();
  const path = join(folder, readdirSync(folder).find((name) => name.endsWith(suffix)));
  writeFileSync(path, withByteChanged(readFileSync(path), 30));
  return folder;
}

t.test('a damaged history stops undo but no write, and giving up undo mends the store', async (t) => {
  const folder = damagedCopy('.history');
  await withStore(folder, {}, async (store) => {
    await t.rejects(store.unload('A'), { code: 'CORRUPT' });
    await store.table('t').increment('a', 'c:n');
  });
  t.strictSame(readdirSync(sound).filter((name) => !existsSync(join(folder, name))), []);
  await withStore(folder, { undoDays: 0 }, (store) => store.compact());
  t.equal(await withStore(folder, {}, (store) => store.table('t').get('a', 'c:n')), 8);
  const report = await verify(folder);
  t.strictSame([report.ok, report.files], [true, readdirSync(folder).filter((name) => name.endsWith('.cells')).length]);
});

t.test('a damaged ledger refuses loads, which it could count twice, and a writer removes nothing of a damaged store', async (t) => {
  for (const suffix of ['.ledger', 'MANIFEST']) {
    const folder = damagedCopy(suffix);
    await t.rejects(withStore(folder, {}, (store) => store.table('t').load([], { id: 'A' })), { code: 'CORRUPT' });
    t.strictSame(readdirSync(folder), readdirSync(sound));
  }
});

t.test('an entry that was written to the ledger in vain does not count', async (t) => {
  const folder = copyOfSound();
  const path = join(folder, readdirSync(folder).find((name) => name.endsWith('.ledger')));
  const bytes = readFileSync(path);
  appendFileSync(path, bytes);
  t.equal(await withStore(folder, {}, (store) => store.loads().length), 1);
  t.strictSame(readFileSync(path), bytes);
});

/** A killed store whose log has the commits +1, +10 and +100, and where each of them ends. */
async function killedStore() {
  const folder = await withStore(newPath(), {}, async (store) => {
    for (const delta of [1, 10, 100]) await store.table('t').increment('a', 'c:n', delta);
    return copyOf(store);
  });
  const path = join(folder, '00000001.log');
  const frameBytes = readFileSync(path).indexOf('FRAM', 1);
  return { folder, path, frameBytes, bytes: readFileSync(path).subarray(0, 3 * frameBytes + 20) };
}

const counterAt = (folder, options) => withStore(folder, options, (store) => store.table('t').counter('a', 'c:n'));

t.test('a torn tail of the log is dropped, wherever it is cut', async (t) => {
  const { folder, path, frameBytes, bytes } = await killedStore();
  for (let length = 0; length <= bytes.length; length++) {
    for (const torn of [bytes.subarray(0, length), Buffer.concat([bytes.subarray(0, length)], 1000)]) {
      writeFileSync(path, torn);
      assert.equal(await counterAt(folder, { readOnly: true }), [0, 1, 11, 111][Math.floor(length / frameBytes)]);
    }
  }
  writeFileSync(path, bytes.subarray(0, 3 * frameBytes - 1));
  await withStore(folder, {}, (store) => store.table('t').increment('a', 'c:n', 1000));
  t.equal(await counterAt(folder), 1011);
});

t.test('damage before the tail of the log is reported, and the log is kept', async (t) => {
  const { folder, path, frameBytes, bytes } = await killedStore();
  for (let at = 0; at < 2 * frameBytes; at++) {
    writeFileSync(path, withByteChanged(bytes, at));
    await assert.rejects(counterAt(folder, { readOnly: at % 2 === 0 }), { code: 'CORRUPT', message: new RegExp(`${path} is damaged at byte ${at - (at % frameBytes)}:`) });
  }
  t.match(await verify(folder), { ok: false, damage: [{ path }] });
  writeFileSync(path, bytes);
  t.equal(await counterAt(folder), 111);
});

t.test('a log with a later one after it may be neither torn nor missing', async (t) => {
  const folder = await withStore(newPath(), {}, async (store) => {
    await store.table('t').increment('a', 'c:n', 1);
    const sync = holdNextSync();
    const flush = store.flush();
    await sync.reached;
    await store.table('t').increment('a', 'c:n', 10);
    const copy = await copyOf(store);
    sync.release();
    return flush.then(() => copy);
  });
  const path = join(folder, '00000001.log');
  const bytes = readFileSync(path);
  for (const spoil of [() => writeFileSync(path, withByteChanged(bytes, 20)), () => writeFileSync(path, Buffer.alloc(100)), () => rmSync(path)]) {
    spoil();
    await t.rejects(counterAt(folder), { code: 'CORRUPT', message: new RegExp(path) });
    t.match(await verify(folder), { ok: false, damage: [{ path }] });
  }
  writeFileSync(path, bytes);
  t.equal(await counterAt(folder), 11);
});

t.test('a newer format is refused, and left as it is', async (t) => {
  // The version follows the magic in a manifest, and comes before it in a store file's trailer.
  for (const [isWanted, versionAt, sealedFrom] of [[(name) => name === 'MANIFEST', 8, 0], [(name) => name.endsWith('.cells'), -16, -20]]) {
    const folder = copyOfSound();
    for (const name of readdirSync(folder).filter(isWanted)) {
      const bytes = readFileSync(join(folder, name));
      bytes.subarray(versionAt).writeUInt32LE(999);
      bytes.writeUInt32LE(crc32(bytes.subarray(sealedFrom, -4), sealedFrom && bytes.length + sealedFrom), bytes.length - 4);
      writeFileSync(join(folder, name), bytes);
    }
    await t.rejects(counterAt(folder), { code: 'NEWER_FORMAT', message: /version 999.*Upgrade/ });
    t.strictSame(readdirSync(folder), readdirSync(sound));
  }
});

t.test('what is not a store is neither opened nor touched', async (t) => {
  const [folder, missing] = [newPath(), newPath()];
  mkdirSync(folder);
  await t.rejects(open(folder, { readOnly: true }), { code: 'NOT_A_STORE', message: /empty/ });
  writeFileSync(join(folder, 'notes.txt'), 'mine');
  for (const options of [{}, { readOnly: true }, { shared: true }]) {
    await t.rejects(open(folder, options), { code: 'NOT_A_STORE', message: /notes\.txt/ });
    await t.rejects(open(join(folder, 'notes.txt'), options), { code: 'NOT_A_STORE', message: /is a file/ });
  }
  await t.rejects(open(missing, { readOnly: true }), { code: 'NOT_A_STORE' });
  await t.rejects(verify(missing), { code: 'NOT_A_STORE' });
  t.strictSame([readdirSync(folder), existsSync(missing)], [['notes.txt'], false]);

  // A Perl distribution and a Python package have a file of this name too.
  writeFileSync(join(folder, 'MANIFEST'), 'README\nlib/Counter.pm\nnotes.txt\n');
  await t.rejects(open(folder), { code: 'NOT_A_STORE', message: /notes\.txt/ });
  t.strictSame(readdirSync(folder), ['MANIFEST', 'notes.txt']);
});

t.test("a user's own files in a store are not litter", async (t) => {
  const folder = copyOfSound();
  const names = ['cron.lock', 'load.log', 'my.cells', 'today.work'];
  for (const name of names) writeFileSync(join(folder, name), 'mine');
  await (await open(folder, OPTIONS)).close();
  t.strictSame(readdirSync(folder).sort(), [...readdirSync(sound), ...names].sort());
});
