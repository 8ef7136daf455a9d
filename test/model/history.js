// Takes random steps on a store and on the replay alike, and compares what they read.
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { inspect } from 'node:util';
import { open, verify } from '../../dist/index.js';
import { newPath } from '../support/folders.js';
import { bytesOf } from '../support/keys.js';
import { Random } from '../support/random.js';
import { catchUp, compactRuns } from '../support/stores.js';
import { asGiven, asRead, checkReads } from './reads.js';
import { Replay } from './replay.js';
import { randomInteger, randomValue } from './shapes.js';

const DAY = 86_400_000;
const UNDO_DAYS = 2;

export class History {
  folder = newPath();
  backupFolder = newPath();
  replay = new Replay();
  /** What the store's clock is given, and the latest that it has been given. */
  clock = 1_800_000_000_000;
  now = this.clock;
  /** The loads that count, by id. */
  loads = new Map();
  loadCount = 0;
  snapshots = [];
  meanwhile = [];
  trace = [];

  /** The steps depend on the seed alone, and not on the options. */
  constructor(seed, makeShape, options) {
    this.random = new Random(seed);
    this.shape = makeShape(this.random);
    const fail = (message) => this.meanwhile.push(new Error(message));
    this.options = { ...options, undoDays: UNDO_DAYS, now: () => this.clock, logger: { info() {}, error: fail } };
  }

  async run() {
    const { random, shape } = this;
    this.store = await open(this.folder, this.options);
    this.follower = await open(this.folder, { ...this.options, readOnly: true });
    try {
      for (let count = random.below(3); count > 0; count--) await this.configure();
      for (let step = 0; step < shape.steps; step++) {
        const name = random.weighted(shape.weights);
        this.trace.push(`\n${name}`);
        await this[name]();
        this.check(random.chance(0.75) ? this.store : this.follower, random.chance(shape.checkShare));
      }
      this.check(this.store, true);
      await this.major();
      await this.reopen();
      this.check(this.follower, true);
      assert.deepEqual((await verify(this.folder)).damage, []);
    } catch (error) {
      throw new Error(`${error.stack}\nwith ${inspect(this.options, { depth: 0, breakLength: Infinity })} after${this.trace.join(' ')}`, { cause: error });
    } finally {
      await Promise.all([this.store.close(), this.follower.close()]);
      for (const folder of [this.folder, this.backupFolder]) rmSync(folder, { recursive: true, force: true });
    }
  }

  note(detail) {
    this.trace.push(inspect(detail, { breakLength: Infinity, maxArrayLength: 6, maxStringLength: 20, compact: true }));
  }

  check(store, isThorough) {
    catchUp(this.follower);
    checkReads(this.random, store, this.replay, this.shape, this.now, isThorough);
    const counting = store.loads().filter(({ status }) => status === 'loaded');
    const expected = [...this.loads].map(([id, load]) => [id, load.time, this.canUndo(load)]);
    assert.deepEqual(counting.map(({ id, time, undoUntil }) => [id, time, undoUntil !== null]), expected);
  }

  randomChange(type) {
    const { random, shape } = this;
    type ??= random.weighted({ increment: 10, put: 5, delete: 2, deleteFamily: 5 / shape.mostCells, deleteRow: 5 / shape.mostCells });
    const value = (type === 'put' ? randomValue : randomInteger)(random, shape.rareShare);
    return { type, table: random.pick(shape.tables), family: random.pick(shape.families), ...shape.place(), value };
  }

  randomChanges(type) {
    const { leastCells = 0, mostCells } = this.shape;
    return this.random.list(leastCells + this.random.below(mostCells - leastCells + 1), () => this.randomChange(type));
  }

  /** The name of the method that makes the change, and its arguments. */
  callOf({ type, row, family, qualifier, value }) {
    const { random } = this;
    const place = [asGiven(random, row), asGiven(random, `${family}:${qualifier}`)];
    if (type.startsWith('delete')) return ['delete', place[0], { delete: place[1], deleteFamily: family }[type]];
    if (typeof value !== 'bigint' || random.chance(0.7)) return [type, ...place, asRead(value)];
    return [type, ...place, type === 'put' && random.chance(0.5) ? Buffer.from(BigInt64Array.of(value).buffer).reverse() : value];
  }

  send(change) {
    const [method, ...rest] = this.callOf(change);
    this.replay.commit({ time: this.now, changes: [change] });
    return this.store.table(change.table)[method](...rest);
  }

  async write() {
    const change = this.randomChange();
    this.note(change);
    await this.send(change);
  }

  /** Writes that are not waited for one by one, and so share a sync. */
  async burst() {
    const changes = this.randomChanges();
    this.note(changes);
    await Promise.all(new Set(changes.map((change) => {
      if (this.shape.isEachWriteLater) this.now = this.clock = this.now + 1;
      return this.send(change);
    })));
    this.showClock();
  }

  async batch() {
    const changes = this.randomChanges();
    const batch = this.store.batch();
    this.note(changes);
    for (const change of changes) {
      const [method, ...rest] = this.callOf(change);
      batch[method](change.table, ...rest);
    }
    this.replay.commit({ time: this.now, changes });
    await batch.commit();
  }

  /** A column has either one Put or any number of increments. */
  randomLoad() {
    const { random } = this;
    const table = random.pick(this.shape.tables);
    const columnOf = ({ row, family, qualifier }) => JSON.stringify([row, family, qualifier]);
    const puts = new Map(random.chance(0.4) ? this.randomChanges('put').map((change) => [columnOf(change), change]) : []);
    const changes = [...puts.values(), ...this.randomChanges('increment').filter((change) => !puts.has(columnOf(change)))];
    if (random.chance(0.3)) changes.sort((left, right) => (left.row < right.row ? -1 : Number(left.row > right.row)));
    return { table, changes: changes.map((change) => ({ ...change, table })), time: this.now, isRewritten: false };
  }

  sendLoad({ table, changes }, options) {
    this.note([options, changes]);
    const cells = changes.map((change) => {
      const [type, row, column, value] = this.callOf(change);
      return type === 'put' ? { row, column, value } : { row, column, delta: value };
    });
    return this.store.table(table).load(cells, options);
  }

  addLoad(id, load) {
    this.loads.set(id, load);
    this.replay.commit({ time: load.time, changes: load.changes, loadId: id });
  }

  removeLoad(id) {
    this.loads.delete(id);
    this.replay.unload(id);
  }

  canUndo({ time, isRewritten }) {
    return !isRewritten && this.now - time < UNDO_DAYS * DAY;
  }

  /** Runs the step on one of the loads that count, if there is any. */
  withLoad(step) {
    return this.loads.size > 0 && step(...this.random.pick([...this.loads]));
  }

  async load() {
    const id = `load ${++this.loadCount}`;
    const load = this.randomLoad();
    assert.equal((await this.sendLoad(load, { id })).applied, true);
    this.addLoad(id, load);
  }

  repeat() {
    return this.withLoad(async (id, load) => {
      assert.equal((await this.sendLoad({ ...load, changes: this.random.shuffled(load.changes) }, { id })).applied, false);
    });
  }

  unload() {
    return this.withLoad(async (id, load) => {
      this.note(id);
      if (!this.canUndo(load)) return assert.rejects(this.store.unload(id), { code: 'UNDO_EXPIRED' });
      await this.store.unload(id);
      this.removeLoad(id);
    });
  }

  replace() {
    return this.withLoad(async (id, old) => {
      const load = this.randomLoad();
      // A row of its own keeps it from being a repeat by chance.
      load.changes.push({ ...this.randomChange('increment'), table: load.table, row: `replacement ${++this.loadCount}` });
      const replaced = this.sendLoad(load, { id, replace: true });
      if (!this.canUndo(old)) return assert.rejects(replaced, { code: 'UNDO_EXPIRED' });
      assert.equal((await replaced).replaced, true);
      this.removeLoad(id);
      this.addLoad(id, load);
    });
  }

  async expire() {
    const change = this.randomChange('expire');
    this.note(change);
    await this.store.table(change.table).expire(change.family, bytesOf(change.qualifier));
    this.replay.commit({ time: this.now, changes: [change] });
  }

  async configure() {
    const { random } = this;
    const [maxVersions, ttlSeconds] = [random.pick([1, 2, 3]), random.pick([null, 3, 10, 40, 3 * 86_400])];
    const options = random.pick([{ maxVersions }, { ttlSeconds }, { maxVersions, ttlSeconds }]);
    const { table, family } = this.randomChange();
    this.note({ table, family, options });
    const isChange = Object.entries(options).some(([name, value]) => this.replay.family(table, family)[name] !== value);
    const lost = [...this.loads.values()].filter((load) => isChange && load.table === table && load.changes.some((change) => change.family === family));
    const confirm = lost.some((load) => this.canUndo(load));
    if (confirm) await assert.rejects(this.store.table(table).configure(family, options), { code: 'CONFIRMATION_NEEDED' });
    await this.store.table(table).configure(family, { ...options, confirm });
    for (const load of lost) load.isRewritten = true;
    this.replay.commit({ time: this.now, changes: [{ type: 'configure', table, family, options }] });
  }

  /** A handle knows a time only once it has looked at the clock. */
  showClock() {
    for (const store of [this.store, this.follower]) store.loads();
  }

  moveClock(milliseconds) {
    this.note(milliseconds);
    this.now = Math.max(this.now, (this.clock += milliseconds));
    this.showClock();
  }

  tick() {
    this.moveClock(this.random.pick([1, 999, 1000, 1000, 2000, 3000, 7000]));
  }

  turnBack() {
    this.moveClock(-this.random.pick([1, 5000]));
  }

  skipDays() {
    this.moveClock(DAY);
  }

  flush() {
    return this.store.flush();
  }

  minor() {
    return this.store.compact({ major: false });
  }

  major() {
    return this.store.compact();
  }

  /** Any neighbours, where the policy would take only some. */
  mergeAny() {
    const [first, length] = [this.random.fraction(), 1 + this.random.below(3)];
    this.note([first, length]);
    return compactRuns(this.store, (runs) => runs.slice(Math.floor(first * runs.length)).slice(0, length));
  }

  /** The next steps race with it. */
  compactMeanwhile() {
    this.meanwhile.push(this.store.compact({ major: this.random.chance(0.5) }).catch((error) => error));
  }

  async reopen() {
    // Without a TTL no answer depends on the time of a read, so a store need only remember that of its last commit.
    if (this.clock < this.now && this.replay.families.every(({ ttlSeconds }) => ttlSeconds === null)) await this.write();
    while (this.snapshots.length > 0) this.closeSnapshot();
    await this.store.close();
    assert.deepEqual((await Promise.all(this.meanwhile.splice(0))).filter(Boolean), []);
    this.store = await open(this.folder, this.options);
  }

  snapshot() {
    if (this.snapshots.length === 2) this.closeSnapshot();
    catchUp(this.follower);
    this.snapshots.push({ snapshot: this.random.pick([this.store, this.follower]).snapshot(), replay: this.replay.copy(), now: this.now });
  }

  closeSnapshot() {
    const { snapshot, replay, now } = this.snapshots.shift();
    checkReads(this.random, snapshot, replay, this.shape, now, true);
    snapshot.close();
  }

  async backup() {
    await this.random.pick([this.store, this.follower]).backup(this.backupFolder);
    const copy = await open(this.backupFolder, { ...this.options, readOnly: true });
    try {
      this.check(copy, true);
    } finally {
      await copy.close();
    }
  }
}
