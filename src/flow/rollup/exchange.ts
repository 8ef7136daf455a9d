// Threads whose groups all fit in memory swap them instead of writing them. Each then takes one range of the keys from
// all, so the files that they write do not overlap, and no cell is encoded, merged and encoded again.
import type { ByteTable } from '../../base/byte-table.js';
import { compareBytes, emptySlots, SLACK_BYTES, Slab, viewOf } from '../../base/bytes.js';
import { gather, type Groups, type GroupSums } from './groups.js';

/** A ByteTable's strings. */
interface PackedValues {
  bytes: Uint8Array;
  offsets: Int32Array;
}

/** One thread's groups, in memory that all threads share. */
export interface PackedGroups {
  values: PackedValues[];
  projections: (GroupSums & { firstPart: number; columns: Int32Array[] })[];
}

/** Bounds on the first part of a projection's keys. The start is inclusive. */
export interface KeyRange {
  start: Uint8Array | undefined;
  stop: Uint8Array | undefined;
}

export interface Exchange {
  packs: PackedGroups[];
  /** For each projection. */
  ranges: KeyRange[];
}

const SAMPLES_A_PACK = 1024;

function shared<Numbers extends Uint8Array | Int32Array | Float64Array>(Type: new (memory: SharedArrayBuffer) => Numbers, source: Numbers, length: number): Numbers {
  const copy = new Type(new SharedArrayBuffer(length * source.BYTES_PER_ELEMENT));
  copy.set(source.subarray(0, length));
  return copy;
}

export function packGroups(values: readonly ByteTable[], groups: readonly Groups[]): PackedGroups {
  return {
    values: values.map(({ slab, offsets, count }) => ({
      bytes: shared<Uint8Array>(Uint8Array, slab.bytes, slab.length + SLACK_BYTES),
      offsets: shared<Int32Array>(Int32Array, offsets, count + 1),
    })),
    projections: groups.map((each) => ({
      firstPart: each.parts[0],
      columns: each.keyColumns().map((ids) => shared<Int32Array>(Int32Array, ids, each.count)),
      small: shared<Float64Array>(Float64Array, each.sums.small, each.count * each.measureCount),
      carried: each.sums.carried,
    })),
  };
}

/** Cuts each projection into ranges with about as many groups, by a sample of them. Those with one first part get the same ranges. */
export function divideGroups(packs: PackedGroups[], count: number): Exchange[] {
  const cuts = packs[0].projections.map(({ firstPart }, _, all) => {
    const projection = all.findIndex((widest) => widest.firstPart === firstPart);
    const samples = packs.flatMap(({ values: { [firstPart]: { bytes, offsets } }, projections }) => {
      const ids = projections[projection].columns[firstPart];
      const length = Math.min(ids.length, SAMPLES_A_PACK);
      return Array.from({ length }, (_, sample) => ids[Math.floor((sample * ids.length) / length)]).map((id) => bytes.subarray(offsets[id], offsets[id + 1]));
    }).sort(Buffer.compare);
    return Array.from({ length: count - 1 }, (_, cut) => Uint8Array.from(samples[Math.floor(((cut + 1) * samples.length) / count)] ?? []));
  });
  return Array.from({ length: count }, (_, index) => ({ packs, ranges: cuts.map((own) => ({ start: own[index - 1], stop: own[index] })) }));
}

/** Adds the pack's groups that lie in the ranges to this thread's own, and returns how many sums those had. */
export function takeRanges(pack: PackedGroups, ranges: readonly KeyRange[], values: readonly ByteTable[], groups: readonly Groups[]): number {
  let taken = 0;
  // By part: for each of the pack's ids, this thread's own plus one, once it is known.
  const ownIds = pack.values.map(({ offsets }) => emptySlots(offsets.length - 1));
  for (const [index, projection] of pack.projections.entries()) {
    const chosen = indexesOf(gather(flagsInRange(pack.values[projection.firstPart], ranges[index]), projection.columns[projection.firstPart]));
    const columns = projection.columns.map((ids, part) => translate(gather(ids, chosen), pack.values[part], ownIds[part], values[part]));
    groups[index].addSums(columns, values.map(({ count }) => count), projection, chosen);
    taken += chosen.length * groups[index].measureCount;
  }
  return taken;
}

function flagsInRange({ bytes, offsets }: PackedValues, { start, stop }: KeyRange): Int32Array {
  const view = viewOf(bytes);
  const flags = new Int32Array(offsets.length - 1).fill(1);
  for (const [bound, isStop] of [[start, 0], [stop, 1]] as const) {
    if (!bound) continue;
    const { view: boundView, length } = Slab.of(bound);
    for (let id = 0; id < flags.length; id++) flags[id] &= (compareBytes(view, offsets[id], offsets[id + 1], boundView, 0, length) >>> 31) ^ isStop ^ 1;
  }
  return flags;
}

/** Where the flags, each 0 or 1, are set. */
function indexesOf(flags: Int32Array): Int32Array {
  const indexes = new Int32Array(flags.length + 1);
  let count = 0;
  for (let index = 0; index < flags.length; index++) {
    indexes[count] = index;
    count += flags[index];
  }
  return indexes.subarray(0, count);
}

/** Turns a pack's ids into this thread's own, in place. Each value is interned once. */
function translate(ids: Int32Array, { bytes, offsets }: PackedValues, ownIds: Int32Array, values: ByteTable): Int32Array {
  const isWanted = new Int32Array(ownIds.length);
  for (let index = 0; index < ids.length; index++) isWanted[ids[index]] = 1;
  for (let id = 0; id < ownIds.length; id++) if (ownIds[id] !== 0) isWanted[id] = 0;
  const wanted = indexesOf(isWanted);
  const interned = new Int32Array(wanted.length);
  values.internAll(viewOf(bytes), gather(offsets, wanted), gather(offsets.subarray(1), wanted), interned, wanted.length);
  for (let index = 0; index < wanted.length; index++) ownIds[wanted[index]] = interned[index] + 1;
  for (let index = 0; index < ids.length; index++) ids[index] = ownIds[ids[index]] - 1;
  return ids;
}
