// Each rule of docs/counting-once.md, through the command.
import { appendFileSync, cpSync, readdirSync, renameSync, rmSync, statSync, symlinkSync, utimesSync } from 'node:fs';
import { once } from 'node:events';
import { open as openFile } from 'node:fs/promises';
import { execFileSync } from 'node:child_process';
import t from 'tap';
import { refused, Workspace } from './helpers.js';

t.jobs = 3;

const DAY = { 'out/part-00000': 'a\t1\nb\t2\n', 'out/part-00001': 'c\t4\n', 'out/_SUCCESS': '' };
const ONCE = { a: 1, b: 2, c: 4 };
const TWICE = { a: 2, b: 4, c: 8 };

/** A workspace whose table `t` already has `out`. */
async function loaded(options = {}) {
  const space = new Workspace(DAY);
  await space.withStore((store) => store.table('t').load(space.path('out'), options));
  return space;
}

/** The words of the command that a conflict suggests after this meaning. */
function suggestion({ stderr }, meaning) {
  return new RegExp(`${meaning}.*:\\n +sumstone (.*)`).exec(stderr)[1];
}

t.test('a known id with the same counters is a repeat, however they are laid out', async (t) => {
  const space = await loaded({ id: 'd1' });
  t.match(await space.out('load s t out --id d1'), /repeat.*"d1": 3 records, 3 cells, total 7/);
  t.match(await space.json('load s t - --id d1', 'c\t4\nb\t1\na\t1\nb\t1\n'), { id: 'd1', applied: false });
  t.strictSame(await space.totals(), ONCE);
});

t.test('a known id with anything else is a conflict, unless it is replaced', async (t) => {
  const space = await loaded({ id: 'd1' });
  space.write({ 'fixed.tsv': 'a\t5\n' });
  refused(t, await space.run('load s other out --id d1'), 1, /LOAD_CONFLICT.*table "t"/);
  const conflict = await space.run('load s t --id=d1 fixed.tsv --json');
  refused(t, conflict, 1, /LOAD_CONFLICT.*other counters/);
  t.strictSame(await space.totals(), ONCE);
  t.equal(suggestion(conflict, 'corrects'), 'load s t fixed.tsv --json --id d1 --replace');
  t.match(JSON.parse(await space.out(suggestion(conflict, 'corrects'))), { applied: true, replaced: true });
  t.strictSame(await space.totals(), { a: 5 });
  t.match(await space.out('loads s'), /^d1\t.*\t7\treplaced\t-\t.*\nd1\t.*\t5\tloaded\t\d{4}-.*fixed\.tsv\t\{"row"/);
});

t.test('a folder may grow', async (t) => {
  const space = await loaded();
  space.write({ 'out/part-00002': 'a\t10\n' });
  t.match(await space.json('load s t out'), { applied: true, records: 1, skippedFiles: 2 });
  t.match(await space.json('load s t out'), { applied: false });
  refused(t, await space.run('load s t out --id new'), 1, /already counted[^]*--id new --again/);
  t.strictSame(await space.totals(), { ...ONCE, a: 11 });
});

t.test('overlapping globs count each file once', async (t) => {
  const space = new Workspace({ 'a.tsv': 'a\t1\n', 'b.tsv': 'b\t2\n', 'c.tsv': 'c\t4\n' });
  await space.out('load s t a.tsv b.tsv ./a.tsv --id first');
  t.match(await space.out('load s t b.tsv c.tsv --id second'), /1 record.*\nSkipped 1 file/);
  t.strictSame(await space.totals(), ONCE);
});

t.test('a symlink leads to the same files, and to new ones once it is turned', async (t) => {
  const space = await loaded();
  symlinkSync('out', space.path('latest'));
  t.match(await space.json('load s t latest'), { applied: false });
  space.write({ 'next/part-00000': 'a\t10\n' });
  rmSync(space.path('latest'));
  symlinkSync('next', space.path('latest'));
  t.match(await space.json('load s t latest'), { applied: true });
  t.strictSame(await space.totals(), { ...ONCE, a: 11 });
});

t.test('a moved folder or a copied part needs an id, and is counted with one', async (t) => {
  const space = await loaded();
  renameSync(space.path('out'), space.path('moved'));
  const conflict = await space.run('load s t moved');
  refused(t, conflict, 1, /exactly the counters[^]*nothing to do/);
  cpSync(space.path('moved/part-00001'), space.path('copy.tsv'));
  refused(t, await space.run('load s t copy.tsv'), 1, /exactly the bytes/);
  t.strictSame(await space.totals(), ONCE);
  await space.out(suggestion(conflict, 'new data'));
  t.strictSame(await space.totals(), TWICE);
});

t.test('a known file with other fields or columns is a conflict', async (t) => {
  const space = await loaded({ id: 'd1' });
  const conflict = await space.run(['load', 's', 't', 'out', '--column', "c:it's new", '--id', 'd2']);
  refused(t, conflict, 1, /other fields or columns/);
  t.equal(suggestion(conflict, 'once more'), String.raw`load s t out --column 'c:it'\''s new' --id d2 --again`);
  t.strictSame(await space.totals(), ONCE);
});

t.test('a job that always writes to out/ needs an id each day', async (t) => {
  const space = await loaded();
  space.write({ 'out/part-00000': 'a\t100\n', 'out/part-00001': 'c\t4\n' });
  refused(t, await space.run('load s t out'), 1, /rewritten.*needs an id/);
  await space.out('load s t out --id d2');
  t.strictSame(await space.totals(), { a: 101, b: 2, c: 8 });
  rmSync(space.path('out'), { recursive: true });
  space.write({ 'out/part-00000-7f3a': 'z\t1\n' });
  refused(t, await space.run('load s t out'), 1, /new parts in place of/);
});

t.test('the parts of a rerun are known once it has been seen as a repeat', async (t) => {
  const space = await loaded({ id: 'd1' });
  const ledgerBytes = () => statSync(space.path(`s/${readdirSync(space.path('s')).find((name) => name.endsWith('.ledger'))}`)).size;
  await space.withStore(async (store) => {
    const load = (options) => store.table('t').load(space.path('out'), options);
    rmSync(space.path('out'), { recursive: true });
    space.write({ 'out/part-7f3a': 'a\t1\nb\t2\nc\t4\n' });
    t.match(await load({ id: 'd1' }), { applied: false });
    const before = ledgerBytes();
    t.match([await load({ id: 'd1', replace: true }), await load(), ledgerBytes()], [{ applied: false }, { id: 'd1', applied: false }, before]);
    t.match(await load({ id: 'copy', dryRun: true }), { dryRun: { wouldApply: true } });
  });
  space.write({ 'out/part-day2': 'y\t1\n' });
  t.match(await space.json('load s t out --id d2'), { records: 1, skippedFiles: 1 });
  space.write({ 'out/part-day3': 'z\t1\n' });
  t.match(await space.json('load s t out'), { records: 1, skippedFiles: 2 });
  t.strictSame(await space.totals(), { ...ONCE, y: 1, z: 1 });
  await space.withStore(async (store) => {
    await store.unload('d1');
    t.match(await store.table('t').load(space.path('out')), { records: 3, skippedFiles: 2 });
  });
});

t.test('an id accounts for the files that a folder has lost, until it is unloaded', async (t) => {
  const space = await loaded();
  await space.withStore(async (store) => {
    const load = (options) => store.table('t').load(space.path('out'), options);
    rmSync(space.path('out/part-00000'));
    space.write({ 'out/part-00002': 'y\t1\n' });
    await t.rejects(load(), /new parts in place of part-00000/);
    await load({ id: 'd2' });
    space.write({ 'out/part-00003': 'z\t1\n' });
    t.match(await load(), { records: 1, skippedFiles: 2 });
    await store.unload('d2');
    await t.rejects(load(), /new parts in place of part-00000/);
  });
});

t.test('a known id whose files are read in another way is not taken for a repeat', async (t) => {
  const space = new Workspace({ 'a.tsv': Buffer.from('caf\xe9\t1\n', 'latin1') });
  await space.withStore(async (store) => {
    const load = (encoding) => store.table('t').load(space.path('a.tsv'), { id: 'd1', encoding });
    await load('latin1');
    await t.rejects(load('koi8-r'), { code: 'LOAD_CONFLICT', message: /other counters/ });
    t.match(await load('windows-1252'), { applied: false });
  });
});

t.test('a rewrite that keeps the size and the time is still seen', async (t) => {
  const space = new Workspace({ 'a.tsv': 'a\t1\n' });
  utimesSync(space.path('a.tsv'), 1000, 1000);
  await space.withStore((store) => store.table('t').load(space.path('a.tsv')));
  space.write({ 'a.tsv': 'a\t2\n' });
  utimesSync(space.path('a.tsv'), 1000, 1000);
  t.equal(statSync(space.path('a.tsv')).mtimeMs, 1e6);
  refused(t, await space.run('load s t a.tsv'), 1, /rewritten/);
});

t.test('--again counts files once more, and its own retry does not', async (t) => {
  const space = await loaded({ id: 'd1' });
  t.match(await space.json('load s t out --id d2 --again'), { applied: true });
  t.match(await space.json('load s t out --id d2 --again'), { applied: false });
  t.strictSame(await space.totals(), TWICE);
});

t.test('another table takes the same files, and an unloaded id is free again', async (t) => {
  const space = await loaded({ id: 'd1' });
  t.match(await space.json('load s other out'), { applied: true });
  t.equal(await space.out('scan s t --load d1 --min 2'), 'b\tc:count\t2\nc\tc:count\t4\n');
  t.strictSame(await space.json('unload s d1'), { id: 'd1', tables: ['t'], records: 3, cells: 3, total: 7 });
  t.strictSame(await space.totals(), {});
  t.match(await space.json('load s t out --id d1'), { applied: true });
});

t.test('a pipe, --replace and --again each need an id', async (t) => {
  const space = new Workspace(DAY);
  refused(t, await space.run('load s t -', 'a\t1\n'), 2, /pipe needs --id/);
  refused(t, await space.run('load s t out --replace'), 2, /give --id/);
  refused(t, await space.run('load s t out --again'), 2, /give --id/);
});

t.test('an input that changes while it is read is refused', async (t) => {
  const space = await loaded();
  space.write({ 'growing.tsv': 'a\t1\n' });
  execFileSync('mkfifo', [space.path('pipe')]);
  const { done } = space.start('load s t growing.tsv pipe --id d2');
  // The pipe opens only when the command has listed its inputs, and holds it back until the file has changed.
  const pipe = await openFile(space.path('pipe'), 'w');
  appendFileSync(space.path('growing.tsv'), 'b\t1\n');
  await pipe.writeFile('z\t1\n');
  await pipe.close();
  refused(t, await done, 1, /BAD_INPUT: growing.tsv changed while it was being read/);
  t.strictSame(await space.totals(), ONCE);
});

t.test('commands at once queue up, and count a shared input once', async (t) => {
  const space = new Workspace(DAY);
  const receipts = await Promise.all([space.json('load s t out'), space.json('load s t out'), space.json('increment s t z c:count 3')]);
  t.strictSame(receipts.map(({ applied }) => applied).sort(), [false, true, true]);
  t.strictSame(await space.totals(), { ...ONCE, z: 3 });
});

t.test('beside a running writer, commands hand it their commits', async (t) => {
  const space = new Workspace(DAY);
  await space.withStore(async (store) => {
    const table = store.table('t');
    await table.increment('a', 'c:count', 10);
    const heard = once(store, 'load');
    t.match(await space.json('load s t out --id d1'), { applied: true, total: 7 });
    await heard;
    t.equal(table.get('a', 'c:count'), 11);
    await Promise.all(['increment s t a c:count -5', 'backup s copy'].map((line) => space.out(line)));
    t.match(await space.run('compact s --undo-days 1'), { status: 0, stdout: /^Compacted/, stderr: /not applied.*stays 45/ });
    t.match(await space.out('unload s d1'), /Unloaded "d1"/);
    t.equal(await space.out('get s t a --column c:count'), '5\n');
    t.match(await space.out('configure s t meta --max-versions 3'), /max versions 3/);
  });
});
