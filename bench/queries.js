// Sum and top beside SQLite on the same counters, then export, verify, backup, SQL and the shell's get and scan.
//
//   node bench/queries.js WORKLOAD_DIR [--runs 3] [--keep FOLDER] [totals|export|sqlite|copy|sql|shell...]
//
// WORKLOAD_DIR holds day-*.tsv with lines of row, qualifier and delta. With --keep, the store and the SQLite database
// stay in FOLDER for the next run. Each figure is the best of the runs, on a compacted store.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import Database from 'better-sqlite3';
import { exportTable, open, verify } from 'sumstone';
import { exportSqlite, sql } from 'sumstone/sql';

const CLI = fileURLToPath(new URL('../dist/cli.js', import.meta.url));
const START_UP_RUNS = 20;

const { values: settings, positionals: [workload, ...chosen] } = parseArgs({
  allowPositionals: true,
  options: { runs: { type: 'string', default: '3' }, keep: { type: 'string' } },
});
if (!workload) throw new Error('Give the folder that holds day-*.tsv.');
const folder = settings.keep ?? mkdtempSync(join(tmpdir(), 'sumstone-bench-'));
const [storePath, databasePath, readyPath, scratch] = ['store', 'peer.sqlite', 'ready', 'scratch'].map((name) => join(folder, name));

async function prepare() {
  for (const path of [storePath, databasePath]) rmSync(path, { recursive: true, force: true });
  const store = await open(storePath, { autoCompact: false });
  for (const name of readdirSync(workload).filter((each) => /^day-.*\.tsv$/.test(each))) await store.table('t').load(join(workload, name), { id: name, row: 1, qualifier: 2, value: 3 });
  await store.compact();
  const database = new Database(databasePath).exec('CREATE TABLE c (r TEXT, q TEXT, v INTEGER, PRIMARY KEY (r, q)) WITHOUT ROWID; BEGIN');
  const insert = database.prepare('INSERT INTO c VALUES (?, ?, ?)');
  for (const { row, qualifier, value } of store.table('t').scan()) insert.run(row, qualifier, value);
  database.exec('COMMIT').close();
  await store.close();
  writeFileSync(readyPath, '');
}

/** Prints the best time, and returns it with the last result. Each run starts with an empty scratch folder. */
async function measure(name, work, runs = Number(settings.runs)) {
  let [best, result] = [Infinity];
  for (let run = 0; run < runs; run++) {
    rmSync(scratch, { recursive: true, force: true });
    mkdirSync(scratch);
    const start = performance.now();
    result = await work();
    best = Math.min(best, performance.now() - start);
  }
  console.log(`${name.padEnd(44)}${best.toFixed(1).padStart(10)} ms`);
  return { milliseconds: best, result };
}

async function compare(name, ours, theirs) {
  const [own, peer] = [await measure(name, ours), await measure(`${name}, SQLite`, theirs)];
  assert.deepEqual(own.result, peer.result);
  console.log(`  ${(peer.milliseconds / own.milliseconds).toFixed(1)}x SQLite`);
}

const command = (words, stdout = 'ignore') => execFileSync(process.execPath, [CLI, ...words], { stdio: ['ignore', stdout, 'inherit'] });

const SECTIONS = {
  async totals({ table, database }) {
    await compare('sum', () => table.sum(), () => database.prepare('SELECT sum(v) FROM c').pluck().get());
    await compare('top 10', () => table.top(10), () => database.prepare('SELECT r AS row, sum(v) AS value FROM c GROUP BY r ORDER BY value DESC, r LIMIT 10').all());
  },
  async export({ store, cells }) {
    for (const format of ['tsv', 'csv', 'jsonl']) {
      const { result } = await measure(`export, ${format}`, () => exportTable(store, 't', join(scratch, 'out'), { format }));
      assert.equal(result.cells, cells);
    }
  },
  async sqlite({ store }) {
    await measure('export, sqlite', () => exportSqlite(store, 't', join(scratch, 'out')), 1);
  },
  async copy({ store }) {
    const { result } = await measure('verify', () => verify(storePath));
    assert.ok(result.ok);
    console.log(`  ${(result.bytes / 1e6).toFixed(0)} MB, with what is kept for undo`);
    await measure('backup', () => store.backup(join(scratch, 'first')));
    await store.backup(join(folder, 'backup'));
    await measure('backup again', () => store.backup(join(folder, 'backup')));
  },
  async sql({ store, table, someRow }) {
    const { result } = await measure('SQL, sum of all', () => sql(store, 'SELECT sum(value) AS total FROM t').all());
    assert.equal(result[0].total, table.sum());
    await measure('SQL, one row by prefix', () => sql(store, 'SELECT qualifier, value FROM t(?)', [someRow]).all(), START_UP_RUNS);
  },
  async shell({ someRow }) {
    await measure('node -e 0', () => execFileSync(process.execPath, ['-e', '0']), START_UP_RUNS);
    await measure('sumstone get', () => command(['get', storePath, 't', someRow], 'pipe'), START_UP_RUNS);
    for (const words of [['sum'], ['top'], ['scan'], ['scan', '--json']]) await measure(`sumstone ${words.join(' ')}`, () => command([...words, storePath, 't']));
  },
};

try {
  if (!existsSync(readyPath)) await prepare();
  const store = await open(storePath, { readOnly: true });
  const database = new Database(databasePath, { readonly: true });
  const table = store.table('t');
  const { cells } = store.stats();
  console.log(`${cells} counters`);
  for (const name of chosen.length > 0 ? chosen : Object.keys(SECTIONS)) await SECTIONS[name]({ store, table, database, cells, someRow: table.top(1)[0].row });
  database.close();
  await store.close();
} finally {
  rmSync(settings.keep ? scratch : folder, { recursive: true, force: true });
}
