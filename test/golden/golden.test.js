// What was stored in any format version opens, whole. Each folder here was written by make.js, and is never changed.
import { cpSync, readdirSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { open, verify } from '../../dist/index.js';
import { newPath } from '../support/folders.js';
import { FIRST_DAY, MADE_AT, SECOND_DAY, SECOND_OPTIONS } from './inputs.js';

const here = (name) => fileURLToPath(new URL(name, import.meta.url));

/** Row, column, value, and the second at which it was written. */
const THINGS = [
  ['column', 'c:b', 2, 0],
  ['days', 'day:2027-01-01', 1, 0],
  ['family', 'd:a', 3, 0],
  ['kept', 'brief:n', 2, 2],
  ['kept', 'money:due', '14.99', 1],
  ['kept', 'versions:v', 4, 1],
  ['kept', 'versions:v', 'two', 1],
  ['kept', 'versions:v', 'one', 0],
  ['logged', 'c:n', 5, 3],
  ['logged', 'c:text', 'new', 3],
  ['tuple\0key', 'c:n', -7, 1],
  ['values', 'c:bytes', Buffer.of(0, 255), 1],
  ['values', 'c:float', 0.5, 1],
  ['values', 'c:huge', 2n ** 64n - 2n, 1],
  ['values', 'c:object', { list: [1, null], when: new Date(0) }, 1],
  ['values', 'c:text', 'héllo', 1],
  ['\xff', 'c:\xfe', 1, 1],
];

const ADDED_LATER = { 'page-000': 15, 'wide c:2099': 1 };
const PAGES = FIRST_DAY.map(({ row, column, delta }) => [row, column, delta + (ADDED_LATER[row] ?? ADDED_LATER[`${row} ${column}`] ?? 0)]);

function checkContents(t, store) {
  const [pages, things] = [store.table('pages'), store.table('things')];
  const shown = ({ rowBytes, columnBytes, value, timestamp }) => [rowBytes.toString('latin1'), columnBytes.toString('latin1'), value, (timestamp - MADE_AT) / 1000];
  t.strictSame(Array.from(things.scan({ versions: Infinity }), shown), THINGS);
  t.equal(JSON.stringify(Array.from(pages.scan(), ({ row, column, value }) => [row, column, value])), JSON.stringify(PAGES));
  t.strictSame(PAGES.filter(([row, column, value]) => pages.get(row, column) !== value), [], 'every get finds its cell');
  t.equal(pages.sum(), PAGES.reduce((sum, [, , value]) => sum + value, 0));
  t.strictSame(store.loads().map(({ id, status }) => [id, status]), [['first', 'loaded'], ['wrong', 'unloaded'], ['second', 'loaded']]);
}

for (const version of readdirSync(here('.')).filter((name) => name.startsWith('version-'))) {
  t.test(version, async (t) => {
    const [folder, second] = [newPath(), newPath()];
    cpSync(here(`${version}/store`), folder, { recursive: true });
    t.match(await verify(folder), { ok: true });
    let now = MADE_AT + 10_000;
    const reader = await open(folder, { readOnly: true, now: () => now });
    checkContents(t, reader);
    await reader.close();

    const store = await open(folder, { now: () => now });
    t.teardown(() => store.close());
    const pages = store.table('pages');
    writeFileSync(second, SECOND_DAY);
    t.match([await pages.load(FIRST_DAY, { id: 'first' }), await pages.load(second, SECOND_OPTIONS)], [{ applied: false }, { applied: false }]);
    await store.compact();
    checkContents(t, store);
    await store.unload('first');
    await pages.load(here(`${version}/built`), { id: 'built' });
    t.strictSame(pages.top(5), [{ row: 'page-001', value: 100 }, { row: 'page-000', value: 15 }, { row: 'wide', value: 1 }]);
    now = MADE_AT + 62_000;
    t.equal(store.table('things').get('kept', 'brief:n'), undefined);
  });
}
