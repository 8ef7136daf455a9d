import { weigh, type KeyValue } from './entries.js';
import { PairTable } from './pair-table.js';

/** What a Map and an array spend on one more value. */
const MAP_ENTRY_BYTES = 64;
/** A Map takes 2^24 entries at most. */
const MAX_KEYS = 1 << 23;

/** Numbers the keys of entries from 0, in the order in which they are first seen. */
export class KeyIndex {
  count = 0;
  private readonly ids: Map<unknown, number>[];
  private readonly values: KeyValue[][];
  /** Table N pairs the id of the fields up to N with that of field N + 1. */
  private readonly pairs: PairTable[];
  private valueBytes = 0;

  constructor(keyWidth: number) {
    this.ids = Array.from({ length: keyWidth }, () => new Map());
    this.values = this.ids.map(() => []);
    this.pairs = this.ids.slice(1).map(() => new PairTable());
  }

  /** Infinite once it can take no more keys. */
  get sizeBytes(): number {
    let bytes = this.count < MAX_KEYS ? this.valueBytes : Infinity;
    for (const table of this.pairs) bytes += table.sizeBytes;
    return bytes;
  }

  intern(entry: readonly unknown[], at: number): number {
    let id = 0;
    for (let field = 0; field < this.ids.length; field++) {
      const valueId = this.ids[field].get(entry[at + field]) ?? this.addValue(field, entry[at + field] as KeyValue);
      id = field === 0 ? valueId : this.pairs[field - 1].intern(id, valueId);
    }
    if (id === this.count) this.count++;
    return id;
  }

  /** The key's id, or -1. */
  find(entry: readonly unknown[], at: number): number {
    let id = 0;
    for (let field = 0; field < this.ids.length && id >= 0; field++) {
      const valueId = this.ids[field].get(entry[at + field]) ?? -1;
      id = field === 0 || valueId < 0 ? valueId : this.pairs[field - 1].find(id, valueId);
    }
    return id;
  }

  /** Puts the key's fields at the start of `entry`. */
  read(id: number, entry: unknown[]): void {
    for (let field = this.ids.length - 1; field > 0; field--) {
      entry[field] = this.values[field][this.pairs[field - 1].rights[id]];
      id = this.pairs[field - 1].lefts[id];
    }
    if (this.ids.length > 0) entry[0] = this.values[0][id];
  }

  private addValue(field: number, value: KeyValue): number {
    // A slice of a string keeps the whole alive, and the whole may be a chunk of the input. Joining makes V8 copy it.
    if (typeof value === 'string') value = ` ${value}`.slice(1);
    this.valueBytes += MAP_ENTRY_BYTES + weigh(value);
    this.ids[field].set(value, this.values[field].length);
    return this.values[field].push(value) - 1;
  }
}
