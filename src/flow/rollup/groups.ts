// The groups of one projection, keyed by the ids of their parts.
import { gather } from '../../base/counting-sort.js';
import { identityOrder } from '../../base/sort-slices.js';
import { Sums } from '../shuffle/sums.js';
import { PairGrid } from './pair-grid.js';

/** The measures of many records or groups, laid out as in Groups. */
export type Amounts = Pick<Sums, 'small' | 'carried'>;

/** What sorting takes for each group, and for each of its parts and sums. */
const SORT_BYTES = 12;
const SORT_BYTES_A_COLUMN = 8;

export class Groups {
  /** Indexes of the key parts, each once. */
  readonly parts: readonly number[];
  readonly measureCount: number;
  /** The sums of group g start at g * measureCount. */
  readonly sums = new Sums();
  count = 0;
  /** Table N pairs the id of the parts up to N with that of part N + 1. A key of one part needs none: its id is the group's. */
  private readonly pairs: PairGrid[];
  /** What each table gave for the records at hand. */
  private readonly ids: Int32Array[] = [];

  constructor(parts: readonly number[], measureCount: number) {
    this.parts = parts;
    this.measureCount = measureCount;
    this.pairs = parts.slice(1).map(() => new PairGrid());
  }

  get sizeBytes(): number {
    const sortBytes = (SORT_BYTES + SORT_BYTES_A_COLUMN * (this.parts.length + this.measureCount)) * this.count;
    return this.pairs.reduce((sum, table) => sum + table.sizeBytes, this.sums.sizeBytes + sortBytes);
  }

  /** Adds records, or the groups of a wider projection. `columns` has their ids for each key part. */
  add(columns: readonly Int32Array[], valueCounts: readonly number[], { small: amounts, carried }: Amounts, count: number): void {
    const { measureCount, sums } = this;
    const ids = this.groupIds(columns, valueCounts, count);
    const { small } = sums;
    for (let index = 0, from = 0; index < count; index++) {
      for (let to = Math.imul(ids[index], measureCount), end = (to + measureCount) | 0; to < end; to++, from = (from + 1) | 0) {
        // Two empty sums give -0, which is empty.
        const sum = small[to] + amounts[from];
        if (Math.abs(sum) <= Number.MAX_SAFE_INTEGER) small[to] = sum;
        else sums.add(to, amounts[from]);
      }
    }
    for (const [from, sum] of carried) sums.add(ids[Math.floor(from / measureCount)] * measureCount + (from % measureCount), sum);
  }

  /** At the index of each of its parts, the id of every group's value. */
  keyColumns(): Int32Array[] {
    const columns: Int32Array[] = [];
    let ids: Int32Array = identityOrder(this.count);
    for (let index = this.pairs.length; index > 0; index--) {
      columns[this.parts[index]] = gather(this.pairs[index - 1].rights, ids);
      ids = gather(this.pairs[index - 1].lefts, ids, ids);
    }
    columns[this.parts[0]] = ids;
    return columns;
  }

  /** Each pass is one tight loop over all records, so that the processor overlaps their cache misses. */
  private groupIds(columns: readonly Int32Array[], valueCounts: readonly number[], count: number): Int32Array {
    let ids = columns[this.parts[0]];
    this.count = valueCounts[this.parts[0]];
    for (const [index, table] of this.pairs.entries()) {
      const part = this.parts[index + 1];
      table.expect(this.count, valueCounts[part], count);
      if (!(this.ids[index]?.length >= count)) this.ids[index] = new Int32Array(count);
      table.internAll(ids, columns[part], this.ids[index], count);
      ids = this.ids[index];
      this.count = table.count;
    }
    this.sums.reserve(this.count * this.measureCount);
    return ids;
  }
}
