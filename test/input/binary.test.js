import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32, gunzipSync } from 'node:zlib';
import t from 'tap';
import { fileOf, FIXTURES, read, readRecords, refusal } from './helpers.js';

// test/fixtures/input/write-with-spark.py and write-with-duckdb.sql made the files, and show what they hold.
const parquet = (name) => join(FIXTURES, 'parquet', `${name}.parquet`);
const sequence = (name) => join(FIXTURES, 'sequence', name);

t.test('every Parquet type reads as exact text', async (t) => {
  const expected = {
    text: ['é', ''],
    long: ['9223372036854775807', '-1'],
    int: ['-7', '0'],
    money: ['14.99', '-0.05'],
    wide: ['-12345678901234567.89', '3.00'],
    float: ['0.1', '1e-10'],
    double: ['0.1', '1e+21'],
    flag: ['true', 'false'],
    day: ['2024-02-29', '1900-03-01'],
    instant: ['2027-01-02T13:05:09.250Z', '1970-01-01T00:00:00Z'],
    local: ['1969-12-31T23:59:59.000001', '2027-01-02T00:00:00'],
    'nested.name': ['in', '\\N'],
  };
  const columns = Object.values(expected);
  for (const name of ['types-v1', 'types-v2']) {
    const { records } = await readRecords(parquet(name), {}, { fields: Object.keys(expected) });
    t.strictSame(records, [columns.map(([first]) => first), columns.map(() => '\\N'), columns.map(([, last]) => last)], name);
  }
  t.strictSame((await readRecords(parquet('types-duckdb'))).records.at(-1), [
    '18446744073709551615', '4294967295', '00112233-4455-6677-8899-aabbccddeeff', '13:05:09.500', '2027-01-02T03:04:05.000000006', '299.25', 'v299',
  ]);
});

t.test('Parquet with many pages and row groups, in several encodings and codecs', async (t) => {
  const expected = Array.from({ length: 3000 }, (_, id) => [`key ${id % 700}`, 'count', id * 3 - 100]).filter((_, id) => id % 7 !== 0);
  for (const name of ['rows-v1-zstd', 'rows-v1-lz4_raw', 'rows-v2-snappy']) {
    const { cells, summary } = await read(parquet(name));
    t.strictSame(cells, expected, name);
    t.strictSame(summary.checksums, [crc32(readFileSync(parquet(name)))]);
  }
});

t.test('pages too large to hold are unpacked as they are read', async (t) => {
  const keyOf = (id) => (id % 1000 === 7 ? '\\N' : `${'long key '.repeat(90)}${id}`);
  for (const codec of ['snappy', 'gzip', 'zstd']) {
    const bytes = gunzipSync(readFileSync(`${parquet(`large-page-${codec}`)}.gz`));
    const { cells } = await read(fileOf('a.parquet', bytes));
    t.ok(cells.length === 9000 && cells.every(([row, , value], id) => row === keyOf(id) && value === id), codec);
    await t.rejects(read(fileOf('a.parquet', bytes.fill(0xff, 100, 2000))), refusal(/cannot read the Parquet data/));
  }
});

t.test('bad Parquet', async (t) => {
  const bytes = readFileSync(parquet('rows-v1-lz4_raw'));
  await t.rejects(read(fileOf('cut.parquet', bytes.subarray(0, -100))), refusal(/cut\.parquet is cut short/));
  await t.rejects(read(fileOf('a.parquet', Buffer.from(bytes).fill(1, 300, 301))), refusal(/a\.parquet:1: .*checksum/));
  await t.rejects(read(parquet('types-v1'), { row: 'list', count: true }), refusal(/"list" is a list or a map/));
  await t.rejects(read(parquet('types-v1'), { row: 'text', value: 'money' }), refusal(/:1: field 5 \(money\) is "14.99".*--scale 2/));
  await t.rejects(read(parquet('types-v1')), refusal(/records have 13 fields/));
});

t.test('SequenceFiles, plain and compressed by record and by block', async (t) => {
  const names = readdirSync(sequence('')).filter((name) => !/bzip2|double/.test(name));
  t.equal(names.length, 9);
  for (const name of names) {
    const expected = Array.from({ length: name.startsWith('record') ? 20 : 200 }, (_, index) => [`clé ${index}`, 'count', index * index - 50]);
    t.strictSame((await read(sequence(name))).cells, expected, name);
    await t.rejects(read(fileOf(name, readFileSync(sequence(name)).subarray(0, -1))), refusal(/cut short/));
  }
  t.strictSame((await read(sequence('long-double.seq'), { scale: 2 })).cells, [['9223372036854775807', 'count', '0.10'], ['-1099511627776', 'count', '-12.25']]);
  await t.rejects(read(sequence('block-bzip2.seq')), refusal(/BZip2Codec", which is not supported/));
});
