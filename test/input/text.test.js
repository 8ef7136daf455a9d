import { gzipSync } from 'node:zlib';
import t from 'tap';
import { fileOf, folderOf, pairsOf, read, readRecords, refusal } from './helpers.js';

const CLEAN = [['Zürich', 3], ['Bonn', 4]];

t.test('files as people save them give the result of the clean file', async (t) => {
  const clean = 'city,visits\nZürich,3\nBonn,4\n';
  const variants = {
    'a byte order mark and CRLF': `\ufeff${clean.replaceAll('\n', '\r\n')}`,
    semicolons: clean.replaceAll(',', ';'),
    tabs: clean.replaceAll(',', '\t'),
    'a sep= line': `sep=|\n${clean.replaceAll(',', '|')}`,
    'a title': `Visits by city\n\n${clean}`,
    'a padded title': `Visits by city,\n2027,\n,\n${clean}`,
    'empty rows': 'city,visits\n,\nZürich,3\n\n  \n"",""\nBonn,4\n,\r\n',
    'extra empty fields': clean.replaceAll('\n', ',,\n'),
    'another case': clean.replace('city,visits', 'CITY, Visits '),
    'no final newline': clean.trimEnd(),
    'all quoted': clean.replace(/[^,\n]+/g, '"$&"').replaceAll('\n', '\r\n'),
    'UTF-16': Buffer.from(`\ufeff${clean}`, 'utf16le'),
    gzip: gzipSync(clean),
    'gzip in two members': Buffer.concat([gzipSync(clean.slice(0, 14)), gzipSync(clean.slice(14))]),
  };
  for (const [name, contents] of Object.entries(variants)) {
    t.strictSame(await pairsOf('in.csv', contents), CLEAN, name);
    t.strictSame(await pairsOf('in.csv', contents, { row: 'city', value: 'visits' }), CLEAN, `${name}, by name`);
    t.strictSame(await pairsOf('in.csv', contents, { row: 'city', count: true }), CLEAN.map(([city]) => [city, 1]), `${name}, counted`);
  }
});

t.test('each format gives its keys as they are', async (t) => {
  const cases = [
    ['a.tsv', '"a\t1\n b \t2\nNone\t3\n\t4\n007\t5\n', {}, [['"a', 1], [' b ', 2], ['None', 3], ['', 4], ['007', 5]]],
    ['000000_0', 'a\tb\x011\n\\N\x012\nc\x01\\N\n', {}, [['a\tb', 1], ['\\N', 2]]],
    ['a.txt', 'a:b::1\n', { sep: '::' }, [['a:b', 1]]],
    ['a.txt', 'a\x011\n', { sep: '\\001' }, [['a', 1]]],
    ['a.csv', '"a,""b""\r\nc",1\n5" nail,2\n', {}, [['a,"b"\r\nc', 1], ['5" nail', 2]]],
    ['a.csv', '"a\\"b",1\n"c\\\\",2\nd\\,3\n', { escape: '\\' }, [['a"b', 1], ['c\\', 2], ['d\\', 3]]],
    ['a.csv', Buffer.from('\x80 \xfc,1\n', 'latin1'), { encoding: 'windows-1252' }, [['€ ü', 1]]],
    ['a.csv', 'word,n\nYes, "no,2\n', { format: 'pairs' }, [['Yes, "no', 2]]],
    ['a', '      2 \n     14  a\tb\r\n', { format: 'uniq' }, [['', 2], [' a\tb', 14]]],
    ['a', "(a,b,1)\n(None,2)\n('q',3)\n", { format: 'tuples' }, [['a,b', 1], ['None', 2], ["'q'", 3]]],
    ['a', `(None, 1)\n("it's\\n\\xa0\\U0001f600", 2)\n(b'\\xc3\\xa9', 3)\n(7, 4)\n('x', None)\n`, { format: 'tuples' }, [['\\N', 1], ["it's\n\u00a0😀", 2], ['é', 3], ['7', 4]]],
    ['a.json', '{"n":1}\n{"k":"\\u00e9\\ud83d\\ude00\\/","n":2}\n\n{ "n" : 3 , "k" : null }\n{"k":"x"}', {}, [['\\N', 1], ['é😀/', 2], ['\\N', 3]]],
    ['a.jsonl', '{"x":{"k":"}"},"k":12345678901234567890,"n":"4"}\n', { row: 'k', value: 'n' }, [['12345678901234567890', 4]]],
    ['a.json', ' [\n {"k": "a",\n  "n": 1},\n {"k": true, "n": 1e3}\n]', {}, [['a', 1], ['true', 1000]]],
    ['a.json', '[["a",1],["b",2]]', {}, [['a', 1], ['b', 2]]],
    ['a.json', '[]', { row: 'k', value: 'n' }, []],
    ['a.csv', 'k,n\n', {}, []],
    ['a.tsv', ' ', {}, []],
    ['a.csv', '"a\rb",1', {}, [['a\rb', 1]]],
    ['a.csv', gzipSync(''), { row: 'k', count: true }, []],
  ];
  for (const [name, contents, options, expected] of cases) t.strictSame(await pairsOf(name, contents, options), expected, String(contents));
});

t.test('keys that nearly repeat stay apart', async (t) => {
  const keys = ['x'.repeat(7), 'x'.repeat(7), 'x'.repeat(8), 'x'.repeat(7)];
  for (let length = 6; length < 26; length++) {
    for (let at = 0; at <= length; at++) keys.push('k'.repeat(length), 'k'.repeat(length), 'k'.repeat(at) + 'K'.repeat(length - at), 'k'.repeat(at));
  }
  const pairs = keys.map((key, index) => [key, index]);
  for (const [name, separator] of [['a.tsv', '\t'], ['a.csv', ',']]) {
    t.strictSame(await pairsOf(name, pairs.map((pair) => pair.join(separator)).join('\n')), pairs, name);
  }
});

t.test('numbers are exact', async (t) => {
  const cases = [
    ['+4', 0, 4], ['−4', 0, -4], ['12.0', 0, 12], ['1.2E3', 0, 1200], ['-0', 0, 0], [' 7 ', 0, 7], ['1.000', 0, 1], ['9007199254740993', 0, 9007199254740993n],
    ['-9223372036854775808', 0, -(2n ** 63n)], ['0.1', 2, '0.10'], ['-.05', 2, '-0.05'], ['19.990', 2, '19.99'], ['90071992547409.93', 2, '90071992547409.93'],
    ['1,234,567', 0, 1234567], ['1,234.50', 2, '1234.50'], ['1.234,50', 2, '1234.50'], ['12,5', 2, '12.50'], ['1 234', 0, 1234], ['0,125', 3, '0.125'],
  ];
  for (const [text, scale, value] of cases) t.strictSame(await pairsOf('a.tsv', `k\t${text}\n`, { scale }), [['k', value]], text);
  t.strictSame(await pairsOf('a.tsv', 'k\n', { row: 1, count: true, header: false, scale: 18 }), [['k', '1.000000000000000000']]);
});

t.test('the mapping', async (t) => {
  const file = fileOf('a.csv', 'Site,Page,Day,Hits,Bytes\nen,home,mon,2,\nen,,tue,3,50\n');
  const cellsWith = async (options) => (await read(file, options)).cells;
  t.strictSame(await cellsWith({ row: ['site', 'page'], value: ['hits', 5], count: true }), [
    [['en', 'home'], 'hits', 2], [['en', 'home'], 'count', 1], [['en', ''], 'hits', 3], [['en', ''], '5', 50], [['en', ''], 'count', 1],
  ]);
  t.strictSame(await cellsWith({ row: 1, qualifier: 3, value: 4 }), [['en', 'mon', 2], ['en', 'tue', 3]]);
  t.strictSame(await cellsWith({ row: 1, value: '5', column: 'day:a:b' }), [['en', 'a:b', 50]]);
  t.strictSame((await read(fileOf('a', 'r\tq\t1\n'))).cells, [['r', 'q', 1]]);
  const mappingWith = async (options) => (await read(file, { column: 'f:q', ...options })).plan.mapping;
  t.strictSame(await mappingWith({ row: 1, value: 4 }), { row: ['Site'], values: [{ field: 'Hits', qualifier: 'q' }], family: 'f', put: false });
  t.strictSame(await mappingWith({ row: 'SITE', value: 'hits' }), await mappingWith({ row: 1, value: 4 }));
  t.strictSame(await pairsOf('a', 'a\tHome\nb\t12\nc\t007\nd\t\n', { put: true, header: false }), [['a', 'Home'], ['b', 12], ['c', '007']]);
  for (const options of [{ value: [4, 5], column: 'f:q' }, { value: 4, qualifier: 3, column: 'f:q' }, { value: 'count', count: true }]) {
    await t.rejects(read(file, { row: 1, ...options }), TypeError);
  }
});

t.test('headers across parts', async (t) => {
  const swapped = folderOf({ 'a.csv': 'k,n\na,1\n', 'b.csv': 'n;k\n2;b\n', 'c.jsonl': '{"n":3,"k":"c"}\n', 'd.csv': '' });
  t.strictSame((await read(swapped, { row: 'k', value: 'n' })).cells, [['a', 'n', 1], ['b', 'n', 2], ['c', 'n', 3]]);
  await t.rejects(read(folderOf({ a: 'x\tmany\n', b: 'y\t2\n' })), refusal(/a:1: field 2 is "many"/), 'one part alone has no header');
  t.match((await read(fileOf('a.csv', 'Title\nk;n\na;1\n'))).plan.assumed, [/separated by ";"/, /above line 2 is a title/, /Line 2 is a header/]);
  t.match((await read(fileOf('a.csv', 'k,n\na,1\nTotal,1\n,\n'))).plan.assumed.join(' '), /The last record, "Total", is data/);
  t.strictSame(await readRecords(folderOf({ 'd=1/a.csv': 'k,n\na,1\n' })), { fields: ['k', 'n', 'd'], records: [['a', '1', '1']] });
});

t.test('a property that first comes far down a JSON file', async (t) => {
  t.strictSame(await pairsOf('a.jsonl', `${'{"k":"a"}\n'.repeat(5000)}{"k":"b","n":2}\n`, { row: 'k', value: 'n' }), [['b', 2]]);
});

t.test('records longer than the read buffer, and wider than usual', async (t) => {
  const long = 'x"\n'.repeat(200_000);
  t.strictSame(await pairsOf('a.csv', `k,t,n\na,"${long.replaceAll('"', '""')}",1\nb,,2\n`, { row: 'k', value: 'n' }), [['a', 1], ['b', 2]]);
  t.strictSame(await pairsOf('a.json', JSON.stringify([{ k: 'a', long, n: 1 }, { k: 'b', n: 2 }]), { row: 'k', value: 'n' }), [['a', 1], ['b', 2]]);
  t.strictSame(await pairsOf('a.tsv', `${'x\t'.repeat(999)}5\n`, { row: 1, value: 1000 }), [['x', 5]]);
});

t.test('bad input names its place and cause', async (t) => {
  const many = 'k\t1\n'.repeat(100_000);
  const cases = [
    ['a.tsv', 'a\t1\n\nb\tmany\nc\n', {}, /a\.tsv:3: field 2 is "many", not a number/],
    ['a.tsv', `${many}b\n`, {}, /a\.tsv:100001: the record has 1 field, not 2/],
    ['a.tsv', 'a\t1\nb\t2\nc\t3\t4\n', {}, /:3: the record has 3 fields, not 2/],
    ['a.tsv', 'a\t12.5\n', {}, /:1: field 2 is "12.5", not an integer. Use --scale 2/],
    ['a.tsv', 'a\t0.125\n', { scale: 2 }, /more decimal places than the scale of 2/],
    ['a.tsv', 'a\t9223372036854775808\n', {}, /64-bit/],
    ['a.tsv', 'a\t1,234\n', { scale: 3 }, /thousands separator/],
    ['a.csv', 'k;n\na;1.000\n', {}, /:2: field 2 \(n\) is "1.000".*thousands separator/],
    ['a.tsv', 'a\t$5\nb\t1\n', {}, /:1: field 2 is "\$5"/],
    ['a.tsv', 'a\t12abc\nb\t1\n', {}, /:1: field 2 is "12abc"/],
    ['a.tsv', '"a"\t"3"\nb\t1\n', {}, /:1: .*For quoted fields use --format csv/],
    ['a.jsonl', '{"count":1,"key":"a"}\n', {}, /the numbers come first/],
    ['a.json', '// note\n[{"k":"a","n":1}]', { row: 'k', value: 'n' }, /:1: the JSON is not valid at "\/\/ note"/],
    ['a.csv', 'a;1,5\nb;2,5\n', {}, /the separator could be "," or ";"/],
    ['a.csv', 'k,n\n"a\nb",1\n"c,2\nd,3\n', {}, /:4: a quote is never closed/],
    ['a.csv', 'k,n\n"a\\"b",1\n', {}, /:2: text follows a closing quote.*--escape/],
    ['a.csv', 'k,n\ra,1\r', {}, /bare CR/],
    ['a.csv', 'k,n\na,1\n', { row: 'key', value: 'n' }, /no field "key". The fields are "k", "n"/],
    ['a.csv', 'k,n,N \na,1,2\n', { row: 'k', value: ' n' }, /fields 2 and 3 are both named/],
    ['a.csv', 'a,1\n', { row: 1, value: 3 }, /there is no field 3/],
    ['a.csv', 'a,b\n', { row: 1, count: true }, /--header or --no-header/],
    ['a.csv', 'a,1\n', { row: 1 }, /--value or --count is missing/],
    ['a.txt', 'a,1\n', {}, /such as --format csv/],
    ['a.tsv', 'a\t1\t2\n', {}, /could both be counts/],
    ['a.tsv', Buffer.from(`${many}\xfc\t1\n`, 'latin1'), {}, /:100001: the text is not UTF-8.*--encoding/],
    ['a.tsv', Buffer.from('a\t1\n', 'utf16le'), {}, /--encoding/],
    ['a.tsv', Buffer.from('a\t1\n\x81\t1\n', 'latin1'), { encoding: 'shift_jis' }, /not shift_jis/],
    ['a.gz', gzipSync(many).subarray(0, -4), {}, /a\.gz:\d+: the gzip data is cut short/],
    ['a.gz', Buffer.concat([gzipSync(many), Buffer.from('more\t1\n')]), {}, /gzip data is damaged/],
    ['a.bz2', 'BZh91AY&SY', {}, /bzip2, which is not supported/],
    ['a.tsv', `${'k'.repeat(32_768)}\t1\n`, {}, /:1: the row key is longer than the limit/],
    ['a.tsv', 'a\0b\tc\t1\n', { row: [1, 2], value: 3 }, /NUL/],
    ['a.tsv', `${many}${'x'.repeat(17 << 20)}`, {}, /:100001: the record is longer than the limit of 16 MB/],
    ['a.jsonl', '{"k":"a","n":1}\n{"k":"b","n":2\n', {}, /:2: the JSON record is not complete/],
    ['a.jsonl', '{"k":"\\ud800","n":1}\n', {}, /:1: .*surrogate/],
    ['a.jsonl', '{"k":"a","n":1}\n', { row: 'k', value: 'count' }, /no field "count". The fields are "k", "n"/],
    ['a.json', '[{"k":"a","n":1},\n{"k":"b" "n":2}]', {}, /:2: the JSON is not valid/],
    ['a.json', '[{"k":"a","n":1},\n', {}, /cut short/],
    ['a', "('a', 'b', 1)\n", { format: 'tuples' }, /:1: the line is not a tuple/],
  ];
  for (const [name, contents, options, message] of cases) await t.rejects(read(fileOf(name, contents), options), refusal(message), String(message));
});

t.test('pairs with a separator after each count are refused, and a key with no count makes no cell', async (t) => {
  await t.rejects(pairsOf('a', 'a\t12\t\nb\t3\t\n', { format: 'pairs' }), refusal(/a:1: the line ends in "\\t" after a number/));
  t.strictSame(await pairsOf('a', 'a\t1\n7\t\nb\tc\t\n', { format: 'pairs' }), [['a', 1]]);
});
