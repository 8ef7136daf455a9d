// Runs the plain-text cases of scenarios.txt.
import assert from 'node:assert/strict';
import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import t from 'tap';
import { open, StoreError } from '../../dist/index.js';
import { newPath, skipSyncs } from '../support/folders.js';
import { compactRuns, copyOf, holdNextSync } from '../support/stores.js';

skipSyncs();

function valueOf(word) {
  return word.startsWith('"') ? JSON.parse(word) : word.startsWith('0x') ? Buffer.from(word.slice(2), 'hex') : BigInt(word);
}

function cellOf(word) {
  const [, column, sign, number] = /^(.+)([+=])(.+)$/.exec(word);
  return { row: 'a', column, [sign === '+' ? 'delta' : 'value']: valueOf(number) };
}

/** Each operation is a method, and what it returns is printed. */
class Case {
  folder = newPath();
  seconds = 0;
  lines = new Set();

  async open(autoCompact = false) {
    const logger = { info: (line) => this.lines.add(line), error: assert.fail };
    this.store = await open(this.folder, { autoCompact, now: () => 1e12 + this.seconds * 1000, logger });
    this.table = this.store.table('t');
  }

  async run(line) {
    const [name, ...words] = line.split(' ');
    try {
      return await this[name](...words);
    } catch (error) {
      if (error instanceof StoreError) return error.code;
      throw error;
    }
  }

  put = (column, value) => this.table.put('a', column, valueOf(value));
  increment = (column, delta) => this.table.increment('a', column, valueOf(delta));
  delete = (column) => this.table.delete('a', column);
  batch = (...words) => words.map(cellOf).reduce((batch, { column, delta }) => batch.increment('t', 'a', column, delta), this.store.batch()).commit();
  load = async (id, ...words) => ((await this.table.load(words.map(cellOf), { id })).applied ? undefined : `${id} is a repeat`);
  unload = (id) => this.store.unload(id);
  expire = (family, before) => this.table.expire(family, before);
  configure = (family, option, value, confirm) => this.table.configure(family, { [option]: Number(value), confirm: confirm !== undefined });
  at = (seconds) => void (this.seconds = Number(seconds));
  flush = () => this.store.flush();
  compact = (kind) => this.store.compact({ major: kind === 'major' });
  merge = (...bounds) => compactRuns(this.store, (runs) => runs.slice(...bounds.map(Number)));
  reopen = () => this.store.close().then(() => this.open());
  background = () => this.store.close().then(() => this.open(true)).then(this.reopen);
  versions = () => Array.from(this.table.scan({ versions: Infinity }), ({ value }) => value).join(' ');
  find = (wanted) => Array.from(this.table.scan({ filter: (value) => value === Number(wanted) }), ({ column }) => column).join(' ') || 'nothing';
  families = () => this.store.tables().flatMap(({ families }) => families.map(({ name }) => name)).join(' ') || 'nothing';
  logged = () => [...this.lines].join('\n');

  get(column) {
    const value = this.table.get('a', column);
    assert.deepEqual(this.table.row('a')?.get(column), value, 'a get and a scan agree');
    return inspect(value);
  }

  async flushes(count, column) {
    for (let made = 0; made < Number(count); made++) await this.increment(column, '1').then(this.flush);
  }

  async parts(id, column, ...deltas) {
    const folder = newPath();
    mkdirSync(folder);
    deltas.forEach((delta, index) => writeFileSync(join(folder, `part-0000${index}`), `a\t${delta}\n`));
    await this.table.load(folder, { id, column });
  }

  async while(_compacting, ...words) {
    await this.store.flush();
    const sync = holdNextSync();
    const compaction = this.store.compact();
    if (await Promise.race([sync.reached, compaction.then(() => 'nothing to compact')])) sync.release();
    await this.run(words.join(' '));
    sync.release();
    await compaction;
  }

  async kill(...when) {
    const before = await copyOf(this.store);
    if (when.length > 0) await this.store.flush();
    this.folder = await copyOf(this.store);
    for (const name of readdirSync(before)) if (name.endsWith('.log')) copyFileSync(join(before, name), join(this.folder, name));
    await this.reopen();
  }
}

async function outputOf(operations) {
  const each = new Case();
  const printed = [];
  await each.open();
  try {
    for (const line of operations) printed.push(await each.run(line));
  } finally {
    await each.store.close();
    rmSync(each.folder, { recursive: true });
  }
  return printed.filter((line) => line !== undefined).join('\n');
}

for (const text of readFileSync(new URL('scenarios.txt', import.meta.url), 'utf8').split('\n= ').slice(1)) {
  const [head, expected] = text.trim().split('\n----\n');
  const [title, ...operations] = head.split('\n');
  t.test(title, async (t) => {
    t.equal(await outputOf(operations), expected);
    const wrong = [];
    for (let position = 1; position < operations.length; position++) {
      for (const inserted of ['flush', 'compact minor', 'compact major', 'reopen']) {
        const output = await outputOf(operations.toSpliced(position, 0, inserted));
        if (output !== expected) wrong.push({ inserted, position, output });
      }
    }
    t.strictSame(wrong, []);
  });
}
