import { ByteTable } from '../../base/byte-table.js';
import { Slab } from '../../base/bytes.js';
import type { KeyValue } from './entries.js';

/** Each field of a key is a 32-bit header, with its length above its type, and then its bytes. */
const HEADER_BYTES = 4;
const TYPE_BITS = 3;
const [TEXT, NUMBER, BIGINT, BROKEN_TEXT, NULL, FALSE, TRUE] = [0, 1, 2, 3, 4, 5, 6];
/** What the table's slots and offsets take for each key, at their emptiest. */
const KEY_OVERHEAD_BYTES = 40;
/** Keeps the table's offsets within 31 bits. */
const MAX_KEY_BYTES = 1 << 29;

/**
 * Numbers the keys of entries from 0, in the order in which they are first seen. They are kept as bytes: a Map takes
 * several times the memory, is slow on strings that were just cut from the input, and keeps that input alive.
 */
export class KeyIndex {
  private readonly keyWidth: number;
  private readonly table = new ByteTable();
  private readonly key = new Slab();

  constructor(keyWidth: number) {
    this.keyWidth = keyWidth;
  }

  get count(): number {
    return this.table.count;
  }

  /** Infinite once it can take no more keys. */
  get sizeBytes(): number {
    const { slab, count } = this.table;
    return slab.length < MAX_KEY_BYTES ? slab.length + count * KEY_OVERHEAD_BYTES : Infinity;
  }

  intern(entry: readonly unknown[], at: number): number {
    this.encode(entry, at);
    return this.table.intern(this.key.view, 0, this.key.length);
  }

  /** The key's id, or -1. */
  find(entry: readonly unknown[], at: number): number {
    this.encode(entry, at);
    return this.table.find(this.key.view, 0, this.key.length);
  }

  /** Puts the key's fields at the start of `entry`. */
  read(id: number, entry: unknown[]): void {
    const { slab: { bytes, view }, offsets } = this.table;
    for (let field = 0, at = offsets[id]; field < this.keyWidth; field++) {
      const header = view.getUint32(at, true);
      const type = header & ((1 << TYPE_BITS) - 1);
      const start = at + HEADER_BYTES;
      at = start + (header >>> TYPE_BITS);
      if (type === TEXT) entry[field] = bytes.toString('utf8', start, at);
      else if (type === NUMBER) entry[field] = view.getFloat64(start, true);
      else if (type === BIGINT) entry[field] = BigInt(bytes.toString('latin1', start, at));
      else if (type === BROKEN_TEXT) entry[field] = bytes.toString('utf16le', start, at);
      else entry[field] = type === NULL ? null : type === TRUE;
    }
  }

  private encode(entry: readonly unknown[], at: number): void {
    const { key } = this;
    key.length = 0;
    for (let field = 0; field < this.keyWidth; field++) {
      const start = key.length + HEADER_BYTES;
      key.reserve(start + Float64Array.BYTES_PER_ELEMENT);
      key.length = start;
      const type = this.append(entry[at + field] as KeyValue);
      key.view.setUint32(start - HEADER_BYTES, ((key.length - start) << TYPE_BITS) | type, true);
    }
  }

  /** Returns the value's type. */
  private append(value: KeyValue): number {
    const { key } = this;
    if (typeof value === 'number') {
      key.view.setFloat64(key.length, value, true);
      key.length += Float64Array.BYTES_PER_ELEMENT;
      return NUMBER;
    }
    if (value === null || typeof value === 'boolean') return value === null ? NULL : value ? TRUE : FALSE;
    try {
      key.appendText(String(value));
      return typeof value === 'string' ? TEXT : BIGINT;
    } catch {
      // A lone surrogate, as left by cutting text in the middle of an emoji.
      key.appendBytes(Buffer.from(String(value), 'utf16le'));
      return BROKEN_TEXT;
    }
  }
}
