import { realpathSync, symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import t from 'tap';
import { input } from '../../dist/internals.js';
import { folderOf, read, refusal } from './helpers.js';

const { findInputs } = input;
const namesIn = (folder, options) => findInputs([folder], options).map(({ path }) => relative(folder, path));

t.test('markers and checksums are not data, and subfolders alone are descended', async (t) => {
  const folder = folderOf({ _SUCCESS: '', '_temporary/0/part': 'x', 'b/.part.crc': 'x', 'b/part': '', 'a/part-1': '', 'a/part-0': '' });
  t.strictSame(namesIn(folder), ['a/part-0', 'a/part-1', 'b/part']);
  t.equal(findInputs([folder])[0].folder, realpathSync(join(folder, 'a')));
  t.match(await read(folder), { cells: [], summary: { records: 0, checksums: [0, 0, 0] } });
});

t.test('files beside subfolders need a choice', async (t) => {
  const folder = folderOf({ part: '', 'sub/part': '' });
  t.throws(() => namesIn(folder), refusal(/--recursive/));
  t.strictSame(namesIn(folder, { recursive: true }), ['part', 'sub/part']);
  t.strictSame(namesIn(folder, { recursive: false }), ['part']);
});

t.test('folders that are refused', async (t) => {
  t.throws(() => namesIn(folderOf({ _SUCCESS: '' })), refusal(/no data file/));
  t.throws(() => namesIn(folderOf({ '_delta_log/0.json': '', part: '' })), refusal(/Delta table/));
  t.throws(() => namesIn(join(folderOf(), 'missing')), { code: 'NOT_FOUND' });
  const unfinished = folderOf({ '_temporary/0': '', 'year=2027/day=2/part': '' });
  t.throws(() => namesIn(unfinished), refusal(/unfinished job/));
  t.throws(() => namesIn(join(unfinished, 'year=2027/day=2')), refusal(/unfinished job/));
  t.equal(findInputs([join(unfinished, 'year=2027/day=2/part')]).length, 1);
});

t.test('a real file comes once, and a loop of links ends', async (t) => {
  const folder = folderOf({ 'out/part': '' });
  symlinkSync(join(folder, 'out'), join(folder, 'latest'));
  symlinkSync(folder, join(folder, 'loop'));
  t.equal(findInputs([folder, join(folder, 'out/part'), join(folder, 'latest/part')]).length, 1);
});

t.test('partitions are fields, above the input too', async (t) => {
  const folder = folderOf({ 'site=a%2Fb/day=1/part': 'x\t1\n', 'site=a%2Fb/day=__HIVE_DEFAULT_PARTITION__/part': 'y\t2\n' });
  const { cells } = await read(join(folder, 'site=a%2Fb'), { row: ['site', 1], qualifier: 'DAY', value: 2 });
  t.strictSame(cells, [[['a/b', 'x'], '1', 1], [['a/b', 'y'], '\\N', 2]]);
});
