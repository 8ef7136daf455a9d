// Turns a projection's groups into cells, in the store's order. Each part's values were sorted once, so sorting the
// groups is only a counting sort of their ranks, and the sorter that takes the cells has nothing left to do.
import { ByteTable } from '../../base/byte-table.js';
import { emptySlots, Slab } from '../../base/bytes.js';
import { identityOrder } from '../../base/sort-slices.js';
import { LooseCells } from '../../cell/loose-cells.js';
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

const GROUPS_A_BATCH = 2000;
const MAX_ROW_SLAB_BYTES = 1 << 20;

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
  private readonly rows = new Slab();
  private readonly cells: LooseCells;
  private done = 0;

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
    this.cells = new LooseCells(Math.min(groups.count, GROUPS_A_BATCH) * measures.length);
    this.batchSums = new Float64Array(this.cells.capacity);
  }

  /** The next cells, which are good until the next call, or undefined at the end. */
  next(): LooseCells | undefined {
    const { order, rows, cells, rowValues, rowRanks, done: first } = this;
    if (first === order.length) return undefined;
    const end = Math.min(order.length, first + GROUPS_A_BATCH);
    this.gatherSums(first, end);
    cells.clear();
    rows.length = 0;
    let place = first;
    for (; place < end && rows.length < MAX_ROW_SLAB_BYTES; place++) {
      const start = rows.length;
      for (let part = 0; part < rowValues.length; part++) {
        const { slab, offsets } = rowValues[part];
        const rank = rowRanks[part][place];
        if (part > 0) rows.appendByte(0);
        rows.append(slab.view, offsets[rank], offsets[rank + 1]);
      }
      this.addCells(place, place - first, start);
    }
    this.done = place;
    cells.rowView = rows.view;
    cells.qualifierView = this.qualifiers.slab.view;
    return cells;
  }

  private gatherSums(first: number, end: number): void {
    const { order, measures, batchSums, sums: { small } } = this;
    const width = measures.length;
    for (let rank = 0; rank < width; rank++) {
      for (let place = first; place < end; place++) batchSums[(place - first) * width + rank] = small[order[place] * width + measures[rank]];
    }
  }

  private addCells(place: number, index: number, rowStart: number): void {
    const { cells, measures, qualifierRanks, sums, qualifiers: { offsets } } = this;
    for (let rank = 0; rank < measures.length; rank++) {
      const cell = cells.count;
      const small = (cells.values[cell] = this.batchSums[index * measures.length + rank]);
      if (small === 0 || sums.carried.size > 0) {
        const sum = sums.get(this.order[place] * measures.length + measures[rank]);
        if (sum === null) continue;
        cells.setValue(cell, sum);
      }
      const qualifier = qualifierRanks ? qualifierRanks[place] : rank;
      cells.rowStarts[cell] = rowStart;
      cells.rowEnds[cell] = this.rows.length;
      cells.qualifierStarts[cell] = offsets[qualifier];
      cells.qualifierEnds[cell] = offsets[qualifier + 1];
      cells.count++;
    }
  }
}
