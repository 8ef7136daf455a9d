import type { ByteTable } from '../base/byte-table.js';

const MAX_SHORT_BYTES = 16;
const SLOT_BITS = 9;
/** A slot has the string's four words, its length plus one, and its id. */
const SLOT_WORDS = 8;

/** For each length, the bits of each of the four words that belong to the string. */
const MASKS = Int32Array.from({ length: 4 * (MAX_SHORT_BYTES + 1) }, (_, index) => {
  const bytes = Math.min(4, Math.max(0, (index >> 2) - 4 * (index & 3)));
  return bytes === 4 ? -1 : (1 << (8 * bytes)) - 1;
});

/**
 * A memo in front of a ByteTable, for strings that are short and few, as qualifiers are. It compares a fixed number of
 * words, where a loop over each string's own length would be mispredicted at almost every cell.
 */
export class ShortStrings {
  private readonly table: ByteTable;
  private readonly slots = new Int32Array(SLOT_WORDS << SLOT_BITS);

  constructor(table: ByteTable) {
    this.table = table;
  }

  /** Puts the ids of the slices from `first` up to `end` into the same places of `ids`. */
  internAll(view: DataView, starts: Int32Array, ends: Int32Array, first: number, end: number, ids: Int32Array): void {
    const { slots } = this;
    for (let index = first; index < end; index++) {
      const start = starts[index];
      const length = ends[index] - start;
      if (length > MAX_SHORT_BYTES) {
        ids[index] = this.table.intern(view, start, start + length);
        continue;
      }
      const word0 = view.getInt32(start, true) & MASKS[4 * length];
      const word1 = view.getInt32(start + 4, true) & MASKS[4 * length + 1];
      const word2 = view.getInt32(start + 8, true) & MASKS[4 * length + 2];
      const word3 = view.getInt32(start + 12, true) & MASKS[4 * length + 3];
      const hash = Math.imul(word0 ^ (word2 << 5), 0x9e3779b1) + Math.imul(word1 ^ (word3 << 7), 0x85ebca77);
      const slot = (hash >>> (32 - SLOT_BITS)) * SLOT_WORDS;
      const difference = (slots[slot] ^ word0) | (slots[slot + 1] ^ word1) | (slots[slot + 2] ^ word2) | (slots[slot + 3] ^ word3);
      if (difference !== 0 || slots[slot + 4] !== length + 1) {
        slots[slot] = word0;
        slots[slot + 1] = word1;
        slots[slot + 2] = word2;
        slots[slot + 3] = word3;
        slots[slot + 4] = length + 1;
        slots[slot + 5] = this.table.intern(view, start, start + length);
      }
      ids[index] = slots[slot + 5];
    }
  }

  /** Call it when the table has been cleared. */
  clear(): void {
    this.slots.fill(0);
  }
}
