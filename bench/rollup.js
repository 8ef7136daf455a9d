// Roll-ups and flows. The roll-up is timed through the command, beside DuckDB's GROUPING SETS where that is installed.
//   node bench/rollup.js [--events 10000000] [--runs 3] [--groups 50000000]
// DuckDB (@duckdb/node-api) is looked for from the project, and from the folder that SUMSTONE_PEERS names.
// --groups also measures the peak memory of a roll-up and of a flow with that many groups, which takes minutes.
import assert from 'node:assert/strict';
import { appendFileSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { LocalConnector, memorySink, memorySource, pipe } from '../dist/flow.js';
import { findDuckDb, runCommand } from './support.js';

const { values } = parseArgs({
  options: { events: { type: 'string', default: '10000000' }, runs: { type: 'string', default: '3' }, groups: { type: 'string' } },
});
const PROJECTIONS = { pages: 'page', page_days: 'page,time:day', countries: 'country,time:day', devices: 'country,device', statuses: 'status,time:day' };

const PROJECTIONS_FLOW = `import { fileSource, pipe, tableSink } from 'sumstone/flow';
export default ({ store, inputs }) => {
  const by = Object.entries(${JSON.stringify(PROJECTIONS)}).map(([table, fields]) => [table, fields.replace('time:', '').split(',')]);
  const fields = { time: 'string', page: 'string', country: 'string', device: 'string', status: 'integer', bytes: 'integer' };
  const events = pipe('events').map(['day', 'page', 'country', 'device', 'status', 'bytes'],
    ({ time, page, country, device, status, bytes }) => ({ day: time.slice(0, 10), page, country, device, status, bytes }));
  return {
    sources: { events: fileSource(inputs, { fields }) },
    sinks: Object.fromEntries(by.map(([table, row]) => [table, tableSink(store, table, { row, value: ['bytes', 'count'] })])),
    tails: by.map(([table, keys]) => events.groupBy(keys).sum(['bytes'], { count: 'count' }).branch(table)),
  };
};`;

/** The filter needs whole sums, so every group goes through the shuffle. */
const SHUFFLE_FLOW = `import { fileSource, pipe, tableSink } from 'sumstone/flow';
export default ({ store, inputs }) => ({
  sources: { keys: fileSource(inputs, { fields: { key: 'string' } }) },
  sinks: { keys: tableSink(store, 'keys', { row: 'key', value: 'count' }) },
  tails: [pipe('keys').groupBy(['key']).count().filter(({ count }) => count > 0)],
});`;

const folder = mkdtempSync(join(tmpdir(), 'sumstone-bench-'));
const at = (name) => join(folder, name);
const median = (runs) => runs.toSorted((left, right) => left.seconds - right.seconds)[runs.length >> 1];

function sumstone(...args) {
  rmSync(at('store'), { recursive: true, force: true });
  const { seconds, peakMegabytes, stdout } = runCommand([...args, '--json']);
  return { seconds, megabytes: peakMegabytes, ...JSON.parse(stdout) };
}

async function duckDbRollup(library) {
  const { DuckDBInstance } = createRequire(import.meta.url)(library);
  rmSync(at('peer.duckdb'), { force: true });
  const start = performance.now();
  const instance = await DuckDBInstance.create(at('peer.duckdb'));
  const database = await instance.connect();
  const sets = Object.values(PROJECTIONS).map((fields) => `(${fields.replace('time:', '')})`);
  await database.run(`CREATE TABLE c AS SELECT day, page, country, device, status, count(*) AS n, sum(bytes)::BIGINT AS bytes
    FROM (SELECT *, time::DATE AS day FROM read_csv($events, types = {'time': 'TIMESTAMP'})) GROUP BY GROUPING SETS (${sets})`, { events: at('events.csv') });
  await database.run('CHECKPOINT');
  const seconds = (performance.now() - start) / 1000;
  const [cells, total] = (await database.runAndReadAll('SELECT 2 * count(*), sum(n) + sum(bytes) FROM c')).getRows()[0].map(Number);
  database.closeSync();
  instance.closeSync();
  return { seconds, cells, total };
}

function print(name, { seconds, megabytes }, note = '') {
  console.log(`${name.padEnd(28)}${seconds.toFixed(2).padStart(8)} s${megabytes ? `${megabytes.toFixed(0).padStart(7)} MB` : ''}${note}`);
}

/** The first flow of this process, so that nothing is warm. */
async function tenSteps() {
  const start = performance.now();
  let tail = pipe('in');
  for (let step = 1; step < 10; step++) tail = tail.groupBy(['key']).sum(['n']).map(['key', 'n'], ({ key, n }) => ({ key, n: n + 1 }));
  const out = memorySink();
  const { steps } = await new LocalConnector().connect({ in: memorySource([{ key: 'a', n: 1 }, { key: 'b', n: 2 }, { key: 'a', n: 3 }]) }, { in: out }, [tail]).run();
  const milliseconds = performance.now() - start;
  assert.deepEqual([steps.length, out.records], [10, [{ key: 'a', n: 13 }, { key: 'b', n: 11 }]]);
  console.log(`A ten-step flow on three records: ${milliseconds.toFixed(1)} ms`);
}

async function fiveProjections() {
  sumstone('generate', at('events.csv'), '--events', values.events, '--pages', '600000', '--no-edge-cases');
  writeFileSync(at('projections.js'), PROJECTIONS_FLOW);
  const duckDb = findDuckDb();
  const by = Object.entries(PROJECTIONS).flatMap(([table, fields]) => ['--by', `${table}=${fields}`]);
  const [ours, theirs] = [[], []];
  for (let run = 0; run < Number(values.runs); run++) {
    if (duckDb) theirs.push(await duckDbRollup(duckDb));
    ours.push(sumstone('rollup', at('store'), at('events.csv'), ...by, '--count', '--value', 'bytes'));
  }
  const flow = sumstone('run', at('store'), at('projections.js'), at('events.csv'));
  for (const { cells, total } of [flow, ...theirs]) assert.deepEqual([cells, total], [ours[0].cells, ours[0].total]);
  console.log(`${values.events} events, five projections, ${ours[0].cells / 2} groups`);
  print('sumstone rollup', median(ours), duckDb ? `   ${(median(theirs).seconds / median(ours).seconds).toFixed(2)}x DuckDB` : '');
  print('sumstone run, with a map', flow);
  if (duckDb) print('DuckDB', median(theirs));
  else console.log('DuckDB is not installed.');
}

function manyGroups(groups) {
  writeFileSync(at('keys.csv'), 'key\n');
  for (let first = 0; first < groups; first += 100_000) {
    // An odd multiplier permutes 32-bit integers, so the keys are distinct and in no order.
    const keys = Array.from({ length: Math.min(100_000, groups - first) }, (_, index) => `/item/${(Math.imul(first + index, 0x9e3779b1) >>> 0).toString(36)}\n`);
    appendFileSync(at('keys.csv'), keys.join(''));
  }
  writeFileSync(at('shuffle.js'), SHUFFLE_FLOW);
  console.log(`${groups} groups`);
  for (const [name, ...args] of [['rollup', at('keys.csv'), '--by', 'keys=key', '--count'], ['run', at('shuffle.js'), at('keys.csv')]]) {
    const result = sumstone(name, at('store'), ...args);
    assert.equal(result.cells, groups);
    print(`sumstone ${name}`, result);
  }
}

try {
  await tenSteps();
  await fiveProjections();
  if (values.groups) manyGroups(Number(values.groups));
} finally {
  rmSync(folder, { recursive: true, force: true });
}
