// Pipes, the planner and properties, on records in memory.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import t from 'tap';
import {
  fileSink, fileSource, formatReport, jobSource, LocalConnector, memorySink, memorySource, parseDriverOptions, pipe, runPipe, SparkConnector, tableSink,
} from '../../dist/flow.js';
import { cellsIn, folderFor, sorted } from './helpers.js';

const HITS = [{ page: '/a', bytes: 10 }, { page: '/b', bytes: 5 }, { page: '/a', bytes: null }, { page: '/a', bytes: 7 }];

/** A flow from the records to one memory sink. */
function flowOf(tail, { records = HITS, sources = { in: memorySource(records) }, connector, ...options } = {}) {
  const out = memorySink();
  return Object.assign(new LocalConnector(connector).connect(sources, { [tail.name]: out }, [tail], options), { out });
}

async function recordsOf(tail, options) {
  const flow = flowOf(tail, options);
  await flow.run();
  return sorted(flow.out.records);
}

t.test('map, flatMap, filter, split and merge', async (t) => {
  const words = await runPipe((lines) => {
    const [short, long] = lines.flatMap(['word'], ({ line }) => line.split(' ').map((word) => ({ word }))).split('short', 'long');
    return short.filter(({ word }) => word.length < 3).merge(long.filter(({ word }) => word.length > 3).map(['word'], ({ word }) => ({ word: word.toUpperCase() })));
  }, [{ line: 'to be the best' }]);
  t.strictSame(words, [{ word: 'to' }, { word: 'be' }, { word: 'BEST' }]);
  t.equal((await runPipe((hits) => hits.merge(hits), HITS)).length, 8, 'a pipe merged with itself gives each record twice');
});

t.test('sums are exact, and keys keep their types', async (t) => {
  t.strictSame(await runPipe((hits) => hits.groupBy(['page']).sum(['bytes'], { count: 'n' }), HITS), [{ page: '/a', bytes: 17, n: 3 }, { page: '/b', bytes: 5, n: 1 }]);
  const sum = async (values, options) => (await runPipe((all) => all.groupBy([]).sum(['v'], options), values.map((v) => ({ v }))))[0].v;
  t.equal(await sum([2n ** 63n - 1n, 2n ** 63n - 1n, 2]), 2n ** 64n);
  t.equal(await sum([Number.MAX_SAFE_INTEGER, 2, -3]), Number.MAX_SAFE_INTEGER - 1);
  t.equal(await sum([0.1, '0.20', 1], { scale: 2 }), '1.30');
  t.equal(await sum([null, null]), null);
  t.equal(await sum([-0]), 0);
  await t.rejects(sum([1.5]), { code: 'FLOW_FAILED', message: /'v' is 1.5, which has more than 0 decimal places/ });
  await t.rejects(sum([2 ** 60]), { message: /may have rounded/ });
  const keys = [1, 1n, '1', null, 'null', true, '__proto__', -0, 0, '\ud83d', '\ufffd', 2n ** 60n, false].map((key) => ({ key }));
  t.strictSame((await runPipe((all) => all.groupBy(['key']).count(), keys)).map(Object.values), [[1, 2], ['1', 1], [null, 1], ['null', 1], [true, 1], ['__proto__', 1], [0, 2],
    ['\ud83d', 1], ['\ufffd', 1], [2n ** 60n, 1], [false, 1]]);
  await t.rejects(runPipe((all) => all.groupBy(['key']).count(), [{ key: {} }]), { message: /a key must be text/ });
});

t.test('equal numbers are one key, past 2^53 too', async (t) => {
  const keys = [2 ** 53, 2n ** 53n, -(2 ** 70), -(2n ** 70n), 2n ** 53n + 1n, 0.5, Infinity].map((key) => ({ key }));
  const counts = await runPipe((all) => all.groupBy(['key']).count(), keys, { properties: { 'sumstone.reducers': 5 } });
  t.strictSame(new Map(counts.map(Object.values)), new Map([[2n ** 53n, 2], [-(2n ** 70n), 2], [2n ** 53n + 1n, 1], [0.5, 1], [Infinity, 1]]));
});

t.test('sums past 64 bits reach tables and further groups, however they are divided', async (t) => {
  const at = folderFor(t);
  const most = 2n ** 63n - 1n;
  const load = async (table, records, tail, options) => {
    const sinks = { in: tableSink(at('store'), table, { row: 'key', value: 'v', ...options }) };
    await new LocalConnector({ properties: { 'sumstone.memory': '1m' } }).connect({ in: memorySource(records) }, sinks, [tail]).run({ id: table });
    return (await cellsIn(at('store'), table))[table][0][2];
  };
  const sum = (input, options) => input.groupBy(['key']).sum(['v'], options);
  const large = [{ key: 'a', v: most }, { key: 'a', v: most }];
  t.equal(await load('direct', large, sum(pipe('in'))), 2n * most);
  t.equal(await load('twice', large, sum(sum(pipe('in')))), 2n * most);
  t.equal(await load('scaled', large, sum(sum(pipe('in'), { scale: 2 }), { scale: 2 }), { scale: 3 }), `${2n * most}.000`);
  await t.rejects(load('exponent', [{ key: 'a', v: '1e999999999' }], sum(pipe('in'))), { code: 'FLOW_FAILED', message: /exponent is too large/ });
  const between = Array.from({ length: 5000 }, (_, index) => ({ key: `k${index}`, v: 1 }));
  t.equal(await load('halves', [{ key: 'a', v: 0.5 }, ...between, { key: 'a', v: 0.5 }], sum(pipe('in'), { scale: 1 })), 1);
});

function joinModel(left, right, join) {
  const matches = (one, other) => one.key !== null && one.key === other.id;
  return sorted([
    ...left.flatMap((one) => right.filter((other) => matches(one, other)).map(({ b }) => ({ ...one, b }))),
    ...(['left', 'outer'].includes(join) ? left.filter((one) => !right.some((other) => matches(one, other))).map((one) => ({ ...one, b: null })) : []),
    ...(['right', 'outer'].includes(join) ? right.filter((other) => !left.some((one) => matches(one, other))).map(({ id, b }) => ({ a: null, key: id, b })) : []),
  ]);
}

function joinFlow(left, right, join, properties) {
  const sources = { left: memorySource(left, { fields: ['a', 'key'] }), right: memorySource(right, { fields: ['id', 'b'] }) };
  return flowOf(pipe('left').coGroup(pipe('right'), { on: ['key'], rightOn: ['id'], join }), { sources, properties });
}

t.test('joins agree with nested loops', async (t) => {
  const key = fc.constantFrom(null, 1, '1', 2, 'é', '');
  const sides = [fc.array(fc.record({ a: fc.nat(9), key }, { noNullPrototype: true })), fc.array(fc.record({ id: key, b: fc.nat(9) }))];
  await fc.assert(fc.asyncProperty(...sides, fc.constantFrom('inner', 'left', 'right', 'outer'), fc.integer({ min: 1, max: 3 }), async (left, right, join, reducers) => {
    const flow = joinFlow(left, right, join, { 'sumstone.reducers': reducers });
    await flow.run();
    return JSON.stringify(sorted(flow.out.records)) === JSON.stringify(joinModel(left, right, join));
  }), { seed: 6, numRuns: 60 });
  t.pass('60 random joins');
});

t.test('joins and sinks carry plain data, and refuse all else by its field', async (t) => {
  const at = folderFor(t);
  const join = (a) => joinFlow([{ a, key: 1 }], [{ id: 1, b: 2 }], 'inner');
  const plain = { list: [1n, null, new Date(5)], map: new Map([['k', new Set([/x/])]]), bytes: Buffer.of(255) };
  const flow = join(plain);
  await flow.run();
  t.strictSame(flow.out.records, [{ a: plain, key: 1, b: 2 }]);
  const foreign = [[new URL('file:///a'), 'an instance of URL'], [() => 1, 'a function'], [[new Map([[1, Symbol()]])], 'a symbol'], [{ in: new (class Money {})() }, 'an instance of Money']];
  for (const [a, what] of foreign) {
    const refusal = { code: 'FLOW_FAILED', message: new RegExp(`^Step 1 .*the field 'a' holds ${what},.*record 1 of the source`, 's') };
    await t.rejects(join(a).run(), refusal);
    for (const sink of [memorySink(), fileSink(at('out.jsonl'))]) {
      await t.rejects(new LocalConnector().connect({ in: memorySource([{ a }]) }, { in: sink }, [pipe('in')]).run(), refusal);
    }
  }
});

t.test('groups and joins spill, hot keys too, and leave no file', async (t) => {
  const at = folderFor(t);
  const properties = { 'sumstone.memory': '1m', 'sumstone.tmp': at() };
  const records = Array.from({ length: 30_000 }, (_, index) => ({ key: `k${index % 10_000}`, part: index % 2, v: index }));
  const group = flowOf(pipe('in').groupBy(['key', 'part']).sum(['v']), { records, properties });
  t.ok((await group.run()).steps[1].spilledBytes > 0);
  t.equal(group.out.records.length, 10_000);
  t.ok(group.out.records.every(({ key, v }) => v === 3 * Number(key.slice(1)) + 30_000));

  const left = Array.from({ length: 300 }, (_, a) => ({ a, key: a < 2 ? 'hot' : `k${a * 20}` }));
  const right = Array.from({ length: 8000 }, (_, b) => ({ id: b % 2 ? 'hot' : `k${b}`, b }));
  const join = joinFlow([...left, { a: -1, key: 'lonely' }], right, 'outer', properties);
  t.ok((await join.run()).steps[2].spilledBytes > 0);
  t.equal(JSON.stringify(sorted(join.out.records)), JSON.stringify(joinModel([...left, { a: -1, key: 'lonely' }], right, 'outer')));
  t.strictSame(readdirSync(at()), []);
});

t.test('the plan fuses operations, and sums into a table need no shuffle', (t) => {
  const hits = pipe('in').map(['page'], function clean(hit) { return hit; }).filter(() => true, { name: 'all' });
  const counts = () => hits.groupBy(['page']).count();
  const sinks = { table: tableSink('store', 'pages', { row: 'page', value: 'count' }), list: memorySink() };
  const flow = new LocalConnector().connect({ in: memorySource(HITS) }, sinks, [counts().branch('table'), counts().branch('list')]);
  t.strictSame(flow.steps, [
    { number: 1, name: 'read in', kind: 'map', operations: ['memory', 'map clean', 'filter all', 'group by page', 'table pages'], after: [] },
    { number: 2, name: 'group by page', kind: 'reduce', operations: ['group by page', 'memory'], after: [1] },
    { number: 3, name: 'write store files', kind: 'write', operations: ['table pages'], after: [1] },
  ]);
  t.throws(() => flowOf(counts(), { properties: { 'sumstone.reducers': 0 } }), { name: 'RangeError', message: /map-only, but 'group by page'/ });
  t.end();
});

t.test('mistakes are rejected before anything runs', (t) => {
  const head = pipe('in');
  const sources = { in: memorySource(HITS) };
  const connect = (...parts) => () => new LocalConnector().connect(...parts);
  const table = (store) => tableSink(store, 'pages', { row: 'page', count: true });
  for (const [attempt, message] of [
    [() => flowOf(head.groupBy(['pgae']).count()), /'group by pgae' in pipe 'in' needs the field 'pgae'. Its input has: "page", "bytes"/],
    [() => flowOf(head.assert(() => true, { reads: ['x'] }), { properties: { 'sumstone.assertions': 'none' } }), /needs the field 'x'/],
    [() => flowOf(head.coGroup(head, { on: ['page'] })), /Both sides .* have the field 'bytes'/],
    [() => flowOf(head.coGroup(head, { on: ['page'], rightOn: ['x'] })), /needs the field 'x'/],
    [() => flowOf(head.merge(head.groupBy(['page']).count())), /need the same fields/],
    [connect(sources, { in: tableSink('s', 't', { row: 'url', count: true }) }, [head]), /'table t' in pipe 'in' needs the field 'url'/],
    [connect(sources, { out: memorySink() }, [head]), /The tail 'in' has no sink/],
    [connect(sources, { in: memorySink(), more: memorySink() }, [head]), /The sink 'more' has no tail/],
    [connect({ log: sources.in }, { in: memorySink() }, [head]), /The head 'in' has no source/],
    [connect(sources, { in: memorySink() }, [head, head.debug()]), /Two tails are named 'in'/],
    [connect(sources, { in: 'out.csv' }, [head]), /must be a sink tap/],
    [connect(sources, { a: table('one'), b: table('two') }, head.split('a', 'b')), /one store/],
    [connect(sources, { a: fileSink('x.csv'), b: fileSink('./x.csv') }, head.split('a', 'b')), /Two sinks write/],
    [() => head.filter(async () => false), /not async/],
    [() => head.map(['__proto__'], (hit) => hit), /__proto__/],
    [() => fileSource('x', { fields: { a: 'text' } }), /must be one of string/],
    [() => flowOf(head, { properties: { 'sumstone.reduces': 1 } }), /no property 'sumstone.reduces'/],
    [() => new SparkConnector().connect(sources, { in: memorySink() }, [head]), /use connectModule/],
  ]) t.throws(attempt, { name: 'TypeError', message }, String(message));
  t.end();
});

t.test('planner rules add, remove and reject', async (t) => {
  const noNulls = (each) => (each.kind === 'source' ? each.assert((record) => each.fields.every((field) => record[field] !== null), { name: 'no nulls' }) : undefined);
  await t.rejects(recordsOf(pipe('in'), { rules: [noNulls] }), { message: /'assert no nulls'.*record 3 of the source 'in'/ });
  t.equal((await recordsOf(pipe('in'), { rules: [noNulls], properties: { 'sumstone.assertions': 'none' } })).length, 4);
  t.equal((await recordsOf(pipe('in').filter(() => false), { rules: [(each) => (each.kind === 'filter' ? each.inputs[0] : undefined)] })).length, 4);
  t.throws(() => flowOf(pipe('in'), { rules: [() => { throw new Error('not here'); }] }), { message: 'not here' });
});

t.test('assertions and debug steps go by their levels', async (t) => {
  const tail = pipe('in').assert(Boolean, { name: 's' }).assert(Boolean, { name: 'v', level: 'valid' }).debug({ name: 'd', limit: 1 }).debug({ name: 'w', level: 'verbose' });
  const planned = (assertions, debug) => flowOf(tail, { properties: { 'sumstone.assertions': assertions, 'sumstone.debug': debug } }).steps[0].operations.slice(1, -1);
  t.strictSame(flowOf(tail).steps[0].operations.slice(1, -1), ['assert s', 'assert v', 'debug d', 'debug w']);
  t.strictSame(planned('valid', 'default'), ['assert v', 'debug d']);
  t.strictSame(planned('none', 'none'), []);
  const printed = t.capture(console, 'error');
  await recordsOf(tail, { properties: { 'sumstone.debug': 'default' } });
  t.strictSame(printed.args(), [['%s', "debug d: { page: '/a', bytes: 10 }"]]);
});

t.test('a failure names the step, the record and its file and line, after a shuffle too', async (t) => {
  const at = folderFor(t, { 'in.csv': 'page,bytes\n"/two\nlines",1\n\n/b,2\n/b,3\n' });
  const sources = { in: fileSource(at('in.csv'), { fields: { page: 'string', bytes: 'integer' } }) };
  const cause = new RangeError('no b');
  const refuse = (record) => { if (record.page === '/b') throw cause; return record; };
  const error = await recordsOf(pipe('in').filter(Boolean).map(['page'], refuse), { sources }).catch((thrown) => thrown);
  t.equal(error.message, `Step 1 (read in) failed at 'map refuse' in pipe 'in': RangeError: no b. The record was { page: '/b', bytes: 2 }, from ${at('in.csv')}:5. Nothing was loaded.`);
  t.equal(error.cause, cause);
  await t.rejects(recordsOf(pipe('in').groupBy(['page']).sum(['bytes']).assert(({ bytes }) => bytes < 5), { sources }),
    { message: /^Step 2 \(group by page\).*does not hold.*bytes: 5 }, which goes back to .*in.csv:5\./ });
  await t.rejects(recordsOf(pipe('in').map(['url'], (hit) => hit)), { message: /lacks the field 'url'/ });
  await t.rejects(recordsOf(pipe('in').filter(() => Promise.resolve(false))), { message: /returned a promise/ });
});

t.test('file sources are typed', async (t) => {
  const at = folderFor(t, { 'a.tsv': 'é\t9007199254740993\t1.5\n\\N\t\t\nx\ty\t2\n', 'a.log': 'one\t"1"\r\n\\N\ntwo, 2' });
  const read = (name, options) => recordsOf(pipe('in'), { sources: { in: fileSource(at(name), options) } });
  const fields = { s: { type: 'string?', from: 1 }, i: { type: 'integer?', from: 2 }, n: { type: 'number?', from: 3 } };
  t.strictSame(await read('a.tsv', { fields, maxBad: 1 }), [{ s: 'é', i: 9007199254740993n, n: 1.5 }, { s: null, i: null, n: null }]);
  await t.rejects(read('a.tsv', { fields }), { code: 'BAD_INPUT', message: /a.tsv:3: field 2 is "y"/ });
  await t.rejects(read('a.tsv', { header: false, fields: { s: { type: 'string', from: 1 } } }), { message: /a.tsv:2: .*Declare it as 'string\?'/ });
  await t.rejects(read('a.tsv', { fields: { page: 'string' } }), { message: /has no field "page"/ });
  t.strictSame(await read('a.log', { format: 'lines', fields: { line: 'string' } }), sorted([{ line: 'one\t"1"' }, { line: '\\N' }, { line: 'two, 2' }]));
});

t.test('file sinks keep or replace, read back, and change only on success', async (t) => {
  const at = folderFor(t);
  const records = [{ key: 'a,"b"\r\nc', n: 2n ** 60n }, { key: '', n: null }, { key: null, n: -1 }];
  const write = (name, options, tail = pipe('in')) => new LocalConnector().connect({ in: memorySource(records) }, { in: fileSink(at(name), options) }, [tail]).run();
  for (const name of ['new/out.csv', 'new/out.jsonl']) {
    await write(name);
    t.strictSame(await recordsOf(pipe('in'), { sources: { in: fileSource(at(name), { fields: { key: 'string?', n: 'integer?' } }) } }), sorted(records));
  }
  writeFileSync(at('old.tsv'), 'old');
  await t.rejects(write('old.tsv'), { message: /exists, and is kept/ });
  await t.rejects(write('old.tsv', { mode: 'replace' }), { message: /TSV cannot hold/ });
  t.equal(readFileSync(at('old.tsv'), 'utf8'), 'old');
  await write('old.tsv', { mode: 'replace', fields: ['n'] });
  t.equal(readFileSync(at('old.tsv'), 'utf8'), 'n\n1152921504606846976\n\\N\n-1\n');
  t.strictSame(readdirSync(at()).sort(), ['new', 'old.tsv']);
});

t.test('a file sink writes what reads back the same, or refuses it', async (t) => {
  const at = folderFor(t, { 'excel.csv': 'k,j\r\n,\r\na,b\r\n""\r\n,\r\n' });
  const read = (name, names) => recordsOf(pipe('in'), { sources: { in: fileSource(at(name), { fields: Object.fromEntries(names.map((field) => [field, 'string?'])) }) } });
  for (const [records, refusals] of [
    [[{ k: '', j: '' }, { k: null, j: null }, { k: ' ', j: '' }], { tsv: /fields are empty/ }],
    [[{ k: '' }], { tsv: /fields are empty/ }],
    [[{ k: '\\N' }, { k: null }], { csv: /write a null/, tsv: /write a null/ }],
    [[{ k: 'a;' }, { k: 'b|' }, { k: ' ' }], {}],
    [[{ k: 'a\x01' }], { tsv: /0x01/ }],
  ]) {
    for (const format of ['csv', 'tsv', 'jsonl']) {
      const writing = new LocalConnector().connect({ in: memorySource(records) }, { in: fileSink(at(`out.${format}`), { mode: 'replace' }) }, [pipe('in')]).run();
      if (refusals[format]) await t.rejects(writing, { code: 'FLOW_FAILED', message: refusals[format] });
      else t.strictSame(await writing.then(() => read(`out.${format}`, Object.keys(records[0]))), sorted(records), format);
    }
  }
  t.strictSame(await read('excel.csv', ['k', 'j']), [{ k: 'a', j: 'b' }], "a spreadsheet's empty rows are no records");
});

t.test('the format lines gives every line', async (t) => {
  const at = folderFor(t);
  for (const [text, lines] of [['\ufeffsep=,\n\r\n\\N\n \n\n', ['sep=,', '', '\\N', ' ', '']], ['\n \n', ['', ' ']], ['', []]]) {
    writeFileSync(at('in.txt'), text);
    const sources = { in: fileSource(at('in.txt'), { format: 'lines', fields: { line: 'string?' } }) };
    t.strictSame(await recordsOf(pipe('in'), { sources }), sorted(lines.map((line) => ({ line }))));
  }
});

t.test('a job source runs its command without a shell, and reads its folder', async (t) => {
  const at = folderFor(t);
  const fields = { word: { type: 'string', from: 1 }, n: { type: 'integer', from: 2 } };
  const job = (script) => ({ sources: { in: jobSource([process.execPath, '-e', script, '$HOME;x'], at('out'), { fields, cwd: at(), env: {} }) } });
  await t.rejects(recordsOf(pipe('in'), job('console.error("out of luck"); process.exit(3)')), { code: 'FLOW_FAILED', message: /exit code 3, saying:\n {2}out of luck/ });
  t.strictSame(await recordsOf(pipe('in'), job('fs.mkdirSync("out"); fs.writeFileSync("out/part-0", process.argv[1] + "\\t4")')), [{ word: '$HOME;x', n: 4 }]);
  const missing = { sources: { in: jobSource([at('absent')], at('out'), { fields }) } };
  await t.rejects(recordsOf(pipe('in'), missing), { code: 'FLOW_FAILED', message: /Cannot start .*absent/ });
});

t.test('properties come in layers, and reach operations with the side files', async (t) => {
  const at = folderFor(t, { 'job.conf': '# comment\nb = file\nc=file\r\nd file\ne=file\n', 'side.txt': 'aside', 'bad.conf': 'a=1\nlonely\n' });
  Object.assign(process.env, { SUMSTONE_CONF_a: 'environment', SUMSTONE_CONF_b: 'environment', SUMSTONE_MEMORY: '2m' });
  t.teardown(() => ['SUMSTONE_CONF_a', 'SUMSTONE_CONF_b', 'SUMSTONE_MEMORY'].forEach((name) => delete process.env[name]));
  const argv = ['in', '--conf', at('job.conf'), '-De=flag=1', '--reducers', '3', '--files', at('side.txt'), '--id', 'x', '--own', 'out'];
  const { connector, args, runOptions } = parseDriverOptions(argv, { c: 'connector', d: 'connector', e: 'connector' });
  t.strictSame([args, runOptions.id], [['in', '--own', 'out'], 'x']);
  const keys = ['a', 'b', 'c', 'd', 'e', 'sumstone.memory', 'sumstone.reducers', 'sumstone.assertions'];
  const tail = pipe('in').map(['seen'], (_, { properties, sideFile }) => ({ seen: [...keys.map((key) => properties.get(key)), readFileSync(sideFile('side.txt'), 'utf8')] }));
  const out = memorySink();
  await connector.connect({ in: memorySource([{ x: 1 }]) }, { in: out }, [tail], { properties: { d: 'flow', e: 'flow' } }).run();
  t.strictSame(out.records[0].seen, ['environment', 'file', 'connector', 'flow', 'flag=1', '2m', '3', 'strict', 'aside']);
  t.throws(() => new LocalConnector({ conf: at('bad.conf') }), { message: /bad.conf:2/ });
  t.throws(() => parseDriverOptions(['--engine', 'hadoop']), { name: 'TypeError', message: /local, spark/ });
  t.throws(() => flowOf(pipe('in'), { properties: { 'sumstone.memory': 'lots' } }), { name: 'RangeError' });
});

t.test('listeners, the report and cancelling', async (t) => {
  const at = folderFor(t);
  const listen = (flow, heard = []) => {
    for (const event of ['start', 'stepStart', 'step', 'complete', 'failure']) flow.on(event, (detail) => heard.push(`${event}${detail?.number ?? ''}`));
    return heard;
  };
  const flow = flowOf(pipe('in').groupBy(['page']).count(), { records: HITS.filter(({ page }) => page === '/a'), properties: { 'sumstone.reducers': 4 } });
  const heard = listen(flow);
  const report = await flow.run();
  t.strictSame(heard, ['start', 'stepStart1', 'step1', 'stepStart2', 'step2', 'complete']);
  t.match(report.steps, [{ tasks: 1, recordsIn: 3, recordsOut: 1, spilledBytes: 0, skew: 1 }, { tasks: 4, recordsIn: 1, recordsOut: 1, skew: 4 }]);
  t.match(formatReport(report).split('\n')[report.bottleneck], /<- bottleneck$/);

  function* forever() {
    for (let n = 0; ; n++) yield { n };
  }
  const sources = { in: memorySource(forever(), { fields: ['n'] }) };
  const endless = new LocalConnector({ properties: { 'sumstone.tmp': at(), 'sumstone.memory': '1m' } }).connect(sources, { in: fileSink(at('out.csv')) }, [pipe('in')]);
  const stopped = listen(endless.on('stepStart', () => setImmediate(() => endless.cancel(new Error('enough')))));
  await t.rejects(endless.run(), { message: 'enough' });
  t.strictSame([stopped, readdirSync(at())], [['start', 'stepStart1', 'failure'], []]);
  await t.rejects(flowOf(pipe('in')).run({ signal: AbortSignal.abort() }), { name: 'AbortError' });
  const silent = flowOf(pipe('in'), { sources: { in: memorySource((async function* () { yield await new Promise(() => {}); })(), { fields: ['n'] }) } });
  await t.rejects(silent.on('stepStart', () => setImmediate(() => silent.cancel())).run(), { name: 'AbortError' }, 'a source that never answers');
});

t.test('names stay text in DOT', async (t) => {
  const at = folderFor(t);
  const field = 'a"];\\N\n&lt;';
  await flowOf(pipe('in').groupBy([field]).count(), { records: [{ [field]: 1 }], name: 'say "x"' }).writeDot(at('plan.dot'));
  const dot = readFileSync(at('plan.dot'), 'utf8');
  t.ok(dot.startsWith('digraph "say \\"x\\"" {\n'));
  t.ok(dot.includes(String.raw`n0 -> n1 [label="a\"];\\N\n&amp;lt;"];`), dot);
  t.equal(dot.match(/subgraph cluster_/g).length, 2);
});
