// The groups of one projection, keyed by the ids of their parts.
import { identityOrder } from '../../base/sort-slices.js';
import type { Integer } from '../../cell/amount.js';
import { Sums } from '../shuffle/sums.js';
import { PairGrid } from './pair-grid.js';

/** One measure of many records. NaN means a value in `rare`, or none. */
export interface Amounts {
  units: Float64Array;
  rare: { get(record: number): unknown };
}

export type GroupSums = Pick<Sums, 'small' | 'carried'>;

/** A sort needs two ids and a key for each group. */
const SORT_BYTES = 12;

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
    return this.pairs.reduce((sum, table) => sum + table.sizeBytes, this.sums.sizeBytes + (SORT_BYTES + 4 * this.parts.length) * this.count);
  }

  /** `columns` has the records' ids for each key part. */
  addRecords(columns: readonly Int32Array[], valueCounts: readonly number[], measures: readonly Amounts[], count: number): void {
    const ids = this.groupIds(columns, valueCounts, count);
    for (let measure = 0; measure < measures.length; measure++) this.addAmounts(ids, count, measure, measures[measure]);
  }

  /** Adds the `chosen` groups of another table, whose keys are in `columns`. */
  addSums(columns: readonly Int32Array[], valueCounts: readonly number[], { small, carried }: GroupSums, chosen: Int32Array): void {
    const { measureCount } = this;
    const ids = this.groupIds(columns, valueCounts, chosen.length);
    const target = this.sums.small;
    for (let index = 0; index < chosen.length; index++) {
      for (let measure = 0; measure < measureCount; measure++) {
        const from = chosen[index] * measureCount + measure;
        const to = ids[index] * measureCount + measure;
        // A sum of two that are empty stays -0, and so empty.
        const sum = target[to] + small[from];
        if (Math.abs(sum) <= Number.MAX_SAFE_INTEGER) target[to] = sum;
        else this.sums.add(to, small[from]);
        if (carried.size > 0 && carried.has(from)) this.sums.add(to, carried.get(from)!);
      }
    }
  }

  /** At the index of each of its parts, the id of every group's value. */
  keyColumns(): Int32Array[] {
    const columns: Int32Array[] = [];
    let ids: Int32Array = identityOrder(this.count);
    for (let index = this.pairs.length; index > 0; index--) {
      columns[this.parts[index]] = gather(this.pairs[index - 1].rights, ids);
      ids = gather(this.pairs[index - 1].lefts, ids);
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

  private addAmounts(ids: Int32Array, count: number, measure: number, { units, rare }: Amounts): void {
    const { sums, measureCount } = this;
    const { small } = sums;
    for (let record = 0; record < count; record++) {
      const index = ids[record] * measureCount + measure;
      const sum = small[index] + units[record];
      // NaN fails this test too.
      if (Math.abs(sum) <= Number.MAX_SAFE_INTEGER) {
        small[index] = sum + 0;
        continue;
      }
      const value = Number.isNaN(units[record]) ? rare.get(record) : units[record];
      if (value !== undefined) sums.add(index, value as Integer);
    }
  }
}

export function gather(values: Int32Array, indexes: Int32Array): Int32Array {
  const gathered = new Int32Array(indexes.length);
  for (let index = 0; index < indexes.length; index++) gathered[index] = values[indexes[index]];
  return gathered;
}
