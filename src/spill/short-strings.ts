import type { ByteTable } from '../base/byte-table.js';
import { wordMasks } from '../base/bytes.js';

const MAX_SHORT_BYTES = 16;
const SLOT_BITS = 9;
/** A slot has the string's four words, its length plus one, and its id. */
const SLOT_WORDS = 8;

const MASKS = wordMasks(4);

/** V8 reaches into a constant array with fewer steps, so the memos share one, and each empties it on taking over. */
const SLOTS = new Int32Array(SLOT_WORDS << SLOT_BITS);
let owner = 0;
let lastSerial = 0;

/**
 * A memo in front of a ByteTable, for strings that are short and few, as qualifiers are. It compares a fixed number of
 * words, where a loop over each string's own length would be mispredicted at almost every cell.
 */
export class ShortStrings {
  private readonly table: ByteTable;
  private serial = ++lastSerial;

  constructor(table: ByteTable) {
    this.table = table;
  }

  /** Puts the ids of the slices from `first` up to `end` into the same places of `ids`. */
  internAll(view: DataView, starts: Int32Array, ends: Int32Array, first: number, end: number, ids: Int32Array): void {
    if (owner !== this.serial) SLOTS.fill(0);
    owner = this.serial;
    for (let index = first; index < end; index++) {
      const start = starts[index];
      const length = (ends[index] - start) | 0;
      if (length > MAX_SHORT_BYTES) {
        ids[index] = this.table.intern(view, start, start + length);
        continue;
      }
      const masks = length << 2;
      const word0 = view.getInt32(start, true) & MASKS[masks];
      const word1 = view.getInt32((start + 4) | 0, true) & MASKS[masks | 1];
      const word2 = view.getInt32((start + 8) | 0, true) & MASKS[masks | 2];
      const word3 = view.getInt32((start + 12) | 0, true) & MASKS[masks | 3];
      const hash = (Math.imul(word0 ^ (word2 << 5), 0x9e3779b1) + Math.imul(word1 ^ (word3 << 7), 0x85ebca77)) | 0;
      const slot = (hash >>> (32 - SLOT_BITS)) * SLOT_WORDS;
      const difference = (SLOTS[slot] ^ word0) | (SLOTS[slot | 1] ^ word1) | (SLOTS[slot | 2] ^ word2) | (SLOTS[slot | 3] ^ word3);
      if (difference !== 0 || SLOTS[slot | 4] !== length + 1) {
        SLOTS[slot] = word0;
        SLOTS[slot | 1] = word1;
        SLOTS[slot | 2] = word2;
        SLOTS[slot | 3] = word3;
        SLOTS[slot | 4] = length + 1;
        SLOTS[slot | 5] = this.table.intern(view, start, start + length);
      }
      ids[index] = SLOTS[slot | 5];
    }
  }

  /** Call it when the table has been cleared. */
  clear(): void {
    this.serial = ++lastSerial;
  }
}
