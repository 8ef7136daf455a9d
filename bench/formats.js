// Loads the same counters in each input format through the command, beside DuckDB reading and grouping the same file
// into a new database. DuckDB also writes the Parquet files. Without it they are left out, and the rest still runs.
//
//   node bench/formats.js [--records 4000000] [--runs 3] [FORMAT...]
//
// @duckdb/node-api is looked for in the project, and in the folder that SUMSTONE_PEERS names.
import assert from 'node:assert/strict';
import { appendFileSync, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { gzipSync } from 'node:zlib';
import { findDuckDb, here, median, runNode } from './support.js';

const { values: settings, positionals: chosen } = parseArgs({
  allowPositionals: true,
  options: { records: { type: 'string', default: '4000000' }, runs: { type: 'string', default: '3' } },
});
const RECORDS = Number(settings.records);
const CHUNK_RECORDS = 100_000;

/** Unsorted, skewed page counts in which about one record in five has a key not seen before. */
function* chunksOfRecords() {
  let state = 1;
  const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
  const pageOf = (rank) => `/${['blog', 'docs', 'shop', 'wiki'][rank % 4]}/${(Math.imul(rank, 0x9e3779b1) >>> 0).toString(36)}/page-${rank}`;
  for (let done = 0; done < RECORDS; done += CHUNK_RECORDS) {
    yield Array.from({ length: Math.min(CHUNK_RECORDS, RECORDS - done) }, () => [pageOf(Math.floor(RECORDS ** random())), Math.floor(1000 ** random())]);
  }
}

const hadoopText = (text) => Buffer.from(`${String.fromCharCode(text.length)}${text}`);
const SEQUENCE_HEADER = Buffer.concat([Buffer.from('SEQ\x06'), ...['Text', 'IntWritable'].map((name) => hadoopText(`org.apache.hadoop.io.${name}`)), Buffer.alloc(22)]);

function sequenceRecord([key, count]) {
  const record = Buffer.allocUnsafe(key.length + 13);
  record.writeInt32BE(key.length + 5, 0);
  record.writeInt32BE(key.length + 1, 4);
  record.set(hadoopText(key), 8);
  record.writeInt32BE(count, key.length + 9);
  return record;
}

const lines = (write) => (records) => records.map(([key, count]) => `${write(key, count)}\n`).join('');
const tsv = lines((key, count) => `${key}\t${count}`);
const json = (key, count) => `{"key":"${key}","count":${count}}`;
const delimited = (separator) => `read_csv($file, delim = '${separator}', header = false, columns = {key: 'VARCHAR', count: 'BIGINT'})`;
const wholeLines = (key, count) => `(SELECT ${key} AS key, (${count})::BIGINT AS count FROM read_csv($file, delim = '\t', header = false, columns = {line: 'VARCHAR'}))`;

/** `source` is how DuckDB reads the file, if it can. */
const FORMATS = {
  tsv: { encode: tsv, source: delimited('\t') },
  csv: { head: 'key,count\n', encode: lines((key, count) => `${key},${count}`), source: 'read_csv($file)' },
  'quoted.csv': { head: 'key,count\n', encode: lines((key, count) => `"${key}","${count}"`), source: 'read_csv($file)' },
  'tsv.gz': { encode: (records) => gzipSync(tsv(records)), source: delimited('\t') },
  hive: { encode: lines((key, count) => `${key}\x01${count}`), source: delimited('\x01') },
  jsonl: { encode: lines(json), source: 'read_json($file)' },
  json: { head: '[', encode: (records, index) => `${index > 0 ? ',' : ''}${records.map((record) => json(...record)).join(',\n')}`, tail: ']', source: 'read_json($file)' },
  pairs: { encode: tsv, options: ['--format', 'pairs'], source: delimited('\t') },
  tuples: { encode: lines((key, count) => `(${key},${count})`), options: ['--format', 'tuples'], source: wholeLines("split_part(line, ',', 1)[2:]", "split_part(line, ',', 2)[:-2]") },
  uniq: { encode: lines((key, count) => `${String(count).padStart(7)} ${key}`), options: ['--format', 'uniq'], source: wholeLines('line[9:]', 'line[:7]') },
  seq: { head: SEQUENCE_HEADER, encode: (records) => Buffer.concat(records.map(sequenceRecord)) },
  ...Object.fromEntries(['snappy', 'gzip', 'zstd'].map((codec) => [`${codec}.parquet`, { codec, source: 'read_parquet($file)' }])),
};

const duckDb = findDuckDb();
const scratch = mkdtempSync(join(tmpdir(), 'sumstone-formats-'));
process.on('exit', () => rmSync(scratch, { recursive: true }));
const output = join(scratch, 'output');

/** Both sides run as a process of their own, so both pay for starting Node. */
function timeNode(args) {
  const { seconds, peakMegabytes, stdout: printed } = runNode(args);
  rmSync(output, { recursive: true, force: true });
  return { seconds, peakMegabytes, printed };
}

function timeDuckDb(file, ...statements) {
  const script = `const [library, database, ...statements] = process.argv.slice(1);
    require(library).DuckDBInstance.create(database).then(async (instance) => {
      const connection = await instance.connect();
      for (const statement of statements) console.log(String((await connection.runAndReadAll(statement)).getRows()));
    });`;
  return timeNode(['-e', script, duckDb, output, ...statements.map((statement) => statement.replace('$file', `'${file.replaceAll("'", "''")}'`))]);
}

const chunks = [...chunksOfRecords()];
const total = chunks.flat().reduce((sum, [, count]) => sum + count, 0);

function writeInput(name) {
  const { head = '', encode, tail = '', codec } = FORMATS[name];
  const file = join(scratch, `input.${name}`);
  if (codec) {
    const copy = `COPY records TO '${file.replaceAll("'", "''")}' (FORMAT parquet, COMPRESSION ${codec})`;
    timeDuckDb(writeInput('tsv'), `CREATE TEMP TABLE records AS FROM ${FORMATS.tsv.source}`, copy);
    return file;
  }
  writeFileSync(file, head);
  chunks.forEach((records, index) => appendFileSync(file, encode(records, index)));
  appendFileSync(file, tail);
  return file;
}

const medianSeconds = (run) => median(Array.from({ length: Number(settings.runs) }, run));

function measure(name) {
  const { options = [], source } = FORMATS[name];
  const file = writeInput(name);
  let mostMegabytes = 0;
  const ours = medianSeconds(() => {
    const { seconds, peakMegabytes, printed } = timeNode([here('../dist/cli.js'), 'load', output, 'pages', file, '--json', ...options]);
    assert.equal(JSON.parse(printed).total, total);
    mostMegabytes = Math.max(mostMegabytes, peakMegabytes);
    return seconds;
  });
  const theirs = duckDb && source && medianSeconds(() => {
    const grouping = `CREATE TABLE pages AS SELECT key, sum(count)::BIGINT AS count FROM ${source} GROUP BY key`;
    const { seconds, printed } = timeDuckDb(file, grouping, 'CHECKPOINT', 'SELECT sum(count) FROM pages');
    assert.equal(Number(printed.trim().split('\n').at(-1)), total);
    return seconds;
  });
  const megabytes = Math.round(statSync(file).size / 1e6);
  rmSync(file);
  return [name, megabytes, mostMegabytes, ours.toFixed(2), theirs ? theirs.toFixed(2) : '', theirs ? (ours / theirs).toFixed(2) : ''];
}

console.log(`${RECORDS} records${duckDb ? '' : ' (DuckDB was not found, so there is no peer and no Parquet)'}\n`);
console.log('| Format | File, MB | Peak memory, MB | Sumstone, s | DuckDB, s | Sumstone / DuckDB |\n|---|---|---|---|---|---|');
for (const name of chosen.length > 0 ? chosen : Object.keys(FORMATS)) {
  assert.ok(Object.hasOwn(FORMATS, name), `The formats are ${Object.keys(FORMATS).join(', ')}.`);
  if (duckDb || !FORMATS[name].codec) console.log(`| ${measure(name).join(' | ')} |`);
}
