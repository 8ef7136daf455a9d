import { emptySlots } from '../../base/bytes.js';
import { grown } from '../shuffle/sums.js';
import { PairTable } from './pair-table.js';

/** A grid may always have this many places, and beyond that this many for each pair, which is about what hashing takes. */
const FREE_PLACES = 1 << 16;
const PLACES_A_PAIR = 12;

const bitsFor = (count: number): number => 32 - Math.clz32(Math.max(count, 1) - 1);

/**
 * Numbers pairs of ids as a PairTable does. While the pairs fill enough of the grid of all possible ones, as they do where
 * one side has few values, a pair's place is computed: no hash, no collision. Once they do not, a PairTable takes over.
 */
export class PairGrid {
  count = 0;
  /** The pairs, by id. */
  lefts: Int32Array = new Int32Array(0);
  rights: Int32Array = new Int32Array(0);
  /** Each pair's id plus one, at (right << leftBits) | left. Frequent values come early, so their places lie close together. */
  private places = new Int32Array(1);
  private leftBits = 0;
  private rightBits = 0;
  private table: PairTable | undefined;

  get sizeBytes(): number {
    return this.table?.sizeBytes ?? this.places.byteLength + 12 * this.count;
  }

  /** Makes ready for `coming` pairs of ids below these counts. */
  expect(leftCount: number, rightCount: number, coming: number): void {
    const [leftBits, rightBits] = [bitsFor(leftCount), bitsFor(rightCount)];
    if (this.table || (leftBits === this.leftBits && rightBits === this.rightBits)) return;
    const { lefts, rights, count } = this;
    if (2 ** (leftBits + rightBits) > Math.max(FREE_PLACES, PLACES_A_PAIR * Math.max(count + coming, leftCount, rightCount))) {
      this.table = new PairTable();
      this.table.internAll(lefts, rights, new Int32Array(count), count);
      this.places = new Int32Array(0);
      return;
    }
    const places = emptySlots(2 ** (leftBits + rightBits));
    for (let id = 0; id < count; id++) places[(rights[id] << leftBits) | lefts[id]] = id + 1;
    this.places = places;
    this.leftBits = leftBits;
    this.rightBits = rightBits;
  }

  internAll(lefts: Int32Array, rights: Int32Array, ids: Int32Array, count: number): void {
    const { table } = this;
    if (!table) return this.place(lefts, rights, ids, count);
    table.internAll(lefts, rights, ids, count);
    ({ count: this.count, lefts: this.lefts, rights: this.rights } = table);
  }

  private place(lefts: Int32Array, rights: Int32Array, ids: Int32Array, count: number): void {
    if (this.count + count > this.lefts.length) {
      this.lefts = grown(this.lefts, this.count, this.count + count);
      this.rights = grown(this.rights, this.count, this.count + count);
    }
    const { places, leftBits } = this;
    // The look-ups have a loop of their own. With no branch between them, their cache misses overlap.
    let signs = 0;
    for (let index = 0; index < count; index++) signs |= ids[index] = places[(rights[index] << leftBits) | lefts[index]] - 1;
    for (let index = signs < 0 ? 0 : count; index < count; index++) if (ids[index] < 0) ids[index] = this.add(lefts[index], rights[index]);
  }

  /** An earlier record of the same batch may have added it. */
  private add(left: number, right: number): number {
    const place = (right << this.leftBits) | left;
    if (this.places[place] === 0) {
      this.lefts[this.count] = left;
      this.rights[this.count] = right;
      this.places[place] = ++this.count;
    }
    return this.places[place] - 1;
  }
}
