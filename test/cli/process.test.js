// The command as a process: pipes, signals, terminals, help and a missing optional package.
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import t from 'tap';
import { refused, Workspace } from './helpers.js';

t.jobs = 3;

const ROWS = 100_000;
/** Makes the command take its pipes for a terminal of 50 columns. */
const AS_TERMINAL = ['--import', 'data:text/javascript,for (const s of [process.stdout, process.stderr]) Object.assign(s, { isTTY: true, columns: 50 })'];

const large = new Workspace();
await large.withStore((store) => store.table('t').load(Array.from({ length: ROWS }, (_, index) => ({ row: `row-${index}`, column: 'c:n', delta: index })), { id: 'x' }));

t.test('a closed pipe ends the command quietly', async (t) => {
  for (const line of ['scan s t', 'export s t', 'generate', ['sql', 's', 'SELECT * FROM t']]) {
    const { child, done } = large.start(line);
    await once(child.stdout, 'data');
    child.stdout.destroy();
    t.match(await done, { status: 0, signal: null, stderr: /^$/ });
  }
});

t.test('a slow reader gets every line', async (t) => {
  const { child, done } = large.start('scan s t --json');
  let total = 0;
  for await (const line of createInterface({ input: child.stdout })) total += JSON.parse(line).value;
  t.equal(total, (ROWS * (ROWS - 1)) / 2);
  t.equal((await done).status, 0);
});

for (const signal of ['SIGINT', 'SIGTERM']) {
  t.test(`${signal} stops a load and leaves nothing`, async (t) => {
    const space = new Workspace();
    const { child, done } = space.start('load s t - --id x --memory 64K');
    // More than a pipe holds, so the command is reading by the time that this is taken.
    await new Promise((resolve) => child.stdin.write(Array.from({ length: ROWS * 3 }, (_, index) => `${index * 7919}\t1\n`).join(''), resolve));
    child.kill(signal);
    t.match(await done, { signal, stdout: /^$/, stderr: `sumstone: Stopped by ${signal}.\n` });
    t.strictSame(readdirSync(space.folder), []);
  });
}

t.test('a terminal gets a progress bar, aligned tables and bars', async (t) => {
  const space = new Workspace({ 'a.tsv': '東京\tx\t800\nOslo\t\t50\nRio\ty z\t-100\n' });
  const load = await space.start('load s t a.tsv --row 1,2 --value 3', AS_TERMINAL).done;
  t.match(load, { stdout: /^Loaded/, stderr: /read █+.*%/ });
  const { stdout } = await space.start('top s t', AS_TERMINAL).done;
  t.strictSame(stdout.split('\n'), ['row        value', `東京  x      800  ${'█'.repeat(31)}`, 'Oslo  ""      50  ██', 'Rio   y z   -100  ░░░░', '']);
});

t.test('every command is in the help and in the docs, and has an example', async (t) => {
  const space = new Workspace();
  const names = [...(await space.out('--help')).matchAll(/^ {2}([a-z]+) {2}/gm)].map(([, name]) => name).filter((name) => name !== 'help');
  t.strictSame(names.toSorted(), readdirSync(new URL('../../src/cli/commands', import.meta.url)).map((name) => name.replace('.ts', '')).sort());
  const docs = readFileSync(new URL('../../docs/commands.md', import.meta.url), 'utf8');
  t.strictSame(names.filter((name) => !docs.includes(`\`${name} `)), []);
  t.match(await space.out('top --help'), /--json[^]*Examples:\n {2}sumstone top /);
});

t.test('without add-ons only SQL is missing', async (t) => {
  refused(t, await large.start(['sql', 's', 'SELECT 1'], ['--no-addons']).done, 1, /MISSING_DEPENDENCY.*npm install better-sqlite3/);
  t.match(await large.start('export s t --limit 1', ['--no-addons']).done, { status: 0, stdout: 'row\tfamily\tqualifier\tvalue\nrow-0\tc\tn\t0\n' });
});
