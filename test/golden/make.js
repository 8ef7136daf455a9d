// Writes a store with every kind of cell and file:  node test/golden/make.js test/golden/version-N
// Run it once for each new format version. A folder that is checked in is never written again.
import { cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build, open } from '../../dist/index.js';
import { copyOf } from '../support/stores.js';
import { FIRST_DAY, MADE_AT, SECOND_DAY, SECOND_OPTIONS } from './inputs.js';

const [folder] = process.argv.slice(2);
const scratch = mkdtempSync('/tmp/golden-');
let now = MADE_AT;
const store = await open(join(scratch, 'store'), { autoCompact: false, now: () => now });
const [pages, things] = [store.table('pages'), store.table('things')];

// A merged run with a history, a load that was taken back, and a load that is still a run of its own.
await pages.load(FIRST_DAY, { id: 'first' });
await pages.load([{ row: 'page-000', column: 'c:views', delta: 1_000_000 }], { id: 'wrong' });
await store.unload('wrong');
await things.configure('versions', { maxVersions: 3 });
await things.configure('brief', { ttlSeconds: 60 });
await things.configure('money', { scale: 2 });
const base = store.batch();
for (const row of ['column', 'family', 'row']) base.put('things', row, 'c:a', 1).put('things', row, 'c:b', 2).put('things', row, 'd:a', 3);
for (const day of ['2026-12-30', '2026-12-31', '2027-01-01']) base.increment('things', 'days', `day:${day}`, 1);
await base.put('things', 'kept', 'versions:v', 'one').commit();
await store.compact();
now += 1000;
writeFileSync(join(scratch, 'second.tsv'), SECOND_DAY);
await pages.load(join(scratch, 'second.tsv'), SECOND_OPTIONS);

// A flushed run, with deletes and with every kind of value.
await things.expire('day', '2027-01-01');
await store.batch()
  .delete('things', 'column', 'c:a').delete('things', 'family', 'c').delete('things', 'row')
  .put('things', 'kept', 'versions:v', 'two').put('things', 'kept', 'versions:v', 3).increment('things', 'kept', 'versions:v', 1)
  .increment('things', 'kept', 'brief:n', 1).increment('things', 'kept', 'money:due', '14.99')
  .increment('things', 'values', 'c:huge', 2n ** 63n - 1n).increment('things', 'values', 'c:huge', 2n ** 63n - 1n)
  .put('things', 'values', 'c:bytes', Buffer.of(0, 255)).put('things', 'values', 'c:float', 0.5).put('things', 'values', 'c:text', 'héllo')
  .put('things', 'values', 'c:object', { list: [1, null], when: new Date(0) })
  .increment('things', ['tuple', 'key'], 'c:n', -7).increment('things', Buffer.of(0xff), Buffer.of(0x63, 0x3a, 0xfe), 1)
  .commit();
now += 1000;
await things.increment('kept', 'brief:n', 1);
await store.flush();

// A log that a kill left behind, with every kind of change.
now += 1000;
await store.batch()
  .increment('pages', 'page-000', 'c:views', 10).put('things', 'logged', 'c:gone', 1).delete('things', 'logged').put('things', 'logged', 'd:gone', 1)
  .delete('things', 'logged', 'd').put('things', 'logged', 'c:n', 5).put('things', 'logged', 'c:text', 'new').delete('things', 'column', 'd:a')
  .commit();

cpSync(await copyOf(store), join(folder, 'store'), { recursive: true, force: false, errorOnExist: true });
await build(join(folder, 'built'), [{ row: 'page-001', column: 'c:views', delta: 100 }]);
await store.close();
rmSync(scratch, { recursive: true });
