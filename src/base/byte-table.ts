import { emptySlots, resized, sharedLength, Slab } from './bytes.js';
import { hashBytes } from './hash.js';
import { sortSlices } from './sort-slices.js';

/** Differs between runs, so that no input can be made to collide. */
const SEED = (Math.random() * 2 ** 32) | 0;
const AHEAD = new Int32Array(256);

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
    return this.internHashed(hashBytes(view, start, end, SEED), view, start, end);
  }

  /** Puts the id of each slice in `ids`. A large table misses the cache three times a string, and this overlaps those misses. */
  internAll(view: DataView, starts: Int32Array, ends: Int32Array, ids: Int32Array, count: number): void {
    for (let first = 0; first < count; first += AHEAD.length) {
      const end = Math.min(count, first + AHEAD.length);
      for (let index = first; index < end; index++) ids[index] = hashBytes(view, starts[index], ends[index], SEED);
      this.fetchAhead(ids, first, end - first);
      for (let index = first; index < end; index++) ids[index] = this.internHashed(ids[index], view, starts[index], ends[index]);
    }
  }

  /** JavaScript has no prefetch. Loops of plain reads do the same, as no branch stands between one read and the next. */
  private fetchAhead(hashes: Int32Array, first: number, count: number): void {
    const { slots, offsets, slab: { bytes } } = this;
    const mask = slots.length - 2;
    for (let index = 0; index < count; index++) AHEAD[index] = slots[((hashes[first + index] << 1) & mask) + 1];
    for (let index = 0; index < count; index++) AHEAD[index] = offsets[AHEAD[index]];
    // That is where each string ends.
    for (let index = 0; index < count; index++) AHEAD[index] = bytes[AHEAD[index]] | bytes[Math.max(AHEAD[index] - 16, 0)];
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
    return this.slots[this.slotOf(hashBytes(view, start, end, SEED), view, start, end) + 1] - 1;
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
    return this.offsets[id + 1] - at === length && sharedLength(this.slab.view, at, view, start, length) === length;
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
    for (let id = this.indexedCount; id < this.count; id++) this.place(hashBytes(this.slab.view, this.offsets[id], this.offsets[id + 1], SEED), id + 1);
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

  /** Forgets the strings and keeps the memory. */
  clear(): void {
    if (this.indexedCount > 0) this.slots.fill(0);
    this.count = this.indexedCount = this.slab.length = 0;
  }
}
