// The one fold. Gets, scans, the memstore, the combiner and compaction all put a column's cells, oldest first,
// into a slot of a Fold, and take one cell out.
//
// The rules are Column's. A slot holds the usual case, a safe integer, as numbers in arrays, and turns into a
// Column only when something else comes.
import { asBuffer, resized } from '../base/bytes.js';
import type { CellBatch } from './batch.js';
import { Column, COMPOUND, INCREMENT, PUT, type Retention } from './column.js';
import type { StoredValue } from './value.js';

export interface FoldRules extends Retention {
  /** Whether nothing older lies beneath: increments then create values, and deletes have done their work. */
  isBottom: boolean;
  /** What was last written at or before this time is dropped. */
  expiredUntil: number;
  /** The cells of one load have no order, so a Put may meet nothing but its equal. */
  isLoad: boolean;
}

export const LOAD_RULES: FoldRules = { maxVersions: 1, ttlMilliseconds: Infinity, isBottom: false, expiredUntil: -Infinity, isLoad: true };

/** Rules for a fold that judges expiry at the time `now`. */
export function foldRules({ maxVersions, ttlMilliseconds }: Retention, isBottom: boolean, now: number): FoldRules {
  return { maxVersions, ttlMilliseconds, isBottom, expiredUntil: now - ttlMilliseconds, isLoad: false };
}

/** An increment met a value that is no integer, or in a load, a Put met a different cell. */
export type Mishap = 'ignored' | 'conflict';

/** The time of an empty slot. Any cell is within the longest gap of it, so the first needs no branch of its own. */
const EMPTY = Infinity;

export class Fold {
  readonly rules: FoldRules;
  /** What the slots that are Columns cost. */
  columnBytes = 0;
  private kinds = new Uint8Array(8);
  private values = new Float64Array(8);
  private times = new Float64Array(8).fill(EMPTY);
  private readonly columns = new Map<number, Column>();
  private readonly onMishap: (slot: number, mishap: Mishap) => void;
  /** The highest kind that an increment is simply added to. */
  private readonly addableKind: number;
  /** The longest time between two writes across which they are simply added. */
  private readonly longestGap: number;
  private readonly leastKind: number;
  private readonly expiredUntil: number;

  constructor(rules: FoldRules, onMishap: (slot: number, mishap: Mishap) => void) {
    this.rules = rules;
    this.onMishap = onMishap;
    this.addableKind = rules.isLoad ? INCREMENT : PUT;
    // Above the bottom, a sum of increments under a TTL must remember its first time, which takes a Column.
    this.longestGap = rules.isBottom || rules.ttlMilliseconds === Infinity ? rules.ttlMilliseconds - 1 : 0;
    this.leastKind = rules.isBottom ? PUT : INCREMENT;
    this.expiredUntil = rules.expiredUntil;
  }

  reserve(slots: number): void {
    const length = this.kinds.length;
    if (slots <= length) return;
    this.kinds = resized(this.kinds, Math.max(slots, length * 2));
    this.values = resized(this.values, this.kinds.length);
    this.times = resized(this.times, this.kinds.length).fill(EMPTY, length);
  }

  /** Folds in a cell of any kind but compound. */
  add(slot: number, kind: number, value: number, time: number): void {
    const sum = this.values[slot] + value;
    const slotTime = this.times[slot];
    const isSimple = kind === INCREMENT
      ? this.kinds[slot] <= this.addableKind && Math.abs(sum) <= Number.MAX_SAFE_INTEGER && time - slotTime <= this.longestGap
      : kind === PUT && slotTime === EMPTY;
    if (!isSimple) return this.addColumn(slot, Column.of(kind, value, time));
    this.kinds[slot] |= kind;
    this.values[slot] = sum;
    this.times[slot] = time;
  }

  /** `add` for a stretch of empty slots, from `first` on, and as many Increments or Puts. */
  fillEmpty(first: number, kind: number, values: Float64Array, time: number): void {
    this.kinds.fill(kind, first, first + values.length);
    this.values.set(values, first);
    this.times.fill(time, first, first + values.length);
  }

  /** Folds in an Increment or a Put of any value. */
  addValue(slot: number, kind: number, value: StoredValue, time: number): void {
    if (typeof value === 'number') this.add(slot, kind, value, time);
    else this.addColumn(slot, Column.of(kind, value, time));
  }

  addColumn(slot: number, newer: Column): void {
    const column = this.takeColumn(slot);
    if (this.rules.isLoad && conflicts(column, newer)) this.onMishap(slot, 'conflict');
    if (column.apply(newer, this.rules)) this.onMishap(slot, 'ignored');
    const { kind, newest } = column;
    this.kinds[slot] = kind <= PUT ? kind : COMPOUND;
    this.times[slot] = newest?.time ?? 0;
    if (kind <= PUT) {
      this.values[slot] = newest!.value as number;
    } else {
      this.columns.set(slot, column);
      this.columnBytes += column.memoryBytes;
    }
  }

  /** Empties the slot into the batch, unless nothing is left of it. */
  take(slot: number, rank: number, batch: CellBatch): void {
    const kind = this.kinds[slot];
    if (kind === COMPOUND) return this.takeCompound(slot, rank, batch);
    const time = this.times[slot];
    if (time > this.expiredUntil) batch.addCell(rank, kind | this.leastKind, this.values[slot], time);
    this.empty(slot);
  }

  /** Empties the first `count` slots into the same cells of the batch. Only while `isPlain`, and above the bottom with no expiry. */
  takeFirst(count: number, batch: CellBatch): void {
    const kinds = this.kinds.subarray(0, count);
    batch.isUniform = this.rules.isLoad && !asBuffer(kinds).includes(kinds[0] === PUT ? INCREMENT : PUT);
    batch.kinds.set(kinds);
    batch.values.set(this.values.subarray(0, count));
    batch.times.set(this.times.subarray(0, count));
    this.kinds.fill(INCREMENT, 0, count);
    this.values.fill(0, 0, count);
    this.times.fill(EMPTY, 0, count);
  }

  /** Whether every slot is empty or holds a number. */
  get isPlain(): boolean {
    return this.columns.size === 0;
  }

  private takeCompound(slot: number, rank: number, batch: CellBatch): void {
    const column = this.takeColumn(slot);
    column.settle(this.rules.isBottom, this.expiredUntil, this.rules);
    if (!column.isEmpty) batch.addColumn(rank, column);
  }

  /** Empties a slot that is not empty, and returns its newest value unless that was last written at or before `expiredUntil`. */
  takeValue(slot: number, expiredUntil: number): StoredValue | undefined {
    const isLive = this.times[slot] > expiredUntil;
    const value = this.kinds[slot] === COMPOUND ? this.takeColumn(slot).newest?.value : this.values[slot];
    this.empty(slot);
    return isLive ? value : undefined;
  }

  /** Copies the slot into a FoundCell and leaves it as it is. */
  peek(slot: number, found: FoundCell): void {
    found.kind = this.kinds[slot];
    found.value = this.values[slot];
    found.time = this.times[slot];
    found.column = found.kind === COMPOUND ? this.columns.get(slot) : undefined;
  }

  /** Empties the slot and returns what it held. */
  takeColumn(slot: number): Column {
    const kind = this.kinds[slot];
    let column: Column;
    if (kind === COMPOUND) {
      column = this.columns.get(slot)!;
      this.columns.delete(slot);
      this.columnBytes -= column.memoryBytes;
    } else {
      column = this.times[slot] === EMPTY ? new Column() : Column.of(kind, this.values[slot], this.times[slot]);
    }
    this.empty(slot);
    return column;
  }

  private empty(slot: number): void {
    this.kinds[slot] = INCREMENT;
    this.values[slot] = 0;
    this.times[slot] = EMPTY;
  }
}

/** One run's cell for a column, as a get finds it. */
export class FoundCell {
  kind = INCREMENT;
  value = 0.5;
  time = 0.5;
  /** Set for a compound cell only. */
  column: Column | undefined = undefined;
}

/** What a run knows of a column: these bits, or 0 for nothing. */
export const HAS_CELL = 1;
export const ROW_CLEARED = 2;

function conflicts(older: Column, newer: Column): boolean {
  if (older.isEmpty || (older.pending && newer.pending)) return false;
  const [left, right] = [older.versions[0]?.value, newer.versions[0]?.value];
  return typeof left === 'object' && typeof right === 'object' ? Buffer.compare(left, right) !== 0 : left !== right;
}
