// Load, get, scan, compaction and increments beside SQLite's upserts and, where it is installed, RocksDB. The systems
// take turns on one workload, every answer is checked, and each figure is a median.
//
//   node bench/compare.js [--runs 3] [--peers rocksdb,sqlite] [--chart FILE.svg] [--rows N --days N --seed N --keys pages|hashes --columns 1..8]
//
// RocksDB needs g++, and its headers and library in the system's folders or under the prefix that ROCKSDB_HOME names.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { ratioChart } from './chart.js';
import { here, inScratch, median, runNode } from './support.js';
import { WORKLOAD_OPTIONS, workloadFolder } from './workload.js';

const { values: settings } = parseArgs({
  options: { runs: { type: 'string', default: '3' }, peers: { type: 'string', default: 'rocksdb,sqlite' }, chart: { type: 'string' }, ...WORKLOAD_OPTIONS },
});

const PHASES = {
  load: 'load all days',
  getPending: '200,000 gets, before compaction',
  scanPending: 'full scan, before compaction',
  compact: 'major compaction',
  get: '200,000 gets',
  scan: 'full scan',
  increment: '200,000 increments in 200 batches',
  bytes: 'size on disk',
  undoBytes: 'kept for undo',
};

function compileRocksDb(folder) {
  const home = process.env.ROCKSDB_HOME;
  const paths = home ? [`-I${home}/include`, `-L${home}/lib`, `-Wl,-rpath,${home}/lib`] : [];
  const program = join(folder, 'rocksdb');
  if (spawnSync('g++', ['-O2', '-std=c++20', here('peers/rocksdb.cc'), ...paths, '-lrocksdb', '-o', program]).status === 0) return program;
  console.log('RocksDB is left out, as it does not compile here. See the top of bench/compare.js.');
  return undefined;
}

function launcherOf(name, folder) {
  if (name !== 'rocksdb') return (...args) => runNode([here('peers/phases.js'), name, ...args]).stdout;
  const program = compileRocksDb(folder);
  return program && ((...args) => execFileSync(program, args, { encoding: 'utf8' }));
}

const workload = workloadFolder(settings);
const expected = JSON.parse(readFileSync(join(workload, 'expected.json'), 'utf8'));
const systems = await inScratch(async (folder) => {
  const all = ['sumstone', ...settings.peers.split(',')].map((name) => ({ name, launch: launcherOf(name, folder), results: [] })).filter(({ launch }) => launch);
  for (let run = 0; run < Number(settings.runs); run++) {
    for (const { name, launch, results } of all) {
      results.push(JSON.parse(await inScratch((scratch) => launch(workload, scratch))));
      for (const [key, value] of Object.entries(expected)) assert.equal(results.at(-1)[key], value, `${name} has the wrong ${key}`);
    }
  }
  return all;
});

const figureOf = ({ results }, phase) => median(results.map((result) => result[phase]));
const ratioOf = (system, phase) => figureOf(system, phase) / figureOf(systems[0], phase);

function shown(system, phase) {
  const figure = figureOf(system, phase);
  if (figure === undefined) return '';
  const text = /bytes/i.test(phase) ? `${(figure / 1e6).toFixed(1)} MB` : `${figure.toFixed(3)} s`;
  return system === systems[0] ? text : `${text} (${ratioOf(system, phase).toFixed(1)}x)`;
}

console.log(`${expected.counters.toLocaleString('en')} counters from ${settings.days} daily files. In brackets: the peer's figure over Sumstone's.`);
console.table(Object.fromEntries(Object.entries(PHASES).map(([phase, label]) => [label, Object.fromEntries(systems.map((system) => [system.name, shown(system, phase)]))])));
if (settings.chart) {
  const rocksDb = systems.find(({ name }) => name === 'rocksdb') ?? assert.fail('The chart needs RocksDB.');
  const bars = Object.entries(PHASES).map(([phase, label]) => [label, ratioOf(rocksDb, phase)]).filter(([, ratio]) => ratio > 0);
  writeFileSync(settings.chart, ratioChart('How many times faster or smaller than RocksDB', bars));
}
