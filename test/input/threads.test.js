// Reads on worker threads, from pipes and under limits, through real loads.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, createWriteStream, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32, gzipSync } from 'node:zlib';
import t from 'tap';
import { open } from '../../dist/index.js';
import { input, sortTask } from '../../dist/internals.js';
import { fileOf, FIXTURES, folderOf, read, refusal } from './helpers.js';

const linesOf = (count, write) => Array.from({ length: count }, (_, index) => `${write(index)}\n`).join('');

/** Sorts the input on three workers, however small it is. */
async function readOnThreads(paths, options = {}) {
  const plan = await input.planInput(input.findInputs(paths), options);
  const sorter = { folder: folderOf(), memoryBytes: 8 << 20, label: { family: 'c', scale: 0 } };
  const shares = [];
  const { summary } = await input.readInput(plan, sortTask, (share) => (shares.push(share), { share, sorter }), { threads: 3 });
  return { summary, shares };
}

t.test('a file is cut where its row key changes, and its checksum is that of the whole', async (t) => {
  const rowOf = (index) => `row ${Math.floor(index / 97)}`;
  const texts = { 'a.tsv': linesOf(5000, (index) => `${rowOf(index)}\tq${index}\t1`), 'a.jsonl': linesOf(5000, (index) => JSON.stringify({ r: rowOf(index), q: `q${index}`, n: 1 })) };
  for (const [name, text] of Object.entries(texts)) {
    const { summary, shares } = await readOnThreads(fileOf(name, text));
    t.match(summary, { records: 5000, checksums: [crc32(text)], sizes: [text.length] });
    t.strictSame(shares.map(({ splits }) => (text.slice(0, splits[0].start).split('\n').length - 1) % 97), [0, 0, 0]);
  }
});

t.test('parts of every kind are shared out, and each record is read once', async (t) => {
  const text = linesOf(3000, (index) => `k${index}\t1`);
  const contents = [gzipSync(text), '', text, readFileSync(join(FIXTURES, 'parquet/rows-v1-lz4_raw.parquet')), readFileSync(join(FIXTURES, 'sequence/plain.seq'))];
  const { summary, shares } = await readOnThreads(folderOf({ ...contents }));
  t.equal(shares.length, 3);
  t.match(summary, { recordCounts: [3000, 0, 3000, 3000, 200], checksums: contents.map((bytes) => crc32(bytes)) });
});

t.test('a cut inside quotes gives neither a wrong result nor a false error', async (t) => {
  for (const inner of ['x,1', 'not a record']) {
    const rejects = join(folderOf(), 'rejects');
    const text = `k,note,n\na,,1\nb,"${linesOf(3000, () => `y,${inner}`)}",2\nc,,3\n`;
    for (const options of [{}, { maxBad: 5, rejects }]) {
      t.match((await readOnThreads(fileOf('a.csv', text), { row: 'k', value: 'n', ...options })).summary, { records: 3, badRecords: 0, checksums: [crc32(text)] });
    }
    t.equal(readFileSync(rejects, 'utf8'), '');
  }
});

t.test('bad records across threads', async (t) => {
  const badLines = [2999, 3100, 8000];
  const file = fileOf('a.tsv', linesOf(9000, (index) => (badLines.includes(index + 1) ? 'bad\tx' : 'key\t1')));
  await t.rejects(readOnThreads(file), refusal(/a\.tsv:2999: field 2 is "x"/), 'the earliest is named');
  await t.rejects(readOnThreads(file, { maxBad: 2 }), refusal(/a\.tsv:8000: .*more than the 2 bad records/));
  const rejects = join(folderOf(), 'rejects');
  t.match((await readOnThreads(file, { maxBad: 3, rejects })).summary, { records: 8997, badRecords: 3 });
  t.equal(readFileSync(rejects, 'utf8'), badLines.map((line) => `${file}:${line}\tfield 2 is "x", not a number\tbad\tx\n`).join(''));
  await t.rejects(read(file, { maxBad: 3, rejects: file }), refusal(/is an input/));
});

t.test('a record with one bad value makes no cell at all', async (t) => {
  const file = fileOf('a.tsv', Buffer.from('a\t1\t2\nb\t3\tx\n\xff\t1\t1\nc\n\nd\t4\t5\n', 'latin1'));
  const { cells, summary } = await read(file, { row: 1, value: [2, 3], maxBad: 3 });
  t.strictSame(cells, [['a', '2', 1], ['a', '3', 2], ['d', '2', 4], ['d', '3', 5]]);
  t.match(summary, { records: 2, badRecords: 3 });
});

t.test('an input that changes while it is read is refused', async (t) => {
  const file = fileOf('a.tsv', 'a\t1\n');
  const task = { name: 'append', run: (share, context) => input.readRecords(share, () => appendFileSync(file, 'b\t1\n'), context) };
  await t.rejects(input.readInput(await input.planInput(input.findInputs(file), {}), task, (share) => share), refusal(/changed while it was being read/));
});

t.test('a named pipe can be previewed and then read in full', async (t) => {
  const pipe = join(folderOf(), 'pipe');
  execFileSync('mkfifo', [pipe]);
  createWriteStream(pipe).end(gzipSync(`key\tn\n${linesOf(100_000, (index) => `k${index}\t2`)}`));
  const store = await open(folderOf());
  t.teardown(() => store.close());
  const receipt = await store.table('t').load(pipe, { id: 'a', dryRun: true });
  t.match(receipt, { records: 100_000, total: 200_000, dryRun: { firstCells: [{ row: 'k0', qualifier: 'count', value: 2 }] } });
});

/** Arguments for a process that loads one input and prints the total, or the error. */
function loader(path, options) {
  const script = `const store = await (await import(${JSON.stringify(new URL('../../dist/index.js', import.meta.url))})).open(${JSON.stringify(folderOf())});
    console.log(await store.table('t').load(${JSON.stringify(path)}, ${options}).then(({ total }) => String(total), ({ message }) => message));
    await store.close();`;
  return ['--input-type=module', '-e', script];
}

t.test('standard input', async (t) => {
  t.equal(spawnSync(process.execPath, loader('-', "{ id: 'a' }"), { input: linesOf(50_000, () => 'k\t3'), encoding: 'utf8' }).stdout, '150000\n');
  for (const signal of ['AbortSignal.abort()', 'AbortSignal.timeout(300)']) {
    const child = spawn(process.execPath, loader('-', `{ id: 'a', signal: ${signal} }`));
    const [[printed]] = await Promise.all([once(child.stdout, 'data'), once(child, 'exit')]);
    t.match(String(printed), /aborted/, `a load of a silent pipe is cancelled by ${signal}`);
  }
});

t.test('2,000 parts need few descriptors', async (t) => {
  const folder = folderOf(Object.fromEntries(Array.from({ length: 2000 }, (_, index) => [`part-${index}`, index % 4 ? 'k\t1\n' : gzipSync('k\t1\n')])));
  t.equal(execFileSync('sh', ['-c', 'ulimit -n 256 && exec "$@"', 'sh', process.execPath, ...loader(folder, '{}')], { encoding: 'utf8' }), '2000\n');
});
