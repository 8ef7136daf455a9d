// Turns a projection's groups into cells, in the store's order. Each part's values were sorted once, so sorting the
// groups is only a counting sort of their ranks.
import { ByteTable } from '../../base/byte-table.js';
import { emptySlots, Slab } from '../../base/bytes.js';
import { identityOrder } from '../../base/sort-slices.js';
import { CellBatch } from '../../cell/batch.js';
import { Column, COMMIT_TIME, INCREMENT } from '../../cell/column.js';
import { Qualifiers, ranksOf } from '../../cell/qualifiers.js';
import type { Sums } from '../shuffle/sums.js';
import { gather, type Groups } from './groups.js';
import type { RollupSpec } from './spec.js';

export interface RankedValues {
  /** A copy in bytewise order, so that sorted groups read it from front to back. */
  sorted: Qualifiers;
  /** By id, the value's place in that order. */
  ranks: Int32Array;
}

export function rankValues(values: ByteTable): RankedValues {
  const order = values.sortedIds();
  return { sorted: Qualifiers.pick(values.slab, values.offsets, order), ranks: ranksOf(order) };
}

const GROUPS_A_BATCH = 1000;
const MAX_KEY_BYTES = 1 << 20;

/** A stable sort of `order` by `keys`, which has the key of each of its elements in turn. */
function sortByKey(order: Int32Array, keys: Int32Array, keyCount: number): Int32Array {
  const starts = emptySlots(keyCount + 1);
  for (let index = 0; index < keys.length; index++) starts[keys[index] + 1]++;
  for (let key = 1; key < keyCount; key++) starts[key] += starts[key - 1];
  const sorted = new Int32Array(order.length);
  for (let index = 0; index < order.length; index++) sorted[starts[keys[index]]++] = order[index];
  return sorted;
}

/** Scattered reads are made in loops of their own, with no branch, where the processor overlaps their cache misses. */
export class GroupCells {
  private readonly sums: Sums;
  private readonly order: Int32Array;
  /** For each part of the row, its values and the rank of each group's value, by the group's place in `order`. */
  private readonly rowValues: Qualifiers[];
  private readonly rowRanks: Int32Array[];
  private readonly qualifiers: Qualifiers;
  private readonly qualifierRanks: Int32Array | undefined;
  /** The measures in the order of their constant qualifiers. */
  private readonly measures: Int32Array;
  private readonly batchSums: Float64Array;

  constructor(groups: Groups, row: readonly number[], { qualifier, measures }: RollupSpec, parts: readonly RankedValues[]) {
    const ranks = groups.keyColumns().map((ids, part) => gather(parts[part].ranks, ids));
    // No part of a tuple holds the NUL that joins them, so the order of the parts is the order of the bytes.
    const sortBy = (order: Int32Array, part: number): Int32Array => sortByKey(order, gather(ranks[part], order), parts[part].sorted.count);
    const constants = new ByteTable();
    for (const { view, length } of measures.map((measure) => Slab.of(Buffer.from(measure.qualifier ?? '')))) constants.append(view, 0, length);
    this.sums = groups.sums;
    this.order = groups.parts.reduceRight(sortBy, identityOrder(groups.count));
    this.rowValues = row.map((part) => parts[part].sorted);
    this.rowRanks = row.map((part) => gather(ranks[part], this.order));
    this.qualifiers = (qualifier === undefined ? rankValues(constants) : parts[qualifier]).sorted;
    this.qualifierRanks = qualifier === undefined ? undefined : gather(ranks[qualifier], this.order);
    this.measures = constants.sortedIds();
    this.batchSums = new Float64Array(Math.min(groups.count, GROUPS_A_BATCH) * measures.length);
  }

  /** Each batch is good until the next is asked for. */
  *batches(): Generator<CellBatch> {
    const batch = CellBatch.take();
    for (let place = 0; place < this.order.length; ) {
      place = this.fill(batch, place);
      if (batch.rowCount > 0) yield batch;
    }
    batch.release();
  }

  /** Returns the place of the first group that it left out. */
  private fill(batch: CellBatch, first: number): number {
    const end = Math.min(this.order.length, first + GROUPS_A_BATCH);
    this.gatherSums(first, end);
    batch.reset(this.qualifiers);
    batch.reserve(end - first, (end - first) * this.measures.length);
    let place = first;
    for (; place < end && batch.keys.length < MAX_KEY_BYTES; place++) {
      this.addCells(batch, place, place - first);
      if (place + 1 === end || !this.qualifierRanks || !this.sharesRowWithNext(place)) this.endRow(batch, place);
    }
    return place;
  }

  private sharesRowWithNext(place: number): boolean {
    for (const ranks of this.rowRanks) if (ranks[place] !== ranks[place + 1]) return false;
    return true;
  }

  private endRow(batch: CellBatch, place: number): void {
    const { rowValues, rowRanks } = this;
    const last = rowValues.length - 1;
    if (batch.cellCount === batch.cellOffsets[batch.rowCount]) return;
    // The batch appends the last part itself, so the key is put together in place.
    for (let part = 0; ; part++) {
      const { slab, offsets } = rowValues[part];
      const rank = rowRanks[part][place];
      if (part === last) return batch.endRow(slab.view, offsets[rank], offsets[rank + 1], 0, 0);
      batch.keys.append(slab.view, offsets[rank], offsets[rank + 1]);
      batch.keys.appendByte(0);
    }
  }

  private gatherSums(first: number, end: number): void {
    const { order, measures, batchSums, sums: { small } } = this;
    const width = measures.length;
    for (let rank = 0; rank < width; rank++) {
      for (let place = first; place < end; place++) batchSums[(place - first) * width + rank] = small[order[place] * width + measures[rank]];
    }
  }

  private addCells(batch: CellBatch, place: number, index: number): void {
    const { measures, qualifierRanks, sums } = this;
    for (let rank = 0; rank < measures.length; rank++) {
      const qualifier = qualifierRanks ? qualifierRanks[place] : rank;
      const small = this.batchSums[index * measures.length + rank];
      if (small !== 0 && sums.carried.size === 0) {
        batch.addCell(qualifier, INCREMENT, small, COMMIT_TIME);
        continue;
      }
      const sum = sums.get(this.order[place] * measures.length + measures[rank]);
      if (typeof sum === 'number') batch.addCell(qualifier, INCREMENT, sum, COMMIT_TIME);
      else if (sum !== null) batch.addColumn(qualifier, Column.of(INCREMENT, sum, COMMIT_TIME));
    }
  }
}
