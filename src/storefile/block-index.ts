// Where each block of a file is, and the least position that it may hold: its bound.
//
// A block that starts a row is bounded by the shortest key above the row before it, with the empty qualifier.
// A block in which a wide row goes on is bounded by that row and its own first qualifier, which is never empty.
import { compareBytes, NO_BYTES, sharedLength, Slab } from '../base/bytes.js';
import { bytesOfNumbers, float64sFrom, int32sFrom } from './numbers.js';

export interface PackedIndex {
  bounds: Uint8Array;
  boundOffsets: Uint8Array;
  offsets: Uint8Array;
  lengths: Uint8Array;
  dictionaries: Uint8Array;
}

export const EMPTY_KEY: Slab = Slab.of(NO_BYTES);

export class BlockIndexBuilder {
  private readonly bounds = new Slab();
  private readonly boundOffsets = [0];
  private readonly offsets: number[] = [];
  private readonly lengths: number[] = [];
  private readonly dictionaries: number[] = [];

  /** Gives the next block a bound between the last row so far and its own first. */
  startAtRow(previous: Slab, view: DataView, start: number, end: number): void {
    const shared = sharedLength(previous.view, 0, view, start, Math.min(previous.length, end - start));
    this.bounds.append(view, start, this.offsets.length === 0 ? start : start + shared + 1);
    this.boundOffsets.push(this.bounds.length, this.bounds.length);
  }

  startWithinRow(row: Slab, qualifier: Uint8Array): void {
    this.bounds.append(row.view, 0, row.length);
    this.boundOffsets.push(this.bounds.length, this.bounds.length + qualifier.length);
    this.bounds.appendBytes(qualifier);
  }

  endBlock(offset: number, length: number, dictionary: number): void {
    this.offsets.push(offset);
    this.lengths.push(length);
    this.dictionaries.push(dictionary);
  }

  finish(): PackedIndex {
    return {
      bounds: this.bounds.contents,
      boundOffsets: bytesOfNumbers(Int32Array.from(this.boundOffsets)),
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
  private readonly bounds: Slab;
  /** Block b's row lies from boundOffsets[2b] to boundOffsets[2b + 1], and its qualifier from there to the next. */
  private readonly boundOffsets: Int32Array;

  constructor(packed: PackedIndex) {
    this.bounds = Slab.of(packed.bounds);
    this.boundOffsets = int32sFrom(packed.boundOffsets);
    this.offsets = float64sFrom(packed.offsets);
    this.lengths = int32sFrom(packed.lengths);
    this.dictionaries = int32sFrom(packed.dictionaries);
    this.blockCount = this.lengths.length;
  }

  /** The block in which this position is or would be: the last one whose bound is not above it. */
  find(row: Slab, qualifier: Slab): number {
    let low = 0;
    for (let high = this.blockCount - 1; low < high; ) {
      const middle = (low + high + 1) >> 1;
      if (this.compare(middle, row, qualifier) <= 0) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  /** Orders a block's bound and a position. */
  compare(block: number, row: Slab, qualifier: Slab): number {
    const { boundOffsets, bounds } = this;
    return compareBytes(bounds.view, boundOffsets[2 * block], boundOffsets[2 * block + 1], row.view, 0, row.length) || this.compareQualifier(block, qualifier);
  }

  compareQualifier(block: number, qualifier: Slab): number {
    return compareBytes(this.bounds.view, this.boundOffsets[2 * block + 1], this.boundOffsets[2 * block + 2], qualifier.view, 0, qualifier.length);
  }

  /** Whether the block goes on with the last row of the one before it. */
  continuesRow(block: number): boolean {
    return block < this.blockCount && this.boundOffsets[2 * block + 2] > this.boundOffsets[2 * block + 1];
  }

  /** Whether the block holds nothing but a middle part of one row. */
  isWithinRow(block: number): boolean {
    const { boundOffsets: at, bounds: { view } } = this;
    return this.continuesRow(block) && this.continuesRow(block + 1) && compareBytes(view, at[2 * block], at[2 * block + 1], view, at[2 * block + 2], at[2 * block + 3]) === 0;
  }

  rowOf(block: number): Buffer {
    return this.bounds.copy(this.boundOffsets[2 * block], this.boundOffsets[2 * block + 1]);
  }

  qualifierOf(block: number): Buffer {
    return this.bounds.copy(this.boundOffsets[2 * block + 1], this.boundOffsets[2 * block + 2]);
  }
}
