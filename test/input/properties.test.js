import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import t from 'tap';
import { FIXTURES, folderOf, read } from './helpers.js';

const seed = Number(process.env.SEED ?? 2027);
const numRuns = Number(process.env.RUNS ?? 60);
const folder = folderOf();

function readBytes(name, contents, options) {
  writeFileSync(join(folder, name), contents);
  return read(join(folder, name), options);
}

const keyOf = (characters) => fc.string({ unit: fc.constantFrom(...characters), maxLength: 9 });
const IN_A_LINE = [...'ab ,;"\'\\(){}[]:é日😀'];
const ANY = [...IN_A_LINE, ...'\t\r\n\x01'];
const quoted = (key, escaped) => `"${key.replace(/["\\]/g, escaped)}"`;
const lines = (write) => (pairs) => pairs.map(write).join('\n');

/** For each format: the characters that its keys can hold, a writer that shares nothing with the reader, and options. */
const WRITERS = {
  'a.tsv': [IN_A_LINE, lines(([key, count]) => `${key}\t${count}\r`), { header: false }],
  'a.csv': [ANY, lines(([key, count]) => `${/^[ab]*$/.test(key) ? key : quoted(key, (found) => (found === '"' ? '""' : found))},${count}`), { sep: ',' }],
  'spark.csv': [ANY, lines(([key, count]) => `${quoted(key, '\\$&')},"${count}"`), { sep: ',', escape: '\\' }],
  'a.jsonl': [ANY, lines(([key, count]) => `{"x":[${JSON.stringify({ key })}],"k":${JSON.stringify(key)},"n":${count}}`), { row: 'k', value: 'n' }],
  'a.json': [ANY, (pairs) => `[${pairs.map(([key, count]) => `\n{ "k": ${JSON.stringify(key)},\n "n": ${count} }`)}]`.replaceAll('😀', '\\ud83d\\ude00'), {}],
  'a.pairs': [IN_A_LINE, lines(([key, count]) => `${key},${count}`), { format: 'pairs', sep: ',' }],
  'a.scala': [IN_A_LINE, lines(([key, count]) => `(${key},${count})`), { format: 'tuples' }],
  'a.python': [ANY, lines(([key, count]) => `(${JSON.stringify(key)}, ${count})`), { format: 'tuples' }],
  'a.uniq': [IN_A_LINE, lines(([key, count]) => `${String(count).padStart(7)} ${key}`), { format: 'uniq' }],
};

function pairsFor(name) {
  const least = name === 'a.uniq' ? 0n : -(2n ** 63n);
  const count = fc.oneof(fc.bigInt(least, 2n ** 63n - 1n), fc.bigInt(0n, 999n));
  return fc.array(fc.tuple(keyOf(WRITERS[name][0]), count), { minLength: 1, maxLength: 20 });
}

const damage = fc.record({
  cut: fc.option(fc.nat(), { freq: 2 }),
  changes: fc.array(fc.tuple(fc.integer({ min: 0, max: 1 << 20 }), fc.oneof(fc.nat(255), fc.constantFrom(...Buffer.from('\0\n",\\[{\x7f')))), { maxLength: 3 }),
  maxBad: fc.constantFrom(0, 100),
});

/** Passes if the damaged file gives an answer or a refusal that names it. */
async function readDamaged(name, contents, options, { cut, changes, maxBad }) {
  const bytes = Buffer.from(contents);
  for (const [at, byte] of changes) bytes[at % bytes.length] = byte;
  await readBytes(name, bytes.subarray(0, cut === null ? bytes.length : cut % bytes.length), { ...options, maxBad }).catch((error) => {
    if (error.code !== 'BAD_INPUT' || !error.message.includes(name)) throw error;
  });
}

for (const [name, [, write, options]] of Object.entries(WRITERS)) {
  t.test(name, async (t) => {
    const readsBack = fc.asyncProperty(pairsFor(name), async (pairs) => {
      const { cells } = await readBytes(name, write(pairs), options);
      return JSON.stringify(cells.map(([row, , value]) => [row, String(value)])) === JSON.stringify(pairs.map(([key, count]) => [key, String(count)]));
    });
    await t.resolves(fc.assert(readsBack, { seed, numRuns }), 'reads back what was written');
    const survives = fc.asyncProperty(pairsFor(name), damage, fc.nat(9), (pairs, harm, chance) =>
      readDamaged(name, chance === 5 ? gzipSync(write(pairs)) : write(pairs), options, harm),
    );
    await t.resolves(fc.assert(survives, { seed, numRuns }), 'answers or refuses when damaged');
    const pairs = fc.sample(pairsFor(name), { seed, numRuns: 50 }).flat();
    const { cells } = await readBytes(name, write(Array(60).fill(pairs).flat()), options);
    const isSame = ([row, , value], index) => row === pairs[index % pairs.length][0] && BigInt(value) === pairs[index % pairs.length][1];
    t.ok(cells.length === pairs.length * 60 && cells.every(isSame), 'reads across the ends of its buffers');
  });
}

for (const kind of ['parquet', 'sequence']) {
  t.test(`damaged ${kind} files answer or are refused`, async (t) => {
    for (const name of readdirSync(join(FIXTURES, kind)).filter((name) => !name.startsWith('large'))) {
      const bytes = readFileSync(join(FIXTURES, kind, name));
      const row = name.includes('duckdb') ? [1, 2, 3, 4, 5, 6, 7] : [2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13];
      const options = name.startsWith('types') ? { row, count: true } : {};
      await t.resolves(fc.assert(fc.asyncProperty(damage, (harm) => readDamaged(name, bytes, options, harm)), { seed, numRuns: numRuns / 2 }), name);
    }
  });
}
