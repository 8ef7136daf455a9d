// A most-significant-byte radix sort of byte strings.
import { compareBytes, least, sharedLength, type Slab } from './bytes.js';

/** Groups up to this size are sorted by insertion. */
const SMALL_GROUP = 10;
/** One bucket for each byte, after one for strings that have ended. */
const BUCKETS = 257;

export function identityOrder(count: number): Int32Array {
  const ids = new Int32Array(count);
  for (let id = 0; id < count; id++) ids[id] = id;
  return ids;
}

/** Returns the ids of distinct slices in bytewise order. Slice i lies from offsets[i] to offsets[i + 1]. */
export function sortSlices(slab: Slab, offsets: Int32Array, count: number): Int32Array {
  const ids = identityOrder(count);
  if (count <= SMALL_GROUP) {
    sortByInsertion(slab.view, offsets, ids, 0, count, 0);
    return ids;
  }
  if (isAscending(slab.view, offsets, count)) return ids;
  const work: RadixWork = { slab, offsets, ids, moved: new Int32Array(count), digits: new Uint16Array(count), sizes: new Int32Array(BUCKETS), stack: [0, count, 0] };
  // An explicit stack, since keys of many kilobytes could nest deeper than calls may.
  while (work.stack.length > 0) {
    const depth = work.stack.pop()!;
    const end = work.stack.pop()!;
    const start = work.stack.pop()!;
    distribute(work, start, end, depth + commonLength(slab.view, offsets, ids, start, end, depth));
  }
  return ids;
}

/** As the qualifiers of a wide row are when they reach a dictionary. Others fail within the first few. */
function isAscending(view: DataView, offsets: Int32Array, count: number): boolean {
  for (let id = 1; id < count; id++) if (compareBytes(view, offsets[id - 1], offsets[id], view, offsets[id], offsets[id + 1]) > 0) return false;
  return true;
}

interface RadixWork {
  slab: Slab;
  offsets: Int32Array;
  ids: Int32Array;
  moved: Int32Array;
  digits: Uint16Array;
  /** All zero between calls. */
  sizes: Int32Array;
  /** The start, end and depth of each group that is still to be sorted. */
  stack: number[];
}

/** How many more bytes the whole group shares, so that a long common prefix costs one pass. */
function commonLength(view: DataView, offsets: Int32Array, ids: Int32Array, start: number, end: number, depth: number): number {
  const first = offsets[ids[start]] + depth;
  let length = offsets[ids[start] + 1] - first;
  for (let index = end - 1; index > start && length > 0; index--) {
    const at = offsets[ids[index]] + depth;
    length = sharedLength(view, first, view, at, least(length, offsets[ids[index] + 1] - at));
  }
  return length;
}

/** Orders a group by its byte at `depth`, and sorts or stacks the groups that this leaves. */
function distribute(work: RadixWork, start: number, end: number, depth: number): void {
  const range = countDigits(work, start, end, depth);
  const lowest = range >> 16;
  const highest = range & 0xffff;
  sizesToStarts(work.sizes, lowest, highest, start);
  scatter(work, start, end);
  sortBuckets(work, lowest, highest, start, depth + 1);
}

/** Returns the lowest digit in the high half, and the highest in the low. */
function countDigits({ slab: { bytes }, offsets, ids, moved, digits, sizes }: RadixWork, start: number, end: number, depth: number): number {
  let lowest = BUCKETS;
  let highest = 0;
  let range = 0;
  for (let index = start; index < end; index++) {
    const id = (moved[index] = ids[index]);
    const at = offsets[id] + depth;
    const digit = (digits[index] = (bytes[at] + 1) & ((at - offsets[id + 1]) >> 31));
    sizes[digit]++;
    lowest = least(lowest, digit);
    highest += digit - least(highest, digit);
    // V8 compiles the first, long loop before it has ever ended, and would then leave that code at any work after it, on every call.
    range = (lowest << 16) | highest;
  }
  return range;
}

function sizesToStarts(sizes: Int32Array, lowest: number, highest: number, at: number): void {
  for (let digit = lowest; digit <= highest; digit++) {
    const size = sizes[digit];
    sizes[digit] = at;
    at += size;
  }
}

function scatter({ ids, moved, digits, sizes }: RadixWork, start: number, end: number): void {
  for (let index = start; index < end; index++) ids[sizes[digits[index]]++] = moved[index];
}

function sortBuckets({ slab, offsets, ids, sizes, stack }: RadixWork, lowest: number, highest: number, from: number, depth: number): void {
  for (let digit = lowest; digit <= highest; digit++) {
    const to = sizes[digit];
    sizes[digit] = 0;
    if (to - from > SMALL_GROUP) stack.push(from, to, depth);
    else if (to - from > 1) sortByInsertion(slab.view, offsets, ids, from, to, depth);
    from = to;
  }
}

function sortByInsertion(view: DataView, offsets: Int32Array, ids: Int32Array, start: number, end: number, depth: number): void {
  for (let index = start + 1; index < end; index++) {
    const id = ids[index];
    const from = offsets[id] + depth;
    const to = offsets[id + 1];
    let place = index;
    for (; place > start; place--) {
      const before = ids[place - 1];
      if (compareBytes(view, offsets[before] + depth, offsets[before + 1], view, from, to) < 0) break;
      ids[place] = before;
    }
    ids[place] = id;
  }
}
