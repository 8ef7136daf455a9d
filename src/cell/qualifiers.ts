import { compareBytes, Slab } from '../base/bytes.js';

/** Distinct qualifiers in order. Cells name theirs by rank, so that ordering cells is ordering small integers. Never changed once built. */
export class Qualifiers {
  readonly count: number;
  readonly slab: Slab;
  /** The qualifier of rank r lies from offsets[r] to offsets[r + 1]. */
  readonly offsets: Int32Array;

  constructor(slab: Slab, offsets: Int32Array, count: number) {
    this.slab = slab;
    this.offsets = offsets;
    this.count = count;
  }

  /** Picks slices out of a slab, where slice i lies from offsets[i] to offsets[i + 1]. `order` must list them in order. */
  static pick(source: Slab, sourceOffsets: Int32Array, order: Int32Array): Qualifiers {
    const slab = new Slab(order.reduce((sum, id) => sum + sourceOffsets[id + 1] - sourceOffsets[id], 0));
    const offsets = new Int32Array(order.length + 1);
    for (let rank = 0; rank < order.length; rank++) {
      slab.append(source.view, sourceOffsets[order[rank]], sourceOffsets[order[rank] + 1]);
      offsets[rank + 1] = slab.length;
    }
    return new Qualifiers(slab, offsets, order.length);
  }

  /** The ranks from `first` up to `end`, without a copy. */
  slice(first: number, end: number): Qualifiers {
    return new Qualifiers(this.slab, this.offsets.subarray(first, end + 1), end - first);
  }

  get sizeBytes(): number {
    return this.offsets[this.count] - this.offsets[0];
  }

  bytesOf(rank: number): Buffer {
    return this.slab.copy(this.offsets[rank], this.offsets[rank + 1]);
  }

  compare(rank: number, key: Slab): number {
    return compareBytes(this.slab.view, this.offsets[rank], this.offsets[rank + 1], key.view, 0, key.length);
  }

  /** The rank of the first qualifier that is not less than the key. */
  seek(key: Slab): number {
    let low = 0;
    for (let high = this.count; low < high; ) {
      const middle = (low + high) >>> 1;
      if (this.compare(middle, key) < 0) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

export const NO_QUALIFIERS = new Qualifiers(new Slab(0), new Int32Array(1), 0);

/** The order of ids turned round: result[order[rank]] is rank. */
export function ranksOf(order: Int32Array): Int32Array {
  const ranks = new Int32Array(order.length);
  for (let rank = 0; rank < order.length; rank++) ranks[order[rank]] = rank;
  return ranks;
}
