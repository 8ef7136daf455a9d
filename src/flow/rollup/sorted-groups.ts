// A thread's groups in the store's order. Each part's values are sorted once, and the groups then by a counting sort of ranks.
import type { ByteTable } from '../../base/byte-table.js';
import { SLACK_BYTES } from '../../base/bytes.js';
import { gather, sortByKeys } from '../../base/counting-sort.js';
import { identityOrder } from '../../base/sort-slices.js';
import { Qualifiers, ranksOf } from '../../cell/qualifiers.js';
import type { Groups } from './groups.js';

/** One projection. Group g has the key ranks[0][g], ranks[1][g] and so on, and its sums are laid out as in Groups. */
export interface SortedGroups {
  ranks: Int32Array[];
  small: Float64Array;
  carried: Map<number, bigint>;
}

/** Plain data, so that it can go to other threads. */
export interface SortedRollup {
  /** For each key part, its values in bytewise order. The bytes end in slack. */
  values: { bytes: Uint8Array; offsets: Int32Array }[];
  projections: SortedGroups[];
}

/** With SharedArrayBuffer as `Memory`, other threads read the result without a copy. */
export function sortRollup(tables: readonly ByteTable[], groups: readonly Groups[], Memory: new (bytes: number) => ArrayBufferLike): SortedRollup {
  const orders = tables.map((table) => table.sortedIds());
  const ranksById = orders.map(ranksOf);
  const values = tables.map((table, part) => {
    const { slab, offsets } = Qualifiers.pick(table.slab, table.offsets, orders[part]);
    const copy = { bytes: new Uint8Array(new Memory(slab.length + SLACK_BYTES)), offsets: new Int32Array(new Memory(offsets.byteLength)) };
    copy.bytes.set(slab.bytes.subarray(0, slab.length));
    copy.offsets.set(offsets);
    return copy;
  });
  const projections = groups.map((each): SortedGroups => {
    const columns = each.keyColumns();
    const ranks = each.parts.map((part) => gather(ranksById[part], columns[part], columns[part]));
    // No part of a tuple holds the NUL that joins them, so the order of the parts is the order of the bytes.
    const order = ranks.reduceRight((sorted, keys, index) => sortByKeys(sorted, gather(keys, sorted), tables[each.parts[index]].count), identityOrder(each.count));
    const small = new Float64Array(new Memory(8 * each.count * each.measureCount));
    gatherSums(each, order, small);
    return { ranks: ranks.map((keys) => gather(keys, order, new Int32Array(new Memory(order.byteLength)))), small, carried: carriedOf(each, order) };
  });
  return { values, projections };
}

function gatherSums({ sums: { small }, measureCount }: Groups, order: Int32Array, target: Float64Array): void {
  for (let place = 0, at = 0; place < order.length; place++) {
    for (let measure = 0; measure < measureCount; measure++) target[at++] = small[order[place] * measureCount + measure];
  }
}

function carriedOf({ sums: { carried }, measureCount }: Groups, order: Int32Array): Map<number, bigint> {
  if (carried.size === 0) return carried;
  const places = ranksOf(order);
  return new Map([...carried].map(([index, sum]) => [places[Math.floor(index / measureCount)] * measureCount + (index % measureCount), sum]));
}
