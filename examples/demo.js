// A week of page views: load each day's job output, load one again, read, take a day back, and compact.
// It works in a temporary folder, and removes it at the end.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { open } from 'sumstone';

const DAYS = ['2027-01-01', '2027-01-02', '2027-01-03', '2027-01-04', '2027-01-05', '2027-01-06', '2027-01-07'];
const PAGES = ['/home', '/pricing', '/docs', ...Array.from({ length: 20_000 }, (_, index) => `/blog/post-${index + 1}`)];
const PARTS = 2;

/** What a reduce job leaves: a folder of parts with lines of page, day and views. */
function writeJobOutput(folder, day) {
  const lines = PAGES.map((page, rank) => `${page}\t${day}\t${Math.ceil((50_000 + 1000 * DAYS.indexOf(day)) / (rank + 1))}\n`);
  mkdirSync(folder, { recursive: true });
  for (let part = 0; part < PARTS; part++) writeFileSync(join(folder, `part-0000${part}`), lines.filter((_, index) => index % PARTS === part).join(''));
  writeFileSync(join(folder, '_SUCCESS'), '');
}

async function demonstrate(store, outputs) {
  const pages = store.table('pages');
  const load = async (day) => {
    const { applied, cells, total } = await pages.load(join(outputs, day), { id: day, family: 'day' });
    console.log(applied ? `  ${day}: ${cells} counters, ${total} views` : `  ${day}: a repeat, so nothing was added`);
  };

  console.log('Load a week, and then one day again:');
  for (const day of DAYS) writeJobOutput(join(outputs, day), day);
  for (const day of [...DAYS, DAYS[2]]) await load(day);

  console.log('\nRead:');
  console.log(`  /home on ${DAYS[2]}: ${pages.get('/home', `day:${DAYS[2]}`)}`);
  console.log(`  /blog/ from ${DAYS[0]} to ${DAYS[2]}: ${pages.sum({ prefix: '/blog/', from: DAYS[0], to: DAYS[2] })}`);
  for (const { row, value } of pages.top(3)) console.log(`  ${row} in all: ${value}`);

  console.log('\nCompact:');
  const describe = () => `${pages.sum()} views; runs: ${store.stats().runs}, pending increments: ${store.stats().pendingIncrements}`;
  console.log(`  before: ${describe()}`);
  await store.compact();
  console.log(`  after:  ${describe()}`);

  console.log(`\nTake ${DAYS[0]} back:`);
  await store.unload(DAYS[0]);
  console.log(`  /home in all: ${pages.sum({ prefix: ['/home'] })}`);
}

const folder = mkdtempSync(join(tmpdir(), 'sumstone-demo-'));
process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
process.on('SIGINT', () => process.exit(130));
// Compaction is left to the call above, so that its effect shows.
const store = await open(join(folder, 'stats'), { autoCompact: false });
await demonstrate(store, join(folder, 'out')).finally(() => store.close());
