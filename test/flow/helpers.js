import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { generateEvents } from '../../dist/flow.js';
import { open } from '../../dist/index.js';

export const fromRoot = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
export const EVERYTHING = fromRoot('test/flow/fixtures/everything.js');

/** Makes a folder with these files for one test, and returns a function that gives paths in it. */
export function folderFor(t, files = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'flow-test-')));
  t.teardown(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  return (...names) => join(folder, ...names);
}

/** Writes generated events, and returns their known totals. */
export function writeEvents(path, options) {
  const chunks = generateEvents(options);
  let content = '';
  for (let next = chunks.next(); ; next = chunks.next()) {
    if (next.done) {
      writeFileSync(path, content);
      return next.value;
    }
    content += next.value;
  }
}

/** Every cell of the tables, as [...key parts, column, value]. */
export async function cellsIn(path, ...tables) {
  const store = await open(path, { readOnly: true });
  const cells = tables.map((table) => [table, Array.from(store.table(table).scan(), ({ parts, column, value }) => [...parts, column, value])]);
  await store.close();
  return Object.fromEntries(cells);
}

export function start(args, options = {}) {
  // Through env, since tap gives its loaders to any Node that it sees start.
  const words = ['NODE_OPTIONS=', process.execPath, fromRoot('dist/cli.js'), ...args];
  const child = spawn('/usr/bin/env', words, { ...options, env: { ...process.env, ...options.env } });
  const ended = Promise.all([once(child, 'close'), text(child.stdout), text(child.stderr)]);
  return { child, ended: ended.then(([[status, signal], stdout, stderr]) => ({ status, signal, stdout, stderr })) };
}

export function sumstone(args, { input = '', ...options } = {}) {
  const { child, ended } = start(args, options);
  child.stdin.on('error', () => {}).end(input);
  return ended;
}

const keyOf = (value) => JSON.stringify(value, (_, item) => (typeof item === 'bigint' ? `${item}n` : item));

/** For comparing records whose order is not promised. */
export function sorted(records) {
  return records.map((record) => [keyOf(record), record]).sort(([left], [right]) => (left < right ? -1 : left > right ? 1 : 0)).map(([, record]) => record);
}
