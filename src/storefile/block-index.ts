// Where each block of a file is, and the least position that it may hold: its bound.
//
// A block that starts a row is bounded by the shortest key above the row before it, with the empty qualifier.
// A block in which a wide row goes on is bounded by that row and its own first qualifier, which is never empty.
import { compareBytes, NO_BYTES, sharedLength, Slab } from '../base/bytes.js';
import { keepShape } from '../base/shapes.js';
import { SortedKeys } from '../base/sorted-keys.js';
import { bytesOfNumbers, float64sFrom, int32sFrom } from './numbers.js';

export interface PackedIndex {
  rows: Uint8Array;
  rowOffsets: Uint8Array;
  qualifiers: Uint8Array;
  qualifierOffsets: Uint8Array;
  offsets: Uint8Array;
  lengths: Uint8Array;
  dictionaries: Uint8Array;
}

export const EMPTY_KEY: Slab = Slab.of(NO_BYTES);

export class BlockIndexBuilder {
  private readonly rows = new Slab();
  private readonly rowOffsets = [0];
  private readonly qualifiers = new Slab();
  private readonly qualifierOffsets = [0];
  private readonly offsets: number[] = [];
  private readonly lengths: number[] = [];
  private readonly dictionaries: number[] = [];

  /** Gives the next block a bound between the last row so far and its own first. */
  startAtRow(previous: Slab, view: DataView, start: number, end: number): void {
    const shared = sharedLength(previous.view, 0, view, start, Math.min(previous.length, end - start));
    this.rows.append(view, start, this.offsets.length === 0 ? start : start + shared + 1);
  }

  startWithinRow(row: Slab, qualifier: Uint8Array): void {
    this.rows.append(row.view, 0, row.length);
    this.qualifiers.appendBytes(qualifier);
  }

  endBlock(offset: number, length: number, dictionary: number): void {
    this.rowOffsets.push(this.rows.length);
    this.qualifierOffsets.push(this.qualifiers.length);
    this.offsets.push(offset);
    this.lengths.push(length);
    this.dictionaries.push(dictionary);
  }

  finish(): PackedIndex {
    return {
      rows: this.rows.contents,
      rowOffsets: bytesOfNumbers(Int32Array.from(this.rowOffsets)),
      qualifiers: this.qualifiers.contents,
      qualifierOffsets: bytesOfNumbers(Int32Array.from(this.qualifierOffsets)),
      offsets: bytesOfNumbers(Float64Array.from(this.offsets)),
      lengths: bytesOfNumbers(Int32Array.from(this.lengths)),
      dictionaries: bytesOfNumbers(Int32Array.from(this.dictionaries)),
    };
  }
}

export class BlockIndex {
  readonly blockCount: number;
  readonly offsets: Float64Array;
  /** With the checksum. */
  readonly lengths: Int32Array;
  readonly dictionaries: Int32Array;
  private readonly rows: SortedKeys;
  private readonly qualifiers: Slab;
  private readonly qualifierOffsets: Int32Array;

  constructor(packed: PackedIndex) {
    this.rows = new SortedKeys(Slab.of(packed.rows), int32sFrom(packed.rowOffsets));
    this.qualifiers = Slab.of(packed.qualifiers);
    this.qualifierOffsets = int32sFrom(packed.qualifierOffsets);
    this.offsets = float64sFrom(packed.offsets);
    this.lengths = int32sFrom(packed.lengths);
    this.dictionaries = int32sFrom(packed.dictionaries);
    this.blockCount = this.lengths.length;
    keepShape(this);
  }

  /** The block in which this position is or would be: the last one whose bound is not above it. */
  find(row: Slab, qualifier: Slab): number {
    const last = this.rows.find(row.view, 0, row.length);
    return this.qualifiers.length > 0 && this.continuesRow(last) ? this.findWithinRow(row, qualifier, last) : last;
  }

  private findWithinRow(row: Slab, qualifier: Slab, high: number): number {
    let low = 0;
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (this.compare(middle, row, qualifier) <= 0) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  /** Orders a block's bound and a position. */
  compare(block: number, row: Slab, qualifier: Slab): number {
    return this.rows.compare(block, row.view, 0, row.length) || this.compareQualifier(block, qualifier);
  }

  compareQualifier(block: number, qualifier: Slab): number {
    return compareBytes(this.qualifiers.view, this.qualifierOffsets[block], this.qualifierOffsets[block + 1], qualifier.view, 0, qualifier.length);
  }

  /** Whether the block goes on with the last row of the one before it. */
  continuesRow(block: number): boolean {
    return block < this.blockCount && this.qualifierOffsets[block + 1] > this.qualifierOffsets[block];
  }

  /** Whether the block holds nothing but a middle part of one row. */
  isWithinRow(block: number): boolean {
    const { rows } = this;
    return this.continuesRow(block) && this.continuesRow(block + 1) && rows.compare(block, rows.slab.view, rows.offsets[block + 1], rows.offsets[block + 2]) === 0;
  }

  rowOf(block: number): Buffer {
    return this.rows.bytesOf(block);
  }

  qualifierOf(block: number): Buffer {
    return this.qualifiers.copy(this.qualifierOffsets[block], this.qualifierOffsets[block + 1]);
  }
}
