// Turns sorted groups into cells. Threads whose groups all fit in memory hand them over unwritten, and each then takes one
// range of the keys from all. Their files do not overlap, so no cell is encoded, merged and encoded again.
import { ByteTable } from '../../base/byte-table.js';
import { asBuffer, Slab, viewOf } from '../../base/bytes.js';
import { gather } from '../../base/counting-sort.js';
import { ExactSum } from '../../cell/amount.js';
import { CellBatch } from '../../cell/batch.js';
import { Column, COMMIT_TIME, INCREMENT } from '../../cell/column.js';
import { Qualifiers } from '../../cell/qualifiers.js';
import { QualifierUnion } from '../../merge/qualifier-union.js';
import type { SortedGroups, SortedRollup } from './sorted-groups.js';
import type { RollupSpec } from './spec.js';

/** The groups of all threads, and which of how many ranges of their keys to take. */
export interface Exchange {
  rollups: SortedRollup[];
  range: number;
  rangeCount: number;
}

/** One key part's values in all threads, and for each thread, the rank there of each of its own. */
export interface UnitedValues {
  all: Qualifiers;
  ranks: Int32Array[];
}

/** One thread's groups in the range, with keys as united ranks. */
interface Cursor extends SortedGroups {
  /** The next group, as an index into `ranks`. Its sums lie `skipped` groups further on. */
  next: number;
  skipped: number;
}

const BATCH_GROUPS = 1000;
const BATCH_KEY_BYTES = 1 << 20;

export function uniteValues(rollups: readonly SortedRollup[]): UnitedValues[] {
  return rollups[0].values.map((_, part) => {
    const members = rollups.map(({ values: { [part]: { bytes, offsets } } }) => {
      const slab = Object.assign(new Slab(0), { bytes: asBuffer(bytes), view: viewOf(bytes), length: offsets.at(-1) });
      return { qualifiers: new Qualifiers(slab, offsets, offsets.length - 1), unionRanks: offsets };
    });
    return { all: new QualifierUnion().update(members), ranks: members.map(({ unionRanks }) => unionRanks) };
  });
}

/** The first group whose first part has a united rank of at least `bound`. */
function seek(firsts: Int32Array, unitedRanks: Int32Array, bound: number): number {
  let low = 0;
  for (let high = firsts.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (unitedRanks[firsts[middle]] < bound) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Every thread works out the same bounds: the quantiles of the first key part, in the thread that has the most groups. */
function cursorsOf({ rollups, range, rangeCount }: Exchange, projection: number, values: readonly UnitedValues[]): Cursor[] {
  const firsts = rollups.map(({ projections }) => projections[projection].ranks[0]);
  const largest = firsts.indexOf(firsts.reduce((best, next) => (next.length > best.length ? next : best)));
  const boundOf = (cut: number): number => {
    const group = Math.floor((firsts[largest].length * cut) / rangeCount);
    return cut === 0 ? 0 : group < firsts[largest].length ? values[0].ranks[largest][firsts[largest][group]] : Infinity;
  };
  return rollups.map(({ projections: { [projection]: groups } }, thread) => {
    const [start, end] = [range, range + 1].map((cut) => seek(firsts[thread], values[0].ranks[thread], boundOf(cut)));
    return { ...groups, ranks: groups.ranks.map((own, index) => gather(values[index].ranks[thread], own.subarray(start, end))), next: 0, skipped: start };
  }).filter(({ ranks }) => ranks[0].length > 0);
}

export class GroupCells {
  /** How many sums it reads. */
  readonly sumCount: number;
  private cursors: Cursor[];
  /** Those that stand at the least key. */
  private readonly leasts: Cursor[];
  /** For each part of the row, its values and its index among the key's parts. */
  private readonly rowValues: Qualifiers[];
  private readonly rowIndexes: number[];
  private readonly qualifiers: Qualifiers;
  /** Among the key's parts, or -1 where the qualifiers are constant. */
  private readonly qualifierIndex: number;
  /** The measures in the order of their constant qualifiers. */
  private readonly measures: Int32Array;

  constructor(exchange: Exchange, projection: number, { row, parts }: { row: number[]; parts: number[] }, spec: RollupSpec, values: readonly UnitedValues[]) {
    const constants = new ByteTable();
    for (const { view, length } of spec.measures.map(({ qualifier = '' }) => Slab.of(Buffer.from(qualifier)))) constants.append(view, 0, length);
    this.cursors = cursorsOf(exchange, projection, parts.map((part) => values[part]));
    this.leasts = [...this.cursors];
    this.rowValues = row.map((part) => values[part].all);
    this.rowIndexes = row.map((part) => parts.indexOf(part));
    this.measures = constants.sortedIds();
    this.qualifiers = spec.qualifier === undefined ? Qualifiers.pick(constants.slab, constants.offsets, this.measures) : values[spec.qualifier].all;
    this.qualifierIndex = parts.indexOf(spec.qualifier ?? -1);
    this.sumCount = this.cursors.reduce((sum, { ranks }) => sum + ranks[0].length * spec.measures.length, 0);
  }

  /** Each batch is good until the next is asked for. */
  *batches(): Generator<CellBatch> {
    const batch = CellBatch.take();
    while (this.cursors.length > 0) {
      batch.reset(this.qualifiers);
      batch.reserve(BATCH_GROUPS, BATCH_GROUPS * this.measures.length);
      // No cursor can run out within this many groups, so the loop need not look.
      this.fill(batch, Math.min(BATCH_GROUPS, ...this.cursors.map(({ ranks, next }) => ranks[0].length - next)));
      this.cursors = this.cursors.filter(({ ranks, next }) => next < ranks[0].length);
      if (batch.rowCount > 0) yield batch;
    }
    batch.release();
  }

  private fill(batch: CellBatch, groupCount: number): void {
    const { leasts } = this;
    let rowRanks = this.cursors[0].ranks;
    let rowGroup = -1;
    for (let group = 0; group < groupCount && batch.keys.length < BATCH_KEY_BYTES; group++) {
      const count = this.findLeasts();
      const { ranks, next } = leasts[0];
      if (rowGroup >= 0 && (this.qualifierIndex < 0 || !this.isSameRow(rowRanks, rowGroup, ranks, next))) this.endRow(batch, rowRanks, rowGroup);
      rowRanks = ranks;
      rowGroup = next;
      this.addCells(batch, count);
      for (let index = 0; index < count; index++) leasts[index].next++;
    }
    this.endRow(batch, rowRanks, rowGroup);
  }

  /** Fills the start of `leasts`, and returns with how many. */
  private findLeasts(): number {
    const { cursors, leasts } = this;
    let count = 1;
    leasts[0] = cursors[0];
    for (let index = 1; index < cursors.length; index++) {
      const { ranks, next } = cursors[index];
      const least = leasts[0];
      let order = 0;
      for (let part = 0; order === 0 && part < ranks.length; part++) order = ranks[part][next] - least.ranks[part][least.next];
      if (order < 0) count = 0;
      if (order <= 0) leasts[count++] = cursors[index];
    }
    return count;
  }

  private isSameRow(ranks: Int32Array[], group: number, otherRanks: Int32Array[], otherGroup: number): boolean {
    for (const index of this.rowIndexes) if (ranks[index][group] !== otherRanks[index][otherGroup]) return false;
    return true;
  }

  private endRow(batch: CellBatch, ranks: Int32Array[], group: number): void {
    const { rowValues, rowIndexes } = this;
    if (batch.cellCount === batch.cellOffsets[batch.rowCount]) return;
    // The batch appends the last part itself, so the key is put together in place.
    for (let part = 0; ; part++) {
      const { slab, offsets } = rowValues[part];
      const rank = ranks[rowIndexes[part]][group];
      if (part === rowValues.length - 1) return batch.endRow(slab.view, offsets[rank], offsets[rank + 1], 0, 0);
      batch.keys.append(slab.view, offsets[rank], offsets[rank + 1]);
      batch.keys.appendByte(0);
    }
  }

  private addCells(batch: CellBatch, count: number): void {
    const { measures, leasts, qualifierIndex } = this;
    for (let rank = 0; rank < measures.length; rank++) {
      const qualifier = qualifierIndex < 0 ? rank : leasts[0].ranks[qualifierIndex][leasts[0].next];
      // Empty sums are -0, and so is their sum.
      let sum = -0;
      let isExact = true;
      for (let index = 0; index < count; index++) {
        const { small, carried, next, skipped } = leasts[index];
        const at = (next + skipped) * measures.length + measures[rank];
        sum += small[at];
        if (Math.abs(sum) > Number.MAX_SAFE_INTEGER || (carried.size > 0 && carried.has(at))) isExact = false;
      }
      if (!isExact) this.addLargeCell(batch, count, qualifier, measures[rank]);
      else if (sum !== 0 || !Object.is(sum, -0)) batch.addCell(qualifier, INCREMENT, sum, COMMIT_TIME);
    }
  }

  private addLargeCell(batch: CellBatch, count: number, qualifier: number, measure: number): void {
    const sum = new ExactSum();
    for (const { small, carried, next, skipped } of this.leasts.slice(0, count)) {
      const at = (next + skipped) * this.measures.length + measure;
      sum.add(small[at]);
      sum.add(carried.get(at) ?? 0);
    }
    batch.addColumn(qualifier, Column.of(INCREMENT, sum.value, COMMIT_TIME));
  }
}
