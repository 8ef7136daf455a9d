import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import t from 'tap';
import { refused, Workspace } from './helpers.js';

t.jobs = 3;

const WIKI = 'en\tHome\t01-01\t5\nen\tHome\t01-02\t7\nen\tNews\t01-02\t-2\nen.m\tHome\t01-01\t30\nde\tHome\t01-03\t1\n';
const lines = (...rows) => rows.map((row) => `${row.replaceAll(' ', '\t')}\n`).join('');

async function wiki(options) {
  const space = new Workspace({ 'wiki.tsv': WIKI });
  await space.withStore((store) => store.table('t').load(space.path('wiki.tsv'), { id: 'w', row: [1, 2], qualifier: 3, value: 4 }), options);
  return space;
}

/** Runs the commands side by side, and compares what each prints. */
function prints(t, space, cases) {
  return Promise.all(Object.entries(cases).map(async ([line, expected]) => t.equal(await space.out(line), expected, line)));
}

t.test('reads', async (t) => {
  const space = await wiki({ now: () => 1e12 });
  const { liveBytes } = await space.withStore((store) => store.stats());
  await prints(t, space, {
    'get s t en Home': lines('en Home c:01-01 5', 'en Home c:01-02 7'),
    'get s t en News --column c:01-02': '-2\n',
    'get s t de Home --json': '{"row":["de","Home"],"column":"c:01-03","value":1,"timestamp":1000000000000}\n',
    'scan s t en --reverse --limit 2': lines('en News c:01-02 -2', 'en Home c:01-02 7'),
    'scan s t en --prefix N --timestamps --since 2001-09-09 --until 2001-09-10': lines('en News c:01-02 -2 2001-09-09T01:46:40.000Z'),
    'scan s t --start en --start I --stop en.n --min -2.5 --max 29.9': lines('en News c:01-02 -2'),
    'sum s t --prefix en --from 01-01 --to 01-01 --json': '{"value":35}\n',
    'sum s t --by 1': lines('de 1', 'en 10', 'en.m 30'),
    'sum s t --by column --columns c:01-03,c:01-02 --json': '{"column":"c:01-02","value":5}\n{"column":"c:01-03","value":1}\n',
    'top s t -n 2 --json': '{"row":["en.m","Home"],"value":30}\n{"row":["en","Home"],"value":12}\n',
    'stats s t': lines('table family scale runs files cells pending ignored live undo debt', `t c 0 1 1 5 5 0 ${liveBytes} 0 0`),
  });
});

t.test('amounts and big integers keep every digit, through filters too', async (t) => {
  const space = new Workspace();
  await space.out('increment s t a m:x -4.99 --scale 2');
  await space.withStore(async (store) => {
    const table = store.table('t');
    await table.put('a', 'c:text', '1.50');
    await Promise.all([table.increment('b', 'm:x', '90071992547409.93'), table.increment('a', 'c:n', 2n ** 63n - 1n), table.increment('a', 'c:n', 2n ** 63n - 1n)]);
  });
  await prints(t, space, {
    'top s t --column m --json': '{"row":"b","value":90071992547409.93}\n{"row":"a","value":-4.99}\n',
    'scan s t --min 90071992547409.931': lines('a c:n 18446744073709551614'),
    'scan s t --min -4.999 --max 18446744073709551613': lines('a m:x -4.99', 'b m:x 90071992547409.93'),
  });
  refused(t, await space.run('sum s t'), 1, /BAD_QUERY.*"c", "m"/);
  refused(t, await space.run('sum s t --column c --column m'), 1, /scale 0.*scale 2/);
  refused(t, await space.run('increment s t a m:x 0.001'), 2, /more than 2 decimal places/);
});

t.test('put, increment, delete, configure and expire', async (t) => {
  const space = await wiki();
  refused(t, await space.run('configure s t c --max-versions 2'), 1, /CONFIRMATION_NEEDED.*--confirm/);
  t.match(await space.json('configure s t c --max-versions 2 --ttl 36500d --confirm'), { maxVersions: 2, ttlSeconds: 36500 * 86400 });
  await Promise.all(['put s t de Home c:01-03 -9', 'put s t x c:code 007', 'delete s t en.m Home', 'delete s t en Home --column c:01-02'].map((line) => space.out(line)));
  t.match(await space.run('increment s t x c:code'), { status: 0, stdout: '', stderr: /^sumstone: INFO: Ignored an increment.*"x".*"c:code"/ });
  refused(t, await space.run('expire s t c --before c:01-02'), 2, /without its family/);
  await space.out('expire s t c --before 01-02');
  t.equal(await space.out('scan s t --versions 2'), lines('de Home c:01-03 -9', 'de Home c:01-03 1', 'en News c:01-02 -2', 'x c:code 007'));
});

t.test('awkward names, keys and values stay unambiguous', async (t) => {
  const space = new Workspace();
  const table = 'it\'s "t"\n';
  await space.withStore(async (store) => {
    await store.table(table).put(['a\tb', 'c\\n\n'], 'f\t:\x1b[2J', 'line\r\n\x9b');
    await store.table(table).put(Buffer.from('é\0z', 'latin1'), Buffer.from('f\t:\xfe', 'latin1'), { list: [2n ** 60n, null] });
    await store.table(table).put(Buffer.from('ê\0z', 'latin1'), Buffer.from('f\t:\xff', 'latin1'), 1);
  }, { now: () => 1 });
  const [tsv, json, found, unknown] = await Promise.all([
    space.out(['scan', 's', table]),
    space.out(['scan', 's', table, '--json', '--limit', '2']),
    space.out(['get', 's', table, '\\xea', 'z', '--column', 'f\\t:\\xff', '--escaped']),
    space.run('scan s nope'),
  ]);
  t.equal(tsv, lines(String.raw`a\tb c\\n\n f\t:\x1b[2J line\r\n\xc2\x9b`, String.raw`\xe9 z f\t:\xfe {"list":[1152921504606846976,null]}`, String.raw`\xea z f\t:\xff 1`));
  t.equal(json, lines(
    String.raw`{"row":["a\tb","c\\n\n"],"column":"f\t:\u001b[2J","value":"line\r\n\u009b","timestamp":1}`,
    '{"row":[{"hex":"e9"},"z"],"column":{"hex":"66093afe"},"value":{"list":[1152921504606846976,null]},"timestamp":1}',
  ));
  t.equal(found, '1\n');
  refused(t, unknown, 1, /NOT_FOUND: There is no table "nope". The store has: "it's \\"t\\"\\n"/);
});

t.test('build, load, inspect and compact', async (t) => {
  const space = new Workspace({ 'a.csv': 'page,price\nx,1.5\nx,2\n' });
  t.match(await space.out('build ready a.csv --scale 2 --memory 1M'), /Built 1 file in ready: 2 records, 1 cell, total 3.50.\nLine 1 is a header/);
  t.match(await space.out('inspect ready --json'), /"type":"Increment","row":"x","column":"c:count","value":3.50\}/);
  await space.withStore(async (store) => {
    await store.table('t').load(space.path('ready'), { id: '1' });
    await store.table('t').load(space.path('ready'), { id: '2', again: true });
  });
  t.match(await space.json('compact s --undo-days 0'), { runsBefore: 2, runs: 1 });
  t.match(await space.out('inspect s t x'), /^t\t1\t\w+\.cells\tPut\tx\tc:count\t7.00\t\d{4}-.*\n$/);
  refused(t, await space.run('unload s 1'), 1, /UNDO_EXPIRED/);
});

t.test('a dry run shows the load and writes nothing', async (t) => {
  const space = new Workspace({ 'a.csv': 'page,price\nx,1.5\ny,oops\n' });
  const shown = await space.out('load s t a.csv --dry-run --scale 2 --max-bad 1');
  t.match(shown, /^Dry run.*Would load.*1 record, 1 cell, total 1.50.\nLeft out 1 bad record[^]*Format: csv\nMapping: .*"page"[^]*\nx\tcount\t1.50\n$/);
  t.strictSame(readdirSync(space.folder), ['a.csv']);
});

t.test('verify names a damaged file and its rows, and a backup is whole', async (t) => {
  const space = await wiki();
  t.match(await space.json('backup s copy'), { copiedFiles: 2 });
  const path = space.path(`s/${readdirSync(space.path('s')).find((name) => name.endsWith('.cells'))}`);
  writeFileSync(path, readFileSync(path).map((byte, index) => (index === 30 ? ~byte : byte)));
  const [sound, damaged, read] = await Promise.all([space.json('verify copy'), space.run('verify s'), space.run('scan s t')]);
  t.match(sound, { ok: true, files: 1 });
  t.match(damaged, { status: 1, stdout: /\.cells is damaged at byte \d+.*\n.*rows \["de","Home"\] to \["en.m","Home"\] of table "t"/, stderr: /CORRUPT/ });
  refused(t, read, 1, /CORRUPT.*\.cells/);
});

t.test('mistakes get a message and an exit code, and change nothing', async (t) => {
  const space = await wiki();
  space.write({ 'bad.tsv': 'a\t1\nb\t12.5\n', 'other/notes.txt': '' });
  const cases = [
    ['load new t bad.tsv', 1, /BAD_INPUT: bad.tsv:2: field 2 is "12.5".*Nothing was loaded/],
    ['load new t missing', 1, /NOT_FOUND.*missing/],
    ['load other t bad.tsv', 1, /NOT_A_STORE.*notes.txt/],
    ['load new t bad.tsv --scale two', 2, /--scale.*whole number from 0 to 18/],
    ['increment new t a c:n 1.5 --scale 0', 2, /not an integer/],
    ['increment new t a c:n 9223372036854775808', 2, /outside signed 64 bits/],
    ['increment s t a c:n 1 --scale 2', 1, /has scale 0, not 2/],
    ['put new t a title x', 2, /a column such as c:count/],
    ...['compact new', 'unload new x', 'delete new t a', 'expire new t c --before x', 'stats new'].map((line) => [line, 1, /NOT_A_STORE/]),
    ['get s t en', 1, /Nothing found for row "en"/],
    ['get s t en Home --column day:x', 1, /NOT_FOUND.*no family "day". It has: "c"/],
    ['unload s nope', 1, /NOT_FOUND.*"nope"/],
    ['backup s other', 1, /holds other things/],
    ['scan s t --since 2027-02-30', 2, /Give a time/],
    ['scna s t', 2, /unknown command.*\n.*scan/],
  ];
  for (const [line, status, message] of cases) refused(t, await space.run(line), status, message);
  t.notOk(existsSync(space.path('new')));
});
