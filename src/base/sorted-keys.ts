import { compareBytes, headOf, sharedLength, type Slab } from './bytes.js';

const UNSET = -1;

/**
 * A binary search over byte strings in order, which mostly compares integers. When the search reaches a key, the
 * target is known to lie between two others, and so shares their common prefix. Each key therefore keeps the length
 * of that prefix and its own next four bytes.
 */
export class SortedKeys {
  readonly count: number;
  readonly slab: Slab;
  /** Key i lies from offsets[i] to offsets[i + 1]. */
  readonly offsets: Int32Array;
  /** Two elements for each key, worked out when a search first reaches it. */
  private readonly shortcuts: Int32Array;

  constructor(slab: Slab, offsets: Int32Array) {
    this.slab = slab;
    this.offsets = offsets;
    this.count = offsets.length - 1;
    this.shortcuts = new Int32Array(2 * this.count).fill(UNSET);
  }

  /** The last key that is not above the target. The first key must be the empty one. */
  find(view: DataView, start: number, end: number): number {
    const { shortcuts } = this;
    let low = 0;
    for (let high = this.count; high - low > 1; ) {
      const middle = (low + high) >> 1;
      if (shortcuts[2 * middle] === UNSET) this.prepare(low, middle, high);
      const difference = headOf(view, start + shortcuts[2 * middle], end) - shortcuts[2 * middle + 1];
      // All ones if the target is below the key. The next step is a coin toss, so it is taken by masks and not by a branch.
      const isBelow = (difference === 0 ? 0 - this.compare(middle, view, start, end) : difference) >> 31;
      high ^= (high ^ middle) & isBelow;
      low ^= (low ^ middle) & ~isBelow;
    }
    return low;
  }

  compare(key: number, view: DataView, start: number, end: number): number {
    return compareBytes(this.slab.view, this.offsets[key], this.offsets[key + 1], view, start, end);
  }

  private prepare(low: number, middle: number, high: number): void {
    const { offsets, slab: { view } } = this;
    const most = high === this.count ? 0 : Math.min(offsets[low + 1] - offsets[low], offsets[high + 1] - offsets[high]);
    const known = sharedLength(view, offsets[low], view, offsets[high], most);
    this.shortcuts[2 * middle] = known;
    this.shortcuts[2 * middle + 1] = headOf(view, offsets[middle] + known, offsets[middle + 1]);
  }

  bytesOf(key: number): Buffer {
    return this.slab.copy(this.offsets[key], this.offsets[key + 1]);
  }
}
