import { emptySlots, resized } from '../../base/bytes.js';

const SLOT_WIDTH = 3;
const FIRST_SLOTS = 64;
const PREFETCHED_SLOTS = 256;

function hashPair(left: number, right: number): number {
  const mixed = Math.imul(Math.imul(left, 0x9e3779b1) ^ right, 0x85ebca6b);
  return mixed ^ (mixed >>> 15);
}

/**
 * Numbers pairs of integers from 0, in the order in which they are first seen. A key of several fields is a chain of
 * pairs of its fields' ids, so no key is ever put together as text. A slot holds the pair itself: one cache miss a look-up.
 */
export class PairTable {
  count = 0;
  /** The pairs, by id. */
  lefts = new Int32Array(FIRST_SLOTS / 2);
  rights = new Int32Array(FIRST_SLOTS / 2);
  /** Left, right and id + 1. Zero marks a free slot. */
  private slots = new Int32Array(FIRST_SLOTS * SLOT_WIDTH);
  private mask = FIRST_SLOTS - 1;

  get sizeBytes(): number {
    return this.slots.byteLength + 2 * this.lefts.byteLength;
  }

  private intern(left: number, right: number): number {
    const at = this.slotOf(left, right);
    const id = this.slots[at + 2] - 1;
    return id >= 0 ? id : this.insert(at, left, right);
  }

  internAll(lefts: Int32Array, rights: Int32Array, ids: Int32Array, count: number): void {
    for (let first = 0; first < count; first += PREFETCHED_SLOTS) {
      const end = Math.min(count, first + PREFETCHED_SLOTS);
      const { slots, mask } = this;
      // JavaScript has no prefetch. A loop of plain reads does the same: with no branch in the way, their misses overlap.
      for (let index = first; index < end; index++) ids[index] = slots[(hashPair(lefts[index], rights[index]) & mask) * SLOT_WIDTH];
      for (let index = first; index < end; index++) ids[index] = this.intern(lefts[index], rights[index]);
    }
  }

  private slotOf(left: number, right: number): number {
    const { slots, mask } = this;
    for (let slot = hashPair(left, right) & mask; ; slot = (slot + 1) & mask) {
      const at = slot * SLOT_WIDTH;
      if ((slots[at] === left && slots[at + 1] === right) || slots[at + 2] === 0) return at;
    }
  }

  private insert(at: number, left: number, right: number): number {
    const id = this.count++;
    this.lefts[id] = left;
    this.rights[id] = right;
    this.fill(at, id);
    if (this.count === this.lefts.length) this.grow();
    return id;
  }

  private fill(at: number, id: number): void {
    this.slots[at] = this.lefts[id];
    this.slots[at + 1] = this.rights[id];
    this.slots[at + 2] = id + 1;
  }

  private grow(): void {
    this.lefts = resized(this.lefts, this.count * 2);
    this.rights = resized(this.rights, this.count * 2);
    this.slots = emptySlots(this.count * 4 * SLOT_WIDTH);
    this.mask = this.count * 4 - 1;
    for (let id = 0; id < this.count; id++) this.fill(this.slotOf(this.lefts[id], this.rights[id]), id);
  }
}
