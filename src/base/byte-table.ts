import { emptySlots, least, resized, sharedLength, Slab, wordMasks } from './bytes.js';
import { sortSlices } from './sort-slices.js';

/** Differs between runs, so that no input can be made to collide. */
const SEED = (Math.random() * 2 ** 32) | 0;

/** For `internAll`: the id plus one in each string's first slot, where that string ends, and a byte of it. */
const CANDIDATES = new Int32Array(256);
const CANDIDATE_ENDS = new Int32Array(CANDIDATES.length);
const FETCHED = new Uint8Array(CANDIDATES.length);

const WORD_MASKS = wordMasks(1);

/** Half the work of hashBytes, whose 64 bits a table does not need. The last word overlaps the one before. */
function hashKey(view: DataView, start: number, end: number): number {
  const last = end - 4;
  let hash = SEED ^ (end - start);
  for (let at = start; at < last; at += 4) {
    hash = Math.imul(hash ^ view.getInt32(at, true), 0x9e3779b1);
    hash ^= hash >>> 15;
  }
  const lastBytes = least(end - start, 4);
  const word = view.getInt32(end - lastBytes, true) & WORD_MASKS[lastBytes];
  hash = Math.imul(hash ^ word, 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 15), 0x9e3779b1);
  return hash ^ (hash >>> 16);
}

/** Compares eight bytes at a time, as doubles. It may say no wrongly, for NaN or zero, and never says yes wrongly. */
function surelyEqual(left: DataView, leftStart: number, right: DataView, rightStart: number, length: number): boolean {
  const last = length - 8;
  for (let offset = 0; offset < last; offset += 8) {
    const word = left.getFloat64(leftStart + offset, true);
    if (word !== right.getFloat64(rightStart + offset, true) || word === 0) return false;
  }
  const word = last < 0 ? 0 : left.getFloat64(leftStart + last, true);
  return word !== 0 && word === right.getFloat64(rightStart + last, true);
}

/** Gives byte strings the ids 0, 1, 2 and so on, with no object for each. */
export class ByteTable {
  count = 0;
  readonly slab = new Slab();
  /** The string with id i lies from offsets[i] to offsets[i + 1] of the slab. */
  offsets = new Int32Array(16);
  /** Open addressing. A slot is two elements: the hash, and the id plus one. */
  private slots = new Int32Array(16);
  /** How many of the strings are in `slots`. */
  private indexedCount = 0;

  /** The string's id, which is `count - 1` if it is new. */
  intern(view: DataView, start: number, end: number): number {
    return this.internHashed(hashKey(view, start, end), view, start, end);
  }

  /** Puts the id of each slice in `ids`. A large table misses the cache three times a string, and this overlaps those misses. */
  internAll(view: DataView, starts: Int32Array, ends: Int32Array, ids: Int32Array, count: number): void {
    for (let first = 0; first < count; first += CANDIDATES.length) {
      const end = Math.min(count, first + CANDIDATES.length);
      for (let index = first; index < end; index++) ids[index] = hashKey(view, starts[index], ends[index]);
      this.findCandidates(starts, ends, ids, first, end - first);
      this.confirmCandidates(view, starts, ends, ids, first, end);
    }
  }

  /** JavaScript has no prefetch. Loops of plain reads do the same, as no branch stands between one read and the next. */
  private findCandidates(starts: Int32Array, ends: Int32Array, hashes: Int32Array, first: number, count: number): void {
    const { slots, offsets, slab: { bytes } } = this;
    const mask = slots.length - 2;
    for (let index = 0; index < count; index++) CANDIDATES[index] = slots[((hashes[first + index] << 1) & mask) + 1];
    for (let index = 0; index < count; index++) CANDIDATE_ENDS[index] = offsets[CANDIDATES[index]];
    for (let index = 0; index < count; index++) {
      const end = CANDIDATE_ENDS[index];
      const start = end - ends[first + index] + starts[first + index];
      FETCHED[index] = bytes[end] | bytes[start & ~(start >> 31)];
    }
  }

  /** Turns the hashes in `ids` into ids. Most strings are the one in their first slot. */
  private confirmCandidates(view: DataView, starts: Int32Array, ends: Int32Array, ids: Int32Array, first: number, end: number): void {
    // Growing leaves the old arrays as they were, with every candidate in them.
    const { offsets, slab: { view: own } } = this;
    for (let index = first; index < end; index++) {
      const id = CANDIDATES[index - first] - 1;
      const start = starts[index];
      const length = ends[index] - start;
      const at = CANDIDATE_ENDS[index - first] - length;
      const isFound = id >= 0 && offsets[id] === at && surelyEqual(own, at, view, start, length);
      ids[index] = isFound ? id : this.internHashed(ids[index], view, start, start + length);
    }
  }

  private internHashed(hash: number, view: DataView, start: number, end: number): number {
    if (this.indexedCount < this.count || this.count * 4 >= this.slots.length) this.index();
    const slot = this.slotOf(hash, view, start, end);
    const slots = this.slots;
    if (slots[slot + 1] !== 0) return slots[slot + 1] - 1;
    slots[slot] = hash;
    slots[slot + 1] = ++this.indexedCount;
    return this.append(view, start, end);
  }

  /** The string's id, or -1. */
  find(view: DataView, start: number, end: number): number {
    if (this.indexedCount < this.count) this.index();
    return this.slots[this.slotOf(hashKey(view, start, end), view, start, end) + 1] - 1;
  }

  /** Adds a string that is known to be new. It is hashed only if a look-up follows, which sorted input never needs. */
  append(view: DataView, start: number, end: number): number {
    const id = this.count++;
    if (this.count === this.offsets.length) this.offsets = resized(this.offsets, this.count * 2);
    this.slab.append(view, start, end);
    this.offsets[id + 1] = this.slab.length;
    return id;
  }

  equals(id: number, view: DataView, start: number, end: number): boolean {
    const at = this.offsets[id];
    const length = end - start;
    return this.offsets[id + 1] - at === length && (surelyEqual(this.slab.view, at, view, start, length) || sharedLength(this.slab.view, at, view, start, length) === length);
  }

  /** The slot that has the string, or the free one where it belongs. */
  private slotOf(hash: number, view: DataView, start: number, end: number): number {
    const slots = this.slots;
    const mask = slots.length - 2;
    let slot = (hash << 1) & mask;
    while (slots[slot + 1] !== 0 && !(slots[slot] === hash && this.equals(slots[slot + 1] - 1, view, start, end))) slot = (slot + 2) & mask;
    return slot;
  }

  /** Brings every string into the slots, and leaves room for one more. */
  private index(): void {
    const old = this.slots;
    if (this.count * 4 >= old.length) {
      this.slots = emptySlots(2 ** (32 - Math.clz32(this.count * 4)));
      for (let slot = 0; slot < old.length; slot += 2) if (old[slot + 1] !== 0) this.place(old[slot], old[slot + 1]);
    }
    for (let id = this.indexedCount; id < this.count; id++) this.place(hashKey(this.slab.view, this.offsets[id], this.offsets[id + 1]), id + 1);
    this.indexedCount = this.count;
  }

  private place(hash: number, entry: number): void {
    const slots = this.slots;
    const mask = slots.length - 2;
    let slot = (hash << 1) & mask;
    while (slots[slot + 1] !== 0) slot = (slot + 2) & mask;
    slots[slot] = hash;
    slots[slot + 1] = entry;
  }

  bytesOf(id: number): Buffer {
    return this.slab.copy(this.offsets[id], this.offsets[id + 1]);
  }

  /** The ids in the bytewise order of their strings. */
  sortedIds(): Int32Array {
    return sortSlices(this.slab, this.offsets, this.count);
  }

  /** Forgets the strings and keeps about as much memory as they needed. */
  clear(): void {
    if (this.indexedCount > 0) this.slots = this.slots.length > 32 * this.count ? new Int32Array(16) : this.slots.fill(0);
    this.count = this.indexedCount = this.slab.length = 0;
  }
}
