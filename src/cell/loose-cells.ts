import { keepShape } from '../base/shapes.js';
import type { Integer } from './amount.js';

/** What does not fit in `values`: an integer past 2^53, or for a Put any other value, already packed with msgpack. */
export type RareValue = Exclude<Integer, number> | Uint8Array;

/**
 * A few thousand cells of one family in any order, as slices of memory that their producer owns. It is how input
 * reaches the sorter without an object for each cell. Both views have slack (see base/bytes.ts), and keys are within
 * their limits. Neighbouring cells of one row should give the same slice, and so should those with a constant
 * qualifier: the sorter then skips the look-up.
 */
export class LooseCells {
  readonly capacity: number;
  count = 0;
  /** Whether the cells are Puts. Otherwise they are Increments. */
  puts = false;
  rowView: DataView = new DataView(new ArrayBuffer(0));
  qualifierView: DataView = this.rowView;
  readonly rowStarts: Int32Array;
  readonly rowEnds: Int32Array;
  readonly qualifierStarts: Int32Array;
  readonly qualifierEnds: Int32Array;
  /** Safe integers, in units. NaN means that the value is in `rareValues`. */
  readonly values: Float64Array;
  readonly rareValues = new Map<number, RareValue>();

  constructor(capacity = 4096) {
    this.capacity = capacity;
    this.rowStarts = new Int32Array(capacity);
    this.rowEnds = new Int32Array(capacity);
    this.qualifierStarts = new Int32Array(capacity);
    this.qualifierEnds = new Int32Array(capacity);
    this.values = new Float64Array(capacity);
    keepShape(this);
  }

  setValue(index: number, value: number | RareValue): void {
    this.values[index] = typeof value === 'number' ? value : NaN;
    if (typeof value !== 'number') this.rareValues.set(index, value);
  }

  clear(): void {
    this.count = 0;
    if (this.rareValues.size > 0) this.rareValues.clear();
  }
}

/** Takes cells in. It is done with them when it returns, or when the promise that it returns resolves. */
export interface CellSink {
  add(cells: LooseCells): Promise<void> | undefined;
}
