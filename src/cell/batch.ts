import { resized, Slab } from '../base/bytes.js';
import { addIntegers, type Integer } from './amount.js';
import { type Column, COMPOUND } from './column.js';
import { NO_QUALIFIERS, type Qualifiers } from './qualifiers.js';
import type { StoredValue } from './value.js';

const MAX_POOLED_BATCHES = 32;
const MAX_POOLED_CELLS = 1 << 14;
const pool: CellBatch[] = [];

/**
 * Sorted cells as parallel arrays: what blocks decode to, what a merge gives, and what a writer takes.
 * A wide row goes on from one batch to the next under the same key.
 */
export class CellBatch {
  rowCount = 0;
  readonly keys = new Slab(256);
  /** Row r has the key from keyOffsets[r] to keyOffsets[r + 1], and likewise its cells by cellOffsets. */
  keyOffsets = new Int32Array(16);
  cellOffsets = new Int32Array(16);
  /** How many bytes a key shares with the one before it. Only a decoded block has this. */
  shared = new Int32Array(16);
  /** 1 where the row's family was deleted before these cells were written. */
  cleared = new Int32Array(16);
  /** Which of the merged families the row's cells are from. */
  families = new Int32Array(16);

  cellCount = 0;
  qualifiers: Qualifiers = NO_QUALIFIERS;
  ranks = new Int32Array(16);
  kinds = new Int32Array(16);
  /** For a compound cell, its index in `columns`. */
  values = new Float64Array(16);
  times = new Float64Array(16);
  columns: Column[] = [];
  /** Whether it is known to hold no delete of any kind and no compound cell. */
  isPlain = true;
  /** Whether it is known that all cells are Increments or all are Puts, and have one time, as in most loads. */
  isUniform = false;

  /** Short scans would spend most of their time allocating these arrays, so batches are used again. */
  static take(): CellBatch {
    return pool.pop() ?? new CellBatch();
  }

  release(): void {
    this.reset(NO_QUALIFIERS);
    if (pool.length < MAX_POOLED_BATCHES && this.ranks.length <= MAX_POOLED_CELLS) pool.push(this);
  }

  reset(qualifiers: Qualifiers): void {
    this.rowCount = this.cellCount = this.keys.length = 0;
    this.qualifiers = qualifiers;
    this.isPlain = true;
    this.isUniform = false;
    if (this.columns.length > 0) this.columns = [];
  }

  /** Makes room for this many rows and cells in all. */
  reserve(rows: number, cells: number): void {
    if (rows >= this.keyOffsets.length) {
      const length = Math.max(rows + 1, this.keyOffsets.length * 2);
      this.keyOffsets = resized(this.keyOffsets, length);
      this.cellOffsets = resized(this.cellOffsets, length);
      this.shared = resized(this.shared, length);
      this.cleared = resized(this.cleared, length);
      this.families = resized(this.families, length);
    }
    if (cells > this.ranks.length) {
      const length = Math.max(cells, this.ranks.length * 2);
      this.ranks = resized(this.ranks, length);
      this.kinds = resized(this.kinds, length);
      this.values = resized(this.values, length);
      this.times = resized(this.times, length);
    }
  }

  /** Needs room reserved, as do the next three. */
  addCell(rank: number, kind: number, value: number, time: number): void {
    const cell = this.cellCount++;
    this.ranks[cell] = rank;
    this.kinds[cell] = kind;
    this.values[cell] = value;
    this.times[cell] = time;
  }

  /** Adds the column as the simplest kind of cell that holds it. */
  addColumn(rank: number, column: Column): void {
    const { kind, newest } = column;
    const value = kind === COMPOUND ? this.columns.push(column) - 1 : ((newest?.value as number) ?? 0);
    this.addCell(rank, kind, value, newest?.time ?? 0);
    if (kind === COMPOUND || !newest) this.isPlain = false;
  }

  /** Adds a cell of a batch with the same qualifiers. */
  copyCell(source: CellBatch, cell: number): void {
    if (source.kinds[cell] === COMPOUND) this.addColumn(source.ranks[cell], source.columns[source.values[cell]]);
    else this.addCell(source.ranks[cell], source.kinds[cell], source.values[cell], source.times[cell]);
  }

  /** Makes a row of the cells added since the last one. A row with nothing to say is left out. */
  endRow(keys: DataView, start: number, end: number, family: number, cleared: number): void {
    const row = this.rowCount;
    if (cleared !== 0) this.isPlain = false;
    else if (this.cellCount === this.cellOffsets[row]) return;
    this.keys.append(keys, start, end);
    this.keyOffsets[row + 1] = this.keys.length;
    this.cellOffsets[row + 1] = this.cellCount;
    this.families[row] = family;
    this.cleared[row] = cleared;
    this.rowCount = row + 1;
  }

  /** `endRow` with the key and family of another batch's row. */
  endRowLike(source: CellBatch, row: number): void {
    this.endRow(source.keys.view, source.keyOffsets[row], source.keyOffsets[row + 1], source.families[row], 0);
  }

  keyOf(row: number): Buffer {
    return this.keys.copy(this.keyOffsets[row], this.keyOffsets[row + 1]);
  }

  /** The exact sum of some cells, none of them a delete. Undefined if none is an integer. */
  sumOf(first: number, end: number): Integer | undefined {
    const { values } = this;
    let sum = 0;
    let magnitude = 0;
    for (let cell = first; cell < end; cell++) {
      sum += values[cell];
      magnitude += Math.abs(values[cell]);
    }
    // No partial sum can be larger than the magnitudes together, so one check covers every step.
    return magnitude <= Number.MAX_SAFE_INTEGER && first < end && this.columns.length === 0 ? sum : this.sumOneByOne(first, end);
  }

  private sumOneByOne(first: number, end: number): Integer | undefined {
    let sum: Integer | undefined;
    for (let cell = first; cell < end; cell++) {
      const value = this.valueOf(cell);
      if (typeof value !== 'object') sum = addIntegers(sum ?? 0, value);
    }
    return sum;
  }

  /** The newest value of a cell that is no delete. */
  valueOf(cell: number): StoredValue {
    return this.kinds[cell] === COMPOUND ? this.columns[this.values[cell]].newest!.value : this.values[cell];
  }
}
