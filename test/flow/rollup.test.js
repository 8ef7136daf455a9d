// Roll-ups against a plain model, and the commands.
import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import t from 'tap';
import { fileSource, LocalConnector, memorySink, pipe, timeBucket } from '../../dist/flow.js';
import { open } from '../../dist/index.js';
import { cellsIn, folderFor, sorted, sumstone, writeEvents } from './helpers.js';

const narrow = (sum) => (Number.isSafeInteger(Number(sum)) ? Number(sum) : sum);

async function eventsIn(path) {
  const out = memorySink();
  const fields = { time: 'string', page: 'string', country: 'string', device: 'string', status: 'string', bytes: 'integer?' };
  await new LocalConnector().connect({ in: fileSource(path, { fields }) }, { in: out }, [pipe('in')]).run();
  return out.records.map((event) => ({ ...event, 'time:day': event.time.slice(0, 10), 'time:hour': event.time.slice(0, 13), 'time:month': event.time.slice(0, 7) }));
}

function model(events, fields, cellsOf) {
  const sums = new Map();
  for (const event of events) {
    for (const [column, delta] of cellsOf(event)) {
      const key = JSON.stringify([...fields.map((field) => event[field]), column]);
      if (delta !== null) sums.set(key, (sums.get(key) ?? 0n) + BigInt(delta));
    }
  }
  return sorted([...sums].map(([key, sum]) => [...JSON.parse(key), narrow(sum)]));
}

const BY = {
  pages: ['page'], days: ['page', 'time:day'], turned: ['time:day', 'page'], wide: ['country', 'device', 'status', 'time:month'], hours: ['time:hour'], twice: ['status', 'status'],
};

for (const [name, properties] of Object.entries({ 'on one thread': {}, 'on workers': { 'sumstone.workers': 3 }, 'on workers, with spills': { 'sumstone.workers': 2, 'sumstone.memory': '1m' } })) {
  t.test(`every projection agrees with a model, ${name}`, async (t) => {
    const at = folderFor(t);
    const known = writeEvents(at('events.csv'), { events: 12_000, pages: 50_000, skew: 0.5, days: 40 });
    const events = await eventsIn(at('events.csv'));
    const connector = new LocalConnector({ properties });
    const { receipt, steps } = await connector.rollup(at('store'), at('events.csv'), { by: BY, value: 'bytes', count: true }).run();
    t.match([receipt, steps[0].tasks], [{ applied: true, records: 12_000 }, properties['sumstone.workers'] ?? 1]);
    const tables = await cellsIn(at('store'), ...Object.keys(BY));
    for (const [table, fields] of Object.entries(BY)) {
      t.ok(isDeepStrictEqual(sorted(tables[table]), model(events, fields, ({ bytes }) => [['c:bytes', bytes], ['c:count', 1]])), table);
    }
    await connector.rollup(at('other'), at('events.csv'), { by: { statuses: 'status' }, qualifier: 'time:day', value: 'bytes', family: 'day' }).run();
    const { statuses } = await cellsIn(at('other'), 'statuses');
    t.ok(isDeepStrictEqual(sorted(statuses), model(events, ['status'], (event) => [[`day:${event['time:day']}`, event.bytes]])));
    t.equal(narrow(statuses.reduce((sum, [, , value]) => sum + BigInt(value), 0n)), known.bytes, 'the total that the generator knows');
  });
}

t.test('time buckets', (t) => {
  for (const [time, unit, zone, bucket] of [
    ['2027-01-02T23:30:00Z', 'day', undefined, '2027-01-02'],
    ['2027-01-02T23:30:00.123456Z', 'day', 'Europe/Berlin', '2027-01-03'],
    ['2027-01-01T00:30:00+01:00', 'month', undefined, '2026-12'],
    ['2027-01-01 00:30 -0330', 'hour', undefined, '2027-01-01T04'],
    ['2027-01-01 10:29:59 UTC', 'hour', 'Asia/Kolkata', '2027-01-01T15'],
    ['2027-01-01T10:30:00Z', 'hour', 'Asia/Kolkata', '2027-01-01T16'],
    ['2027-03-28T00:59:59Z', 'hour', 'Europe/Berlin', '2027-03-28T01'],
    ['2027-03-28T01:00:00Z', 'hour', 'Europe/Berlin', '2027-03-28T03'],
    ['2027-10-02T15:29:00Z', 'hour', 'Australia/Lord_Howe', '2027-10-03T01'],
    ['2027-10-02T15:31:00Z', 'hour', 'Australia/Lord_Howe', '2027-10-03T02'],
    ['2027-01-02', 'day', 'America/New_York', '2027-01-02'],
    ['2027-01-02 01:00:00', 'hour', 'America/New_York', '2027-01-02T01'],
    ['2016-12-31T23:59:60Z', 'day', undefined, '2016-12-31'],
    ['1969-12-31T23:59:59Z', 'hour', undefined, '1969-12-31T23'],
    ['2028-02-29', 'day', undefined, '2028-02-29'],
    ['02/Jan/2027:00:30:00 +0100', 'day', undefined, '2027-01-01'],
    [1798848000, 'hour', undefined, '2027-01-02T00'],
    ['1798847999.5', 'day', undefined, '2027-01-01'],
    [1798848000000, 'day', 'America/New_York', '2027-01-01'],
    ['2027-01-02t23:30:00z', 'day', 'Europe/Berlin', '2027-01-03'],
    ['9999-12-31T23:59:59Z', 'day', undefined, '9999-12-31'],
    ['9999-12-31T23:59:59Z', 'hour', 'Europe/Berlin', '+010000-01-01T00'],
    ['9999-12-31T23:59:59Z', 'day', 'Europe/Berlin', '+010000-01-01'],
    ['9999-12-31T23:59:59-01:00', 'month', undefined, '+010000-01'],
    [1798848000000000, 'day', undefined, '2027-01-02'],
  ]) t.equal(timeBucket(unit, zone)(time), bucket, `${time} in ${zone}`);
  const noTimes = ['2027-02-29', '2027-13-01', '2027-01-02T24:00', '2027-01-02T1', '2027-01-02x', '2027-01-02T10:00:00 CET', '01/02/2027', '20270102', '202701021345', '', '02/anF/2027:00:30:00 +0100'];
  t.strictSame(noTimes.filter((time) => timeBucket('day')(time) !== null), []);
  t.throws(() => timeBucket('day', 'Mars/Olympus'), RangeError);
  t.end();
});

t.test('a record that is bad for one projection is left out of all', async (t) => {
  const rows = ['2027-01-01,a,1.50', 'soon,a,1', '2027-01-01,nul\0,1', `2027-01-01,${'x'.repeat(32_760)},1`, '2027-01-01,a,0.125', ',a,2', '2027-01-01,b,'];
  const at = folderFor(t, { 'in.csv': `time,item,price\n${rows.join('\n')}` });
  const options = { by: { items: 'item', days: ['time:day', 'item'] }, value: 'price', count: true, scale: 2 };
  const run = (more) => new LocalConnector().rollup(at('store'), at('in.csv'), { ...options, ...more }).run();
  await t.rejects(run(), { code: 'BAD_INPUT', message: /in.csv:3: field 1 \(time\) is "soon", not a time/ });
  await run({ maxBad: 4, rejects: at('rejects') });
  t.strictSame(readFileSync(at('rejects'), 'utf8').match(/in.csv:\d/g), ['in.csv:3', 'in.csv:4', 'in.csv:5', 'in.csv:6']);
  t.strictSame(await cellsIn(at('store'), 'items', 'days'), {
    items: [['a', 'c:count', '2.00'], ['a', 'c:price', '3.50'], ['b', 'c:count', '1.00']],
    days: [['2027-01-01', 'a', 'c:count', '1.00'], ['2027-01-01', 'a', 'c:price', '1.50'], ['2027-01-01', 'b', 'c:count', '1.00'], ['\\N', 'a', 'c:count', '1.00'], ['\\N', 'a', 'c:price', '2.00']],
  });
  writeFileSync(at('more.csv'), 'time,item,price\n2027-01-02,b,0.05\n');
  await new LocalConnector().rollup(at('store'), at('more.csv'), { by: { items: 'item' }, value: 'price' }).run();
  t.strictSame((await cellsIn(at('store'), 'items')).items.at(-1), ['b', 'c:price', '0.05'], 'the family has its scale');
  await new LocalConnector().rollup(at('store'), at('more.csv'), { by: { last: 'time:month' }, value: 'item', put: true }).run();
  t.strictSame(await cellsIn(at('store'), 'last'), { last: [['2027-01', 'c:item', 'b']] });
});

t.test('sumstone rollup is one load: a repeat, a conflict, a replacement and an unload', async (t) => {
  const at = folderFor(t, { 'in.tsv': 'time\tpage\n2027-01-01T23:30:00Z\t/a\n2027-01-02T10:00:00Z\t/a\n' });
  const rollup = (...more) => sumstone(['rollup', at('store'), at('in.tsv'), '--by', 'pages=page', '--by', 'days=time:day', '--count', '--zone', 'Asia/Tokyo', '--id', 'one', '--json', ...more]);
  const first = await rollup();
  t.match(JSON.parse(first.stdout), { id: 'one', applied: true, records: 2, cells: 2, total: 4 });
  t.match(first.stderr, /1 read events +1 +2 +2 .*\n2 write store files/);
  t.match(JSON.parse((await rollup()).stdout), { applied: false });
  t.strictSame(await cellsIn(at('store'), 'pages', 'days'), { pages: [['/a', 'c:count', 2]], days: [['2027-01-02', 'c:count', 2]] });
  appendFileSync(at('in.tsv'), '2027-01-03T00:00:00Z\t/b\n');
  t.match(await rollup(), { status: 1, stderr: /--replace/ });
  await rollup('--replace');
  t.strictSame((await cellsIn(at('store'), 'pages')).pages, [['/a', 'c:count', 2], ['/b', 'c:count', 1]]);
  const store = await open(at('store'));
  await store.unload('one');
  await store.close();
  t.strictSame(await cellsIn(at('store'), 'pages', 'days'), { pages: [], days: [] });
});

t.test('generate feeds rollup through a pipe, and misuse changes nothing', async (t) => {
  const at = folderFor(t, { 'in.csv': 'page\n/a\n' });
  const generate = ['generate', '-', '--events', '2000', '--format', 'jsonl', '--seed', '5'];
  const misuse = (...args) => sumstone(['rollup', at('none'), at('in.csv'), ...args]);
  const [one, two, ...refused] = await Promise.all([
    sumstone([...generate, '--totals', at('totals.json')]), sumstone(generate),
    misuse('--by', 'pages=page'), misuse('--by', 'a=page', '--by', 'a=page', '--count'), misuse('--by', 'a=url', '--count'),
  ]);
  t.equal(one.stdout, two.stdout);
  t.match(refused, [{ status: 2, stderr: /--count, --value/ }, { status: 2, stderr: /twice/ }, { status: 1, stderr: /no field "url"/ }]);
  t.notOk(existsSync(at('none', 'manifest')) && (await cellsIn(at('none'), 'a')).a.length);
  await sumstone(['rollup', at('store'), '-', '--format', 'jsonl', '--id', 'x', '--by', 'statuses=status', '--count'], { input: one.stdout });
  const { byStatus } = JSON.parse(readFileSync(at('totals.json'), 'utf8'));
  t.strictSame((await cellsIn(at('store'), 'statuses')).statuses, Object.entries(byStatus).map(([status, { count }]) => [status, 'c:count', count]));
});

t.test('projections that share a table while they are small stay right when they grow', async (t) => {
  const events = Array.from({ length: 50_000 }, (_, index) => ({ a: `a${index < 5000 ? index % 3 : index % 251}`, b: `b${index < 5000 ? 0 : index % 199}` }));
  const at = folderFor(t, { 'in.csv': `a,b\n${events.map(({ a, b }) => `${a},${b}\n`).join('')}` });
  await new LocalConnector().rollup(at('store'), at('in.csv'), { by: { a: 'a', b: 'b' }, count: true }).run();
  const tables = await cellsIn(at('store'), 'a', 'b');
  for (const field of ['a', 'b']) t.strictSame(sorted(tables[field]), model(events, [field], () => [['c:count', 1]]));
});
