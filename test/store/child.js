// The other process of processes.test.js:  node child.js ROLE FOLDER [ARGUMENT]
import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, writeFileSync, writeSync } from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';
import { open } from '../../dist/index.js';
import { disk } from '../../dist/internals.js';
import { skipSyncs } from '../support/folders.js';
import { until } from '../support/stores.js';

const [role, folder, argument] = process.argv.slice(2);

/** Synchronous, so that what was said before a kill is heard. */
const say = (...words) => writeSync(1, `${words.join(' ')}\n`);
const die = () => process.kill(process.pid, 'SIGKILL');
const stayUntilTold = () => new Promise((resolve) => process.stdin.on('end', resolve).resume());
const cellFiles = () => readdirSync(folder).filter((name) => name.endsWith('.cells'));

function* cellsOf(count, cellOf) {
  for (let index = 0; index < count; index++) yield cellOf(index);
}

/** Each lane makes commits numbered on from what the store has, and says each number once it is durable. */
async function runLane(name, done, commit) {
  for (let number = done + 1; ; number++) {
    await commit(number);
    say(name, number);
  }
}

const ROLES = {
  async busy() {
    say('opening');
    const store = await open(folder, { memoryBytes: 32 << 10 });
    const [live, loaded] = [store.table('live'), store.table('loaded')];
    process.stdin.on('end', die).resume();
    const load = (id, delta, replace) => loaded.load(cellsOf(200, (index) => ({ row: `${index >> 1}`, column: index & 1 ? 'c:n' : 'd:n', delta })), { id, replace });
    await Promise.all([
      runLane('write', live.counter('writes', 'c:n'), () => live.increment('writes', 'c:n')),
      runLane('batch', live.counter('batches', 'c:last'), (number) => {
        const batch = store.batch().put('live', 'batches', 'c:last', number).increment('live', 'batches', 'd:n');
        for (let row = 0; row < 20; row++) batch.increment('spread', `${(number * 7 + row) % 500}`, 'c:n');
        return batch.commit();
      }),
      runLane('load', store.loads().filter(({ status }) => status === 'loaded').length, async (number) => {
        await load(`${number}`, 1, false);
        if (number % 3 === 0) await load(`${number}`, 2, true);
        if (number % 5 === 0) await store.compact();
      }),
    ]);
  },

  /** With an argument, it dies in the middle of the next commit: at the log's sync, or before or after a manifest's rename. */
  async hold() {
    const store = await open(folder);
    const { rename } = disk;
    if (argument === 'sync') disk.sync = die;
    else if (argument) disk.rename = (from, to) => (to.endsWith('MANIFEST') ? die(argument === 'after' && rename(from, to)) : rename(from, to));
    store.on('load', ({ id }) => say('loaded', id));
    say('open');
    await stayUntilTold();
    await store.close();
  },

  async share() {
    for (let count = 0; count < 5; count++) {
      const store = await open(folder, { shared: true });
      await store.table('t').increment('a', 'c:n');
      await store.table('t').load([{ row: 'a', column: 'c:once', delta: 1 }], { id: `${count}` });
      await store.close();
    }
  },

  async send() {
    const { end } = Socket.prototype;
    Socket.prototype.end = function (name) {
      return end.call(this, name, () => String(name).endsWith('.staging') && say('sent'));
    };
    await (await open(folder, { shared: true })).table('t').increment('a', 'c:n');
  },

  async dieWhileLoading() {
    const store = await open(folder, { shared: true });
    await store.table('t').load(cellsOf(2, (index) => (index === 1 ? die() : { row: 'a', column: 'c:n', delta: 1 })), { id: 'dead' });
  },

  async stranger() {
    const store = await open(folder, { shared: true });
    if (process.getuid() === 0) process.setuid(65_534);
    say('read', store.table('t').get('a', 'c:n'));
    await store.table('t').increment('a', 'c:n').catch((error) => say(error.code, error.cause.code));
  },

  async dieWhileBackingUp() {
    const { rename } = disk;
    disk.rename = (from, to) => (to.endsWith('.cells') ? die(rename(from, to)) : rename(from, to));
    await (await open(folder, { readOnly: true })).backup(argument);
  },

  async neverClose() {
    const table = (await open(folder)).table('t');
    await table.load([{ row: 'a', column: 'c:n', delta: 1 }], { id: 'A' });
    table.scan().next();
    void table.increment('a', 'c:n', 10);
  },

  async throwInCallbacks() {
    process.on('uncaughtException', ({ message }) => say(message, 'came up'));
    const throwing = (message) => () => assert.fail(message);
    const store = await open(folder, { logger: { info: throwing('logger'), error() {} } });
    store.on('load', throwing('listener'));
    await store.batch().put('t', 'a', 'c:text', 'abc').increment('t', 'a', 'c:text').increment('t', 'a', 'c:n').commit();
    say('read', store.table('t').get('a', 'c:n'));
    say('applied', (await store.table('t').load([], { id: 'A' })).applied);
    await store.close();
  },

  async dropReaders() {
    const store = await open(folder, { undoDays: 0, rowMemoryBytes: 0 });
    const table = store.table('t');
    for (const begin of [() => table.scan().next(), () => table.scan({ reverse: true }), () => table.rows().next(), () => store.snapshot().table('t').scan().next()]) {
      await table.load([{ row: 'a', column: 'c:n', delta: 1 }, { row: 'b', column: 'c:n', delta: 1 }], { id: String(begin) });
      let reader = [table.scan(), begin()];
      await store.compact();
      assert.ok(reader && cellFiles().length > 1);
      // eslint-disable-next-line no-useless-assignment
      reader = undefined;
      await until(() => globalThis.gc() ?? cellFiles().length === 1);
    }
    await store.close();
  },

  async synchronousLoop() {
    const store = await open(folder, { memoryBytes: 16 << 20 });
    const table = store.table('t');
    let last;
    for (let count = 0; count < 2e6; count++) last = table.increment('a hot row with a key of some length', 'c:n');
    globalThis.gc();
    globalThis.gc();
    say('buffers', process.memoryUsage().arrayBuffers);
    await last;
    say('total', table.get('a hot row with a key of some length', 'c:n'));
    await store.close();
  },

  async wideRow() {
    const count = Number(argument);
    const store = await open(folder, { memoryBytes: 8 << 20, rowMemoryBytes: 1 << 20, cacheBytes: 1 << 20 });
    const table = store.table('t');
    const columnOf = (index) => `c:${1e7 + index}`;
    await table.load(cellsOf(count, (index) => ({ row: 'a', column: columnOf((index * 7919) % count), delta: (index * 7919) % count })), { id: 'A' });
    await table.increment('a', columnOf(0), 0);
    let left = count;
    for (const { value } of table.scan({ reverse: true })) assert.equal(value, --left);
    const row = table.row('a');
    await store.compact();
    for (const { value } of row) assert.equal(value, left++);
    say('row', left, row.size, row.get(columnOf(77)), table.sum());
    await store.close();
  },

  async manyFiles() {
    skipSyncs();
    mkdirSync(argument);
    for (let part = 0; part < 2000; part++) writeFileSync(join(argument, `part-${1e4 + part}`), `a\t1\nrow ${part}\t1\n`);
    let store = await open(folder);
    await store.table('parts').load(argument);
    for (let id = 0; id < 2000; id++) await store.table('loads').load([{ row: 'a', column: 'c:n', delta: 1 }], { id: `${id}` });
    say('loaded', store.table('parts').get('a', 'c:count'), store.table('parts').sum(), store.table('loads').sum());
    await store.compact();
    await store.close();
    // The unload brings all the other loads back as runs.
    store = await open(folder, { autoCompact: false });
    await store.unload('0');
    say('unloaded', store.stats().runs, store.table('loads').get('a', 'c:n'), store.table('loads').sum());
    await store.compact();
    say('compacted', store.stats().runs, store.table('loads').sum());
    await store.close();
  },
};

await ROLES[role]();
