// Real processes: kills, pauses, several handles on one store, and jobs under a small heap or few descriptors.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, mkdirSync, readdirSync } from 'node:fs';
import { connect } from 'node:net';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { setTimeout as wait } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { open, verify } from '../../dist/index.js';
import { newPath } from '../support/folders.js';
import { Random, seeds } from '../support/random.js';
import { until } from '../support/stores.js';

const KILLS = Number(process.env.SUMSTONE_TEST_KILLS ?? 5);
const CHILD = fileURLToPath(new URL('child.js', import.meta.url));

t.jobs = 3;
t.setTimeout(120_000 + KILLS * 2000);

/** Starts a role of child.js. `said` has the rest of the last line that began with each word. */
function start(t, words, { nodeOptions = [], descriptors = 256, env } = {}) {
  const shell = ['-c', `ulimit -n ${descriptors} && exec "$@"`, 'sh', process.execPath, ...nodeOptions, CHILD, ...words];
  const child = spawn('sh', shell, { stdio: ['pipe', 'pipe', 'inherit'], env: { PATH: process.env.PATH, ...env } });
  const said = {};
  createInterface(child.stdout).on('line', (line) => (said[line.split(' ')[0]] = line.split(' ').slice(1).join(' ')));
  let isOver = false;
  const ended = once(child, 'close').then(([code, signal]) => signal ?? code).finally(() => (isOver = true));
  t.teardown(() => void child.kill('SIGKILL'));
  return {
    child, said, ended,
    hear: (word) => until(() => word in said || (isOver && assert.fail(`It ended before it said "${word}".`))),
    kill: () => child.kill('SIGKILL') && ended,
    finish: () => child.stdin.end() && ended,
  };
}

async function startHolder(t, folder, ...rest) {
  const holder = start(t, ['hold', folder, ...rest]);
  await holder.hear('open');
  return holder;
}

async function withStore(folder, options, use) {
  const store = await open(folder, options);
  return Promise.resolve(store).then(use).finally(() => store.close());
}

const counterOf = (folder, column = 'c:n') => withStore(folder, { readOnly: true }, (store) => store.table('t').counter('a', column));
const litterOf = (folder) => readdirSync(folder).filter((name) => !/^MANIFEST$|\.(cells|history|ledger)$/.test(name));
const one = [{ row: 'a', column: 'c:n', delta: 1 }];

/** How far each lane of the busy writer has got. It asserts that no batch is torn, and no load. */
function progressOf(source) {
  const [live, loaded] = [source.table('live'), source.table('loaded')];
  const batch = live.counter('batches', 'c:last');
  assert.deepEqual([live.counter('batches', 'd:n'), source.table('spread').sum()], [batch, 20 * batch]);
  const loadUnits = loaded.counter('0', 'c:n');
  assert.deepEqual([loaded.sum({ columns: ['c'] }), loaded.sum({ columns: ['d'] })], [100 * loadUnits, 100 * loadUnits]);
  return { write: live.counter('writes', 'c:n'), batch, loadUnits };
}

/** For a store that no writer is changing, whose ledger must agree with its counters. */
function progressAtRest(store) {
  const { write, batch, loadUnits } = progressOf(store);
  const loads = store.loads().filter(({ status }) => status === 'loaded');
  assert.deepEqual(loads.map(({ id }) => Number(id)), loads.map((_, index) => index + 1));
  assert.equal(loads.reduce((sum, { total }) => sum + total, 0), 200 * loadUnits);
  return { write, batch, load: loads.length };
}

t.test('2,000 parts and 2,000 loads need no more than 256 descriptors', async (t) => {
  const { ended, said } = start(t, ['manyFiles', newPath(), newPath()]);
  t.strictSame([await ended, said], [0, { loaded: '2000 4000 2000', unloaded: '2000 1999 1999', compacted: '2 1999' }]);
});

t.test('a paused holder keeps the lock, and a killed one leaves it', async (t) => {
  const folder = join(newPath(), 'a path longer than that of a socket may be'.repeat(4));
  const holder = await startHolder(t, folder);
  holder.child.kill('SIGSTOP');
  await t.rejects(open(folder), { code: 'LOCKED', message: /readOnly/ });
  const waiting = open(folder);
  await holder.kill();
  await (await waiting).close();
  t.strictSame(readdirSync(folder), ['MANIFEST']);
});

t.test(`${KILLS} kills of a busy writer lose no acknowledged commit, and tear or double none`, { timeout: 60_000 + KILLS * 2000 }, async (t) => {
  const [folder, random] = [newPath(), new Random(seeds(1)[0])];
  let known = await withStore(folder, {}, progressAtRest);
  for (let kill = 0; kill < KILLS; kill++) {
    const writer = start(t, ['busy', folder]);
    // Some kills fall in the recovery from the one before.
    const isEarly = kill % 4 === 3;
    await writer.hear(isEarly ? 'opening' : 'load');
    await wait(random.below(isEarly ? 40 : 150));
    assert.equal(await writer.kill(), 'SIGKILL');
    const found = await withStore(folder, { readOnly: true }, progressAtRest);
    for (const lane of Object.keys(found)) {
      const acknowledged = Number(writer.said[lane] ?? known[lane]);
      assert.ok(found[lane] === acknowledged || found[lane] === acknowledged + 1, `${lane} ${acknowledged} was acknowledged, and the store has ${found[lane]}`);
    }
    known = found;
  }
  t.strictSame(await withStore(folder, {}, progressAtRest), known, JSON.stringify(known));
  t.match([await verify(folder), litterOf(folder).length], [{ ok: true }, 0]);
});

t.test('a reader, a backup and verify each see whole commits of a busy writer, through its compactions', async (t) => {
  const [folder, backup] = [newPath(), newPath()];
  const writer = start(t, ['busy', folder]);
  await writer.hear('load');
  await withStore(folder, { readOnly: true, cacheBytes: 0 }, async (reader) => {
    const early = reader.snapshot();
    const first = progressOf(early);
    let rounds = 0;
    for (let last = first; rounds++ < 3 * seeds(1).length || Number(writer.said.load) < 12; await wait(20)) {
      const acknowledged = Number(writer.said.batch ?? 0);
      await reader.backup(backup);
      assert.ok((await withStore(backup, { readOnly: true }, progressAtRest)).batch >= acknowledged);
      assert.deepEqual([(await verify(backup)).damage, (await verify(folder)).damage], [[], []]);
      const snapshot = reader.snapshot();
      const next = progressOf(snapshot);
      snapshot.close();
      assert.ok(next.write >= last.write && next.batch >= last.batch);
      last = next;
    }
    t.strictSame(progressOf(early), first, 'a snapshot outlives the files that it reads');
    // No timer can fire in this loop.
    const [writes, deadline] = [reader.table('live').counter('writes', 'c:n'), performance.now() + 30_000];
    while (reader.table('live').counter('writes', 'c:n') === writes) assert.ok(performance.now() < deadline, 'the reader does not follow');
  });
  await writer.kill();
});

t.test('a killed backup leaves the earlier one usable', async (t) => {
  const [folder, backup] = [newPath(), newPath()];
  await withStore(folder, {}, async (store) => {
    await store.table('t').load(one, { id: 'A' });
    await store.backup(backup);
    await store.table('t').load(one, { id: 'B' });
    await store.compact();
    t.equal(await start(t, ['dieWhileBackingUp', folder, backup]).ended, 'SIGKILL');
    t.strictSame([await counterOf(backup), (await verify(backup)).ok], [1, true]);
    await store.backup(backup);
  });
  t.strictSame([await counterOf(backup), litterOf(backup)], [2, []]);
});

t.test('a shared handle hands every kind of commit to the writer, and reads it back at once', async (t) => {
  const folder = newPath();
  const holder = await startHolder(t, folder);
  t.equal(await start(t, ['dieWhileLoading', folder]).ended, 'SIGKILL');
  await withStore(folder, { shared: true }, async (store) => {
    const table = store.table('t');
    const steps = [
      [() => table.put('a', 'c:n', 2n ** 60n), 2n ** 60n], [() => table.delete('a'), undefined], [() => table.configure('c', { maxVersions: 2 }), undefined],
      [() => store.batch().increment('t', 'a', 'c:n', 10).commit(), 10], [() => table.load(one, { id: 'A' }), 11], [() => table.load(one, { id: 'A' }), 11],
      [() => store.flush(), 11], [() => store.compact(), 11], [() => store.unload('A'), 10], [() => table.expire('c', 'z'), undefined],
    ];
    for (const [step, value] of steps) t.equal(await step().then(() => table.get('a', 'c:n')), value, String(step));
    await t.rejects(store.unload('A'), { name: 'StoreError', code: 'NOT_FOUND' });
  });
  t.strictSame([await holder.finish(), holder.said.loaded, litterOf(folder)], [0, 'A', []]);
});

t.test('shared handles with no writer queue up, from the making of the store on', async (t) => {
  const folder = newPath();
  t.strictSame(await Promise.all([1, 2, 3].map(() => start(t, ['share', folder]).ended)), [0, 0, 0]);
  t.strictSame([await counterOf(folder), await counterOf(folder, 'c:once'), litterOf(folder)], [15, 5, []]);
});

t.test('if the writer dies in a commit, a write has an unknown outcome and is not sent again, and a load counts once', async (t) => {
  const folder = newPath();
  await startHolder(t, folder, 'sync');
  await t.rejects(withStore(folder, { shared: true }, (store) => store.table('t').increment('a', 'c:n', 100)), { code: 'OUTCOME_UNKNOWN' });
  for (const id of ['before', 'after']) {
    const holder = await startHolder(t, folder, id);
    await withStore(folder, { shared: true }, (store) => store.table('t').load(one, { id }));
    t.equal(await holder.ended, 'SIGKILL');
  }
  t.strictSame([await counterOf(folder), litterOf(folder)], [102, []]);
});

const requested = (folder) => until(() => readdirSync(folder).some((name) => name.endsWith('.staging') && existsSync(join(folder, name, 'request'))));

t.test('a sender that is killed while it waits for the writer has no effect', async (t) => {
  const folder = newPath();
  const holder = await startHolder(t, folder);
  holder.child.kill('SIGSTOP');
  const sender = start(t, ['send', folder]);
  await sender.hear('sent');
  await sender.kill();
  holder.child.kill('SIGCONT');
  await withStore(folder, { shared: true }, (store) => store.table('t').increment('a', 'c:n', 100));
  t.strictSame([await holder.finish(), await counterOf(folder)], [0, 100]);
});

t.test('what a paused writer has not taken can be aborted, and goes to the next writer', async (t) => {
  const folder = newPath();
  const holder = await startHolder(t, folder);
  holder.child.kill('SIGSTOP');
  await withStore(folder, { shared: true }, async (store) => {
    const controller = new AbortController();
    const aborted = t.rejects(store.table('t').load(one, { id: 'A', signal: controller.signal }), { name: 'AbortError' });
    await requested(folder);
    controller.abort();
    await aborted;
    const write = store.table('t').increment('a', 'c:n', 100);
    await requested(folder);
    await Promise.all([holder.kill(), write]);
  });
  t.strictSame([await counterOf(folder), litterOf(folder)], [100, []]);
});

t.test('someone who may not write the folder can read, and can hand nothing over', async (t) => {
  const folder = newPath();
  await withStore(folder, {}, async (store) => {
    await store.table('t').increment('a', 'c:n');
    for (const name of readdirSync(folder)) if (!name.endsWith('.lock')) chmodSync(join(folder, name), 0o644);
    chmodSync(dirname(folder), 0o755);
    chmodSync(folder, 0o555);
    const { ended, said } = start(t, ['stranger', folder]);
    await ended;
    chmodSync(folder, 0o755);
    t.strictSame(said, { read: '1', IO_ERROR: 'EACCES' });
    // All that the socket takes is the name of a staging folder that has a request in it.
    for (const greeting of ['', '..', '0123456789abcdef.staging', 'x'.repeat(1000)]) {
      const socket = connect(join(folder, readdirSync(folder).find((name) => name.endsWith('.lock'))));
      t.equal(await text(socket.end(greeting)).catch(() => ''), '');
    }
    await store.table('t').increment('a', 'c:n');
  });
  t.equal(await counterOf(folder), 2);
});

t.test('a program that never calls close ends, once its writes are durable', async (t) => {
  const folder = newPath();
  t.strictSame([await start(t, ['neverClose', folder]).ended, await counterOf(folder)], [0, 11]);
});

t.test('a logger or a listener that throws breaks off no commit and no read', async (t) => {
  const { ended, said } = start(t, ['throwInCallbacks', newPath()]);
  t.strictSame([await ended, said], [0, { read: '1', applied: 'true', logger: 'came up', listener: 'came up' }]);
});

t.test('an iterator or a snapshot that is dropped lets go of its files', async (t) => {
  t.equal(await start(t, ['dropReaders', newPath()], { nodeOptions: ['--expose-gc'] }).ended, 0);
});

t.test('millions of increments of one column in a synchronous loop stay within memory, and come to a few cells', async (t) => {
  const folder = newPath();
  const { ended, said } = start(t, ['synchronousLoop', folder], { nodeOptions: ['--expose-gc', '--max-old-space-size=32'] });
  t.strictSame([await ended, said.total, litterOf(folder)], [0, '2000000', []]);
  t.ok(Number(said.buffers) < 16 << 20, `${said.buffers} bytes held over 100 MB of writes`);
  t.ok((await withStore(folder, { readOnly: true }, (store) => store.stats().cells)) <= 10, 'so a get reads at most one cell a run');
});

t.test('a row larger than the heap is loaded, scanned in reverse, read whole and compacted, and leaves no temporary file', async (t) => {
  const [count, temporary] = [500_000, newPath()];
  mkdirSync(temporary);
  const { ended, said } = start(t, ['wideRow', newPath(), String(count)], { nodeOptions: ['--max-old-space-size=24'], env: { TMPDIR: temporary } });
  t.strictSame([await ended, said.row, readdirSync(temporary)], [0, `${count} ${count} 77 ${(count * (count - 1)) / 2}`, []]);
});
