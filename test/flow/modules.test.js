// Flow modules on worker threads, flows over a store, and what is left after a failure.
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import t from 'tap';
import { fileSink, fileSource, LocalConnector, memorySink, memorySource, pipe, sqlSource, tableSink, tableSource, totalsOf } from '../../dist/flow.js';
import { open } from '../../dist/index.js';
import { cellsIn, EVERYTHING, folderFor, fromRoot, start, sumstone, writeEvents } from './helpers.js';

const WEB_LOG = fromRoot('examples/web-log/flow.ts');
const ACCESS_LOG = fromRoot('examples/web-log/access.log');

t.test('the web log example, by command and by the helper', async (t) => {
  const at = folderFor(t);
  const run = () => sumstone(['run', at('store'), WEB_LOG, ACCESS_LOG, '--json', '--dot', at('plan.dot')]);
  t.match(JSON.parse((await run()).stdout), { applied: true, records: 12 });
  t.match(JSON.parse((await run()).stdout), { applied: false });
  t.match(readFileSync(at('plan.dot'), 'utf8'), /^digraph "web log"/);
  const [first, second] = ['day:2027-01-01', 'day:2027-01-02'];
  t.strictSame(await cellsIn(at('store'), 'pages', 'days', 'statuses'), {
    pages: [['/', first, 2], ['/', second, 1], ['/blog/counting', first, 2], ['/blog/counting', second, 1], ['/docs', first, 1], ['/docs', second, 1]],
    days: [['2027-01-01', 'c:bytes', 43603], ['2027-01-01', 'c:hits', 8], ['2027-01-02', 'c:bytes', 14832], ['2027-01-02', 'c:hits', 4]],
    statuses: [['200', first, 5], ['200', second, 2], ['304', first, 1], ['304', second, 1], ['400', first, 1], ['404', first, 1], ['500', second, 1]],
  });
  const { days } = await totalsOf(WEB_LOG, [ACCESS_LOG], new LocalConnector({ properties: { 'weblog.zone': 'Europe/Berlin' } }));
  t.strictSame(days.filter(([, column]) => column === 'c:hits'), [['2027-01-01', 'c:hits', 6], ['2027-01-02', 'c:hits', 6]]);
});

t.test('workers give what one thread gives, and their failures load nothing', async (t) => {
  const at = folderFor(t, { 'suffix.txt': '' });
  const known = writeEvents(at('events.csv'), { events: 6000 });
  const connector = (properties) => new LocalConnector({ properties: { 'sumstone.tmp': at('tmp'), ...properties }, files: [at('suffix.txt')] });
  const workers = { 'sumstone.workers': 2, 'sumstone.reducers': 3, 'sumstone.memory': '1m' };
  const inputs = [at('events.csv')];
  const alone = await totalsOf(EVERYTHING, inputs, connector({ 'sumstone.workers': 0 }));
  t.ok(isDeepStrictEqual(await totalsOf(EVERYTHING, inputs, connector(workers)), alone));
  t.equal(alone.regions.find(([region, column]) => region === 'Euro\npa' && column === 'c:hits')[2], known.byCountry.DE.count);

  const text = `${readFileSync(at('events.csv'), 'utf8')}2027-01-07T00:00:00Z,/poison,US,mobile,200,1\n`;
  writeFileSync(at('events.csv'), text);
  const store = await open(at('store'));
  t.teardown(() => store.close());
  const run = async (properties) => (await connector({ ...workers, ...properties }).connectModule(EVERYTHING, { store, inputs })).run();
  await t.rejects(run({ 'test.poison': '/poison' }), { code: 'FLOW_FAILED', message: new RegExp(`poisoned.*events.csv:${text.split('\n').length - 1}\\.`) });
  mkdirSync(at('once-map'));
  await t.rejects(run({ 'test.failOnce': at('once') }), { code: 'WORKER_DIED' });
  t.strictSame([store.loads(), readdirSync(at('tmp'))], [[], []]);
  t.match(await run({}), { receipt: { applied: true }, steps: [{ tasks: 2 }, { tasks: 3 }] });
});

t.test('a growing folder is counted once, and half a join is refused', async (t) => {
  const at = folderFor(t, { 'users.csv': 'user,plan\nann,free\nbo,paid\n' });
  mkdirSync(at('logs'));
  const run = (store, lookup) => new LocalConnector().connect(
    { users: fileSource(at('users.csv'), { fields: { user: 'string', plan: 'string' }, lookup }), logs: fileSource(at('logs'), { fields: { user: 'string' } }) },
    { users: tableSink(at(store), 'plans', { row: 'plan', count: true }) },
    [pipe('users').coGroup(pipe('logs'), { on: ['user'] })],
  ).run();
  writeFileSync(at('logs', '1.csv'), 'user\nann\nbo\n');
  await run('right', true);
  await run('wrong', false);
  writeFileSync(at('logs', '2.csv'), 'user\nbo\n');
  t.match(await run('right', true), { receipt: { applied: true, records: 1 } });
  t.match(await run('right', true), { receipt: { applied: false }, steps: { length: 0 } });
  t.strictSame(await cellsIn(at('right'), 'plans'), { plans: [['free', 'c:count', 1], ['paid', 'c:count', 2]] });
  await t.rejects(run('wrong', false), { code: 'LOAD_CONFLICT', message: /lookup: true/ });
});

t.test('with two sources, one may have nothing new, and a repeat leaves a kept file alone', async (t) => {
  const at = folderFor(t, { 'a.csv': 'key\nx\n', 'b.csv': 'key\nx\ny\n', 'c.csv': 'key\ny\ny\ny\n' });
  const run = (list, options, ...more) => new LocalConnector().connect(
    { one: fileSource(at('a.csv'), { fields: { key: 'string' } }), two: fileSource([at('b.csv'), ...more], { fields: { key: 'string' } }) },
    { table: tableSink(at('store'), 'keys', { row: 'key', count: true }), list: fileSink(at(list)) },
    pipe('one').merge(pipe('two')).split('table', 'list'),
  ).run(options);
  t.match([await run('new/dry.csv', { dryRun: true }), readdirSync(at())], [{ receipt: { applied: false, cells: 2 } }, { length: 3 }]);
  await run('first.csv', {});
  t.match(await run('first.csv', {}), { receipt: { applied: false } });
  t.match(await run('second.csv', {}, at('c.csv')), { receipt: { records: 3, skippedFiles: 2 } });
  t.strictSame(await cellsIn(at('store'), 'keys'), { keys: [['x', 'c:count', 2], ['y', 'c:count', 4]] });
});

t.test('tables and SQL as sources', async (t) => {
  const at = folderFor(t, { 'in.csv': '"a ""b""",n\nx,9007199254740993\nx,1\ny,2\n' });
  const store = await open(at('store'));
  t.teardown(() => store.close());
  const connector = new LocalConnector();
  const hits = [{ site: 'en', page: '/a', n: 2 }, { site: 'en', page: '/b', n: 3 }, { site: 'de', page: '/a', n: 4 }];
  const fill = connector.connect({ in: memorySource(hits) }, { in: tableSink(store, 'pages', { row: ['site', 'page'], value: 'n' }) }, [pipe('in')]);
  await t.rejects(fill.run(), { name: 'TypeError', message: /needs an id/ });
  t.strictSame([(await fill.run({ id: 'a' })).receipt.applied, (await fill.run({ id: 'a' })).receipt.applied], [true, false]);

  const sites = pipe('in').map(['site', 'value'], ({ parts, value }) => ({ site: parts[0], value }));
  await connector.connect({ in: tableSource(store, 'pages') }, { in: tableSink(store, 'sites', { row: 'site', value: 'value' }) }, [sites]).run({ id: 'b' });
  t.strictSame([store.table('sites').counter('en', 'c:value'), store.table('sites').counter('de', 'c:value')], [5, 4]);

  const read = async (source) => {
    const out = memorySink();
    await connector.connect({ in: source }, { in: out }, [pipe('in')]).run();
    return out.records;
  };
  t.match(await read(tableSource(at('store'), 'pages', { prefix: ['de'] })), [{ parts: ['de', '/a'], column: 'c:n', value: 4 }]);
  await t.rejects(read(tableSource(store, 'pagse')), { message: /pagse.*pages/ });
  t.strictSame(await read(sqlSource(at('store'), 'SELECT sum(value) AS total FROM pages', { fields: ['total'] })), [{ total: 9 }]);
  const files = { events: fileSource(at('in.csv'), { fields: { 'a "b"': 'string', n: 'integer' } }) };
  const query = 'SELECT "a ""b""" AS key, sum(n) AS n FROM events GROUP BY 1 ORDER BY 1';
  t.strictSame(await read(sqlSource(files, query, { fields: ['key', 'n'] })), [{ key: 'x', n: 9007199254740994n }, { key: 'y', n: 2 }]);
  await t.rejects(read(sqlSource(files, 'SELECT nothing FROM events', { fields: ['key'] })), { code: 'BAD_QUERY' });
  await t.rejects(read(sqlSource(files, query, { fields: ['count'] })), { code: 'BAD_QUERY', message: /no column 'count'/ });

  for (const byte of [0xfe, 0xff]) await store.table('rows').increment(Buffer.of(byte), 'c:n', byte);
  await store.table('columns').increment('\ufffd', Buffer.from('c:\xff', 'latin1'), 1);
  await store.table('columns').increment('\ufffd', 'd:\ufffd', 1);
  await t.rejects(read(tableSource(store, 'rows')), { code: 'BAD_INPUT', message: /'rows', the row 0xfe is not UTF-8/ });
  await t.rejects(read(tableSource(store, 'columns')), { code: 'BAD_INPUT', message: /the column 0x633aff of the row/ });
  t.match(await read(tableSource(store, 'columns', { columns: ['d'] })), [{ row: '\ufffd', column: 'd:\ufffd' }]);
  const bytes = sqlSource(store, 'SELECT row, value FROM "rows"', { fields: ['row', 'value'] });
  await connector.connect({ in: bytes }, { in: tableSink(store, 'copy', { row: 'row', value: 'value' }) }, [pipe('in')]).run({ id: 'c' });
  t.strictSame([0xfe, 0xff].map((byte) => store.table('copy').counter(Buffer.of(byte), 'c:value')), [0xfe, 0xff]);
});

const ENDLESS = `import { fileSink, memorySource, pipe } from 'sumstone/flow';
import { setTimeout as wait } from 'node:timers/promises';
async function* records() { console.log('running'); for (;;) yield await wait(5, { n: 1 }); }
export default ({ store }) => ({ sources: { in: memorySource(records(), { fields: ['n'] }) }, sinks: { in: fileSink(store + '.csv') }, tails: [pipe('in')] });`;

t.test('temporary files go on a signal, and after a kill with the next run', async (t) => {
  const at = folderFor(t, { 'endless.js': ENDLESS });
  for (const [signal, left] of [['SIGKILL', 1], ['SIGTERM', 0]]) {
    const { child, ended } = start(['run', at('store'), at('endless.js')], { env: { SUMSTONE_TMP: at('tmp') } });
    await once(child.stdout, 'readable');
    child.kill(signal);
    t.equal((await ended).signal, signal);
    t.equal(readdirSync(at('tmp')).length, left, signal);
  }
});

const STUCK = `import { fileSource, pipe, tableSink } from 'sumstone/flow';
const stick = ({ key }) => { if (key !== 'stuck') return true; console.log('stuck'); for (;;); };
export default ({ store, inputs }) => ({
  sources: { in: fileSource(inputs, { fields: { key: 'string' } }) }, sinks: { in: tableSink(store, 't', { row: 'key', count: true }) }, tails: [pipe('in').filter(stick)],
});`;

t.test('a second signal ends a run whose function is stuck, and leaves nothing', async (t) => {
  const at = folderFor(t, { 'stuck.js': STUCK, 'in.csv': 'key\nstuck\n' });
  await Promise.all([at('in.csv'), '-'].map(async (input) => {
    const { child, ended } = start(['run', at('store'), at('stuck.js'), input, '--id', 'x'], { env: { SUMSTONE_TMP: at('tmp') } });
    t.teardown(() => child.kill('SIGKILL'));
    child.stdin.on('error', () => {}).end('key\nstuck\n');
    await once(child.stdout, 'readable');
    // Two of a kind may arrive as one.
    for (const signal of ['SIGINT', 'SIGTERM']) child.kill(signal);
    t.match(await ended, { signal: /^SIG(INT|TERM)$/ }, input);
  }));
  t.strictSame(readdirSync(at('tmp')), []);
  const { stdout } = await sumstone(['run', at('store'), at('stuck.js'), '-', '--id', 'x', '--json'], { input: 'key\nfine\n' });
  t.match(JSON.parse(stdout), { applied: true, records: 1 });
});

t.test('a broken module, and missing Spark, say what is wrong', async (t) => {
  const at = folderFor(t, { 'broken.ts': 'import "./absent.js";', 'empty.js': 'export const x = 1;' });
  t.match(await Promise.all([
    sumstone(['run', at('store'), at('broken.ts')]),
    sumstone(['run', at('store'), at('empty.js')]),
    sumstone(['rollup', at('store'), ACCESS_LOG, '--by', 'a=1', '--count', '--no-header', '--engine', 'spark'], { env: { SPARK_HOME: '', PATH: at() } }),
  ]), [{ status: 1, stderr: /broken.ts:1:.*absent.js/ }, { status: 2, stderr: /default export/ }, { status: 1, stderr: /spark-sql is not on the PATH.*Install Spark/ }]);
});

t.test('a module that throws, a missing input and an unknown bucket say what is wrong', async (t) => {
  const at = folderFor(t, { 'top.js': 'throw new Error("top");', 'late.js': 'export default () => { throw null; };', 'in.csv': 'time\n2027-01-02\n' });
  const connector = new LocalConnector();
  const connect = (module) => connector.connectModule(module, { store: at('store') });
  await t.rejects(connect(at('top.js')), { code: 'FLOW_FAILED', message: `The module ${at('top.js')} failed as it was imported: Error: top.` });
  await t.rejects(connect(at('late.js')), { code: 'FLOW_FAILED', message: /late.js failed to build its flow: null/ });
  await t.rejects(connect(WEB_LOG), { name: 'TypeError', message: /flow.ts failed to build its flow: A file source was given no input/ });
  await t.rejects(connector.rollup(at('store'), at('in.csv'), { by: { weeks: 'time:week' }, count: true }).run(),
    { code: 'BAD_INPUT', message: /no field "time:week".*buckets are FIELD:hour, FIELD:day, FIELD:month/ });
});
