// Sumstone or SQLite on a workload, in a process of its own. Prints one JSON line: the seconds of each phase, and the
// sums that prove the work was done.
//
//   node bench/peers/phases.js sumstone|sqlite WORKLOAD_DIR SCRATCH_DIR
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { secondsOf } from '../support.js';

const [system, workload, scratch] = process.argv.slice(2);
const days = readdirSync(workload).filter((name) => name.endsWith('.tsv')).sort().map((name) => join(workload, name));
const probeText = readFileSync(join(workload, 'probes.txt'), 'utf8').trimEnd();
const probes = (system === 'sumstone' ? probeText.replaceAll('\t', '\tc:') : probeText).split('\n').map((line) => line.split('\t'));
const BATCH_SIZE = 1000;

async function sumstone() {
  const store = await (await import('sumstone')).open(join(scratch, 'store'), { autoCompact: false, cacheBytes: 256 << 20 });
  const table = store.table('t');
  return {
    load: (path) => table.load(path, { id: path }),
    get: (row, column) => table.get(row, column),
    scan(totals) {
      for (const { row, column, value } of table.scan()) totals.add(row, column, value);
    },
    compact: () => store.compact(),
    sizes: () => ({ bytes: store.stats().liveBytes, undoBytes: store.stats().undoBytes }),
    increment(keys) {
      const batch = store.batch();
      for (const [row, column] of keys) batch.increment('t', row, column, 1);
      return batch.commit();
    },
    close: () => store.close(),
  };
}

async function sqlite() {
  const path = join(scratch, 'counters.db');
  const database = new (await import('better-sqlite3')).default(path);
  database.exec(`PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA cache_size=-262144; PRAGMA mmap_size=2000000000;
    CREATE TABLE c (r TEXT, q TEXT, v INTEGER, PRIMARY KEY (r, q)) WITHOUT ROWID`);
  const add = database.prepare('INSERT INTO c VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET v = v + excluded.v');
  const get = database.prepare('SELECT v FROM c WHERE r = ? AND q = ?').pluck();
  return {
    load: database.transaction((day) => {
      const text = readFileSync(day, 'latin1');
      for (let at = 0; at < text.length; ) {
        const first = text.indexOf('\t', at);
        const second = text.indexOf('\t', first + 1);
        add.run(text.slice(at, first), text.slice(first + 1, second), Number(text.slice(second + 1, (at = text.indexOf('\n', second) + 1))));
      }
    }),
    get: (row, qualifier) => get.get(row, qualifier),
    scan(totals) {
      for (const [row, qualifier, value] of database.prepare('SELECT r, q, v FROM c').raw().iterate()) totals.add(row, qualifier, value);
    },
    sizes() {
      database.pragma('wal_checkpoint(TRUNCATE)');
      return { bytes: statSync(path).size };
    },
    increment: database.transaction((keys) => keys.forEach(([row, qualifier]) => add.run(row, qualifier, 1))),
    close: () => database.close(),
  };
}

class Totals {
  counters = 0;
  sum = 0;
  keyLength = 0;

  add(row, column, value) {
    this.counters++;
    this.sum += value;
    this.keyLength += row.length + column.length;
  }
}

const subject = await { sumstone, sqlite }[system]();
const result = {};

function getAll() {
  result.probeSum = 0;
  for (const [row, column] of probes) result.probeSum += subject.get(row, column) ?? 0;
}

/** Gets are timed on their second pass, with the cache warm. */
async function timeReads(suffix) {
  getAll();
  result[`get${suffix}`] = await secondsOf(getAll);
  const totals = new Totals();
  result[`scan${suffix}`] = await secondsOf(() => subject.scan(totals));
  Object.assign(result, totals);
}

result.load = await secondsOf(async () => {
  for (const day of days) await subject.load(day);
});
if (subject.compact) {
  await timeReads('Pending');
  result.compact = await secondsOf(subject.compact);
}
await timeReads('');
Object.assign(result, subject.sizes());
result.increment = await secondsOf(async () => {
  for (let first = 0; first < probes.length; first += BATCH_SIZE) await subject.increment(probes.slice(first, first + BATCH_SIZE));
});
await subject.close();
console.log(JSON.stringify(result));
