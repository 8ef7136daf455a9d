// Flows on real Spark, against the local engine. Needs SPARK_HOME, or spark-sql on the PATH. Each run of Spark takes 10 to 30 s.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import t from 'tap';
import { LocalConnector, SparkConnector } from '../../dist/flow.js';
import { open } from '../../dist/index.js';
import { cellsIn, EVERYTHING, folderFor, fromRoot, sumstone, writeEvents } from '../flow/helpers.js';

const CLUSTER = 'local-cluster[2,1,1024]';
/** Characters that mean something to a shell, to SQL or to a URI. */
const AWKWARD_FOLDER = `it's "a"; $(b) $c -- %41 #é,d`;

Object.assign(process.env, {
  SPARK_LOCAL_IP: '127.0.0.1',
  SUMSTONE_CONF_spark_driver_host: '127.0.0.1',
  SUMSTONE_CONF_spark_driver_bindAddress: '127.0.0.1',
  SUMSTONE_CONF_spark_ui_enabled: 'false',
});
t.setTimeout(900_000);

const linesOf = (path) => readFileSync(path, 'utf8').split('\n').sort();

async function loadsIn(path) {
  const store = await open(path);
  const loads = store.loads();
  await store.close();
  return loads;
}

t.test('a flow gives the same store on a cluster, though tasks fail once and are speculated', async (t) => {
  const at = folderFor(t, { 'suffix.txt': '\té' });
  writeEvents(at('a.jsonl'), { events: 8000, format: 'jsonl' });
  writeEvents(at('b.csv'), { events: 3000, seed: 2 });
  const run = async (Connector, store, properties) => {
    const common = { 'sumstone.tmp': at(AWKWARD_FOLDER), 'test.suffix': `'; --\n$x`, ...properties };
    const connector = new Connector({ properties: common, files: [at('suffix.txt')] });
    return (await connector.connectModule(EVERYTHING, { store: at(store), inputs: [at('a.jsonl'), at('b.csv')] })).run({ id: 'events' });
  };
  const speculation = { 'spark.speculation': true, 'spark.speculation.multiplier': 0.1, 'spark.speculation.quantile': 0.1 };
  const onSpark = { 'spark.master': CLUSTER, 'sumstone.split': '400k', 'sumstone.reducers': 2, 'test.failOnce': at('once'), ...speculation };
  const local = await run(LocalConnector, 'local', {});
  const spark = await run(SparkConnector, 'spark', onSpark);
  t.ok(existsSync(at('once-map')) && existsSync(at('once-reduce')), 'a map task threw, and a reduce task died');
  t.match(spark, { engine: 'spark', receipt: { applied: true, records: 11_000, cells: local.receipt.cells, total: local.receipt.total } });
  t.ok(spark.steps[0].tasks > 2);
  t.match(spark.steps.at(-1), { kind: 'write', tasks: 2 });
  const tables = ['pages', 'popular', 'regions'];
  const cells = await cellsIn(at('spark'), ...tables);
  t.ok(isDeepStrictEqual(cells, await cellsIn(at('local'), ...tables)), 'the stores are equal');
  t.ok(['/tab\there', '/line\nbreak', '/return\r\nbreak', '/größe/日本語', '/😀'].every((page) => cells.pages.some(([key]) => key === page)));
  t.strictSame(linesOf(at('spark.jsonl')), linesOf(at('local.jsonl')));
  t.strictSame(readdirSync(at(AWKWARD_FOLDER)), []);
  t.equal((await run(SparkConnector, 'spark', onSpark)).receipt.applied, false, 'a repeat');
  const store = await open(at('spark'));
  await store.unload('events');
  await store.close();
  t.strictSame(await cellsIn(at('spark'), ...tables), { pages: [], popular: [], regions: [] });
});

t.test('a roll-up by command: with reducers from the slots, and map-only on the default master', async (t) => {
  const at = folderFor(t);
  writeEvents(at('events.tsv'), { events: 20_000, format: 'tsv' });
  writeFileSync(at('events.tsv'), 'soon\t/\tUS\tmobile\t200\t1\n', { flag: 'a' });
  const rollup = async (store, ...more) => {
    const by = ['--by', 'pages=page,time:day', '--by', 'statuses=status', '--count', '--value', 'bytes', '--max-bad', '1', '--rejects', `${store}.rejects`];
    const { status, stderr } = await sumstone(['rollup', store, 'events.tsv', ...by, '-D', 'sumstone.split=400k', ...more], { cwd: at() });
    t.match({ status, stderr }, { status: 0, stderr: /bottleneck/ });
    t.match(readFileSync(at(`${store}.rejects`), 'utf8'), /events.tsv:20002\t.*not a time/);
    return cellsIn(at(store), 'pages', 'statuses');
  };
  const local = await rollup('local');
  t.ok(isDeepStrictEqual(await rollup('cluster', '--engine', 'spark', '--master', CLUSTER), local));
  t.ok(isDeepStrictEqual(await rollup('map-only', '--engine', 'spark', '--reducers', '0'), local));
  t.equal(readdirSync(at()).length, 7, 'Spark left nothing in the current folder');
});

t.test('a failure that lasts names its record, and loads nothing', async (t) => {
  const at = folderFor(t, { 'access.log': `${readFileSync(fromRoot('examples/web-log/access.log'))}nonsense\n` });
  const run = (env) => sumstone(['run', at('store'), fromRoot('examples/web-log/flow.ts'), at('access.log'), '--engine', 'spark', '--master', 'local[1]'], { env });
  t.match(await run({}), { status: 1, stderr: /Step 1 \(read log\) failed at 'map parse'.*'nonsense'.*access.log:13\./ });
  t.match(await run({ JAVA_HOME: at() }), { status: 1, stderr: /Install Java/ });
  t.strictSame(await loadsIn(at('store')), []);
});

t.test('when Spark dies or is cancelled, nothing is loaded and nothing is left', async (t) => {
  const at = folderFor(t, { 'in.csv': 'page\n/a\n' });
  mkdirSync(at('tmp'));
  const connector = new SparkConnector({ properties: { 'spark.master': 'local[1]', 'sumstone.tmp': at('tmp') } });
  const newFlow = () => connector.rollup(at('store'), at('in.csv'), { by: { pages: 'page' }, count: true });
  const sparkProcess = () => execFileSync('ps', ['-A', '-ww', '-o', 'pid=,ppid=,args='], { encoding: 'utf8' }).split('\n')
    .map((line) => line.trim().split(/\s+/)).find(([, parent, ...args]) => Number(parent) === process.pid && args.join(' ').includes(at('tmp')))?.[0];
  await t.rejects(newFlow().on('step', () => process.kill(Number(sparkProcess()), 'SIGKILL')).run(), { code: 'FLOW_FAILED', message: /Step 2.*killed by SIGKILL/ });
  const cancelled = newFlow();
  await t.rejects(cancelled.on('step', () => cancelled.cancel()).run(), { name: 'AbortError' });
  t.strictSame([sparkProcess(), readdirSync(at('tmp')), await loadsIn(at('store'))], [undefined, [], []]);
});
