import { resized, sharedLength, Slab } from '../base/bytes.js';
import { hashBytes, secondHalf } from '../base/hash.js';
import type { CellBatch } from '../cell/batch.js';
import { COMPOUND, INCREMENT, PUT } from '../cell/column.js';
import { buildBloom } from './bloom.js';
import type { Footer } from './footer.js';
import { TallyBuilder } from './tally.js';

export type Summary = Pick<Footer, 'firstRow' | 'lastRow' | 'rows' | 'cells' | 'increments' | 'isPlain' | 'tally'>;

/** V8 frees large arrays late, so a job that writes many files would pile these up. */
let spareHashes: WeakRef<Int32Array> | undefined;

function takeSpareHashes(): Int32Array {
  const hashes = spareHashes?.deref() ?? new Int32Array(64);
  spareHashes = undefined;
  return hashes;
}

/** Works out what a footer says of a file's cells: for the writer to record, and for a check to compare. */
export class SummaryBuilder {
  rows = 0;
  readonly lastRow = new Slab();
  private firstRow: Buffer | undefined = undefined;
  private cells = 0;
  private increments = 0;
  private isPlain = true;
  private rowHashes = takeSpareHashes();
  private readonly tally: TallyBuilder | undefined;

  constructor(withTally: boolean) {
    this.tally = withTally ? new TallyBuilder() : undefined;
  }

  /** Whether the batch goes on with the last row of the one before it. */
  isContinuedBy({ keys, keyOffsets }: CellBatch): boolean {
    const { view, length } = this.lastRow;
    return this.rows > 0 && keyOffsets[1] === length && sharedLength(view, 0, keys.view, 0, length) === length;
  }

  /** The batch has at least one row. */
  add(batch: CellBatch): void {
    const { keys, keyOffsets, rowCount, cellCount, kinds } = batch;
    const firstHash = 2 * (this.isContinuedBy(batch) ? this.rows - 1 : this.rows);
    if (firstHash + 2 * rowCount > this.rowHashes.length) this.rowHashes = resized(this.rowHashes, 2 * (firstHash + 2 * rowCount));
    hashRows(keys.view, keyOffsets, rowCount, this.rowHashes, firstHash);
    this.tally?.add(batch, this.rowHashes, firstHash);
    this.increments += (batch.isUniform ? countIncrements(kinds, 1) * cellCount : countIncrements(kinds, cellCount)) + (batch.columns.length > 0 ? countCompoundIncrements(batch) : 0);
    this.isPlain &&= batch.isPlain || (kinds.subarray(0, cellCount).every((kind) => kind <= PUT) && !batch.cleared.subarray(0, rowCount).includes(1));
    this.cells += cellCount;
    this.rows = firstHash / 2 + rowCount;
    this.firstRow ??= batch.keyOf(0);
    this.lastRow.length = 0;
    this.lastRow.append(keys.view, keyOffsets[rowCount - 1], keyOffsets[rowCount]);
  }

  /** Nothing may be added afterwards. */
  bloom(): Int32Array {
    spareHashes = new WeakRef(this.rowHashes);
    return buildBloom(this.rowHashes, this.rows);
  }

  finish(): Summary {
    const { rows, cells, increments, isPlain } = this;
    return { firstRow: this.firstRow!, lastRow: this.lastRow.copy(), rows, cells, increments, isPlain, tally: this.tally?.finish() };
  }
}

function hashRows(keys: DataView, keyOffsets: Int32Array, rowCount: number, hashes: Int32Array, firstHash: number): void {
  for (let row = 0; row < rowCount; row++) {
    hashes[firstHash + 2 * row] = hashBytes(keys, keyOffsets[row], keyOffsets[row + 1], 0);
    hashes[firstHash + 2 * row + 1] = secondHalf[0];
  }
}

function countIncrements(kinds: Int32Array, cellCount: number): number {
  let count = 0;
  for (let cell = 0; cell < cellCount; cell++) count += (kinds[cell] - INCREMENT - 1) >>> 31;
  return count;
}

function countCompoundIncrements({ kinds, values, columns, cellCount }: CellBatch): number {
  let count = 0;
  for (let cell = 0; cell < cellCount; cell++) if (kinds[cell] === COMPOUND && columns[values[cell]].pending) count++;
  return count;
}
