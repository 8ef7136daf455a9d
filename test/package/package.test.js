// The package as a user installs it. It needs the registry, and so only `npm run test:package` runs it.
import { execFileSync, spawnSync } from 'node:child_process';
import { copyFileSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import t from 'tap';
import { newPath } from '../support/folders.js';

t.setTimeout(900_000);

const PROJECT = fileURLToPath(new URL('../..', import.meta.url));
const ROWS = 400_000;

const run = (folder, program, ...args) => execFileSync(program, args, { cwd: folder, encoding: 'utf8', stdio: 'pipe' });

/** A new project with an input that is large enough for workers. */
function newProject() {
  const folder = newPath();
  mkdirSync(folder);
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
  writeFileSync(join(folder, 'day.tsv'), Array.from({ length: ROWS }, (_, index) => `/a/page/with/the/number/${(index * 7919) % ROWS}\t2\n`).join(''));
  return folder;
}

function loadCompactAndRead(folder, entry, ...nodeOptions) {
  const program = `const store = await (await import('${entry}')).open('library-store');
    for (const id of ['a', 'b']) await store.table('t').load('day.tsv', { id, again: true });
    await store.compact();
    console.log(store.table('t').get('/a/page/with/the/number/7', 'c:count'), store.table('t').sum());
    await store.close();`;
  rmSync(join(folder, 'library-store'), { recursive: true, force: true });
  return run(folder, process.execPath, ...nodeOptions, '--input-type=module', '-e', program);
}

const TYPED_PROGRAM = `import { open, type Store } from 'sumstone';
import { pipe } from 'sumstone/flow';
import { sql } from 'sumstone/sql';
const store: Store = await open('s');
export const used = [store.table('t').counter('a', 'c:n').toFixed(), pipe('in'), sql(store, 'SELECT 1')];
// @ts-expect-error An unknown option is a type error.
await open('s', { readonly: true });`;

const SOURCES = {
  'npm pack': (folder) => `./${run(PROJECT, 'npm', 'pack', '--silent', '--pack-destination', folder).trim().split('\n').at(-1)}`,
  'a git URL': () => `git+${pathToFileURL(PROJECT)}`,
};

for (const [name, sourceIn] of Object.entries(SOURCES)) {
  t.test(`installed from ${name}`, { timeout: 600_000 }, async (t) => {
    const folder = newProject();
    run(folder, 'npm', 'install', '--omit=optional', '--no-audit', sourceIn(folder));
    const command = join(folder, 'node_modules/.bin/sumstone');
    t.equal(loadCompactAndRead(folder, 'sumstone'), `4 ${4 * ROWS}\n`);
    t.equal(loadCompactAndRead(folder, 'sumstone/native-free', '--no-addons'), `4 ${4 * ROWS}\n`);
    run(folder, command, 'load', 's', 't', 'day.tsv');
    run(folder, command, 'rollup', 's', 'day.tsv', '--no-header', '--by', 'counted=1', '--count');
    run(folder, command, 'compact', 's');
    t.strictSame(['t', 'counted'].map((table) => run(folder, command, 'sum', 's', table)), [`${2 * ROWS}\n`, `${ROWS}\n`]);
    t.match(spawnSync(command, ['sql', 's', 'SELECT 1'], { cwd: folder, encoding: 'utf8' }), { status: 1, stderr: /npm install better-sqlite3/ });

    writeFileSync(join(folder, 'typed.ts'), TYPED_PROGRAM);
    const options = ['--noEmit', '--strict', '--module', 'nodenext', '--target', 'es2022', '--typeRoots', join(PROJECT, 'node_modules/@types'), '--types', 'node'];
    t.match(spawnSync(join(PROJECT, 'node_modules/.bin/tsc'), [...options, 'typed.ts'], { cwd: folder, encoding: 'utf8' }), { status: 0, stdout: /^$/ });

    const elsewhere = newProject();
    copyFileSync(join(folder, 'node_modules/sumstone/dist/native-free.js'), join(elsewhere, 'one-file.js'));
    t.equal(loadCompactAndRead(elsewhere, './one-file.js', '--no-addons'), `4 ${4 * ROWS}\n`, 'the bundle needs no other file');
  });
}
