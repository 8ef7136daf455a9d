// Byte work for hot paths. A call into Buffer costs more than a short key does, so these loops take several bytes at a time.
//
// They may read and write up to SLACK_BYTES past the end of a slice. Every view that they are given has that room.

export const SLACK_BYTES = 16;
export const NO_BYTES: Buffer = Buffer.alloc(0);

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

/** The same memory as a Buffer. */
export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

/** Growable memory with slack at its end, seen as a Buffer and as a DataView. `reserve` may replace both. */
export class Slab {
  bytes: Buffer;
  view: DataView;
  capacity: number;
  /** How many bytes are in use, for owners that append. Never set it from a double: V8 would then keep it as one in every slab. */
  length = 0;

  /** One that `isBrief` comes from Node's shared pool: quick to make, but it keeps a whole pool alive. */
  constructor(capacity = 64, isBrief = false) {
    this.capacity = capacity | 0;
    this.bytes = isBrief ? Buffer.allocUnsafe(capacity + SLACK_BYTES) : Buffer.allocUnsafeSlow(capacity + SLACK_BYTES);
    this.view = viewOf(this.bytes);
  }

  static of(bytes: Uint8Array, isBrief = false): Slab {
    const slab = new Slab(bytes.length, isBrief);
    slab.appendBytes(bytes);
    return slab;
  }

  /** An empty slab in the first `sizeBytes` of some memory, until it outgrows them. */
  static over(memory: ArrayBufferLike, sizeBytes: number): Slab {
    const slab = new Slab(0, true);
    slab.capacity = (sizeBytes - SLACK_BYTES) | 0;
    slab.bytes = Buffer.from(memory, 0, sizeBytes);
    slab.view = viewOf(slab.bytes);
    return slab;
  }

  /** Makes room for `capacity` bytes in all, keeping the contents. */
  reserve(capacity: number): void {
    if (capacity > this.capacity) this.grow(capacity);
  }

  private grow(capacity: number): void {
    this.capacity = Math.max(capacity, this.capacity * 2);
    const bytes = Buffer.allocUnsafeSlow(this.capacity + SLACK_BYTES);
    bytes.set(this.bytes);
    this.bytes = bytes;
    this.view = viewOf(bytes);
  }

  append(source: DataView, start: number, end: number): void {
    const at = this.length;
    this.reserve(at + end - start);
    copyBytes(source, start, end, this.view, at);
    this.length = at + end - start;
  }

  /** For long slices, and for those without slack. */
  appendBytes(bytes: Uint8Array): void {
    this.reserve(this.length + bytes.length);
    this.bytes.set(bytes, this.length);
    this.length += bytes.length;
  }

  /** Appends text as UTF-8. Throws on a lone surrogate, which would turn into the same bytes as other text. */
  appendText(text: string): void {
    const at = this.length;
    const count = text.length;
    this.reserve(at + count * 3);
    const bytes = this.bytes;
    let seen = 0;
    for (let index = 0; index < count; index++) {
      const code = text.charCodeAt(index);
      seen |= code;
      bytes[at + index] = code;
    }
    if (seen < 0x80) this.length = at + count;
    else if (text.isWellFormed()) this.length = at + bytes.write(text, at);
    else throw new TypeError(`${JSON.stringify(text)} has a lone surrogate, which UTF-8 cannot hold. Pass such a key as bytes.`);
  }

  appendByte(byte: number): void {
    this.reserve(this.length + 1);
    this.bytes[this.length++] = byte;
  }

  /** The bytes in use, without a copy. */
  get contents(): Buffer {
    return this.bytes.subarray(0, this.length);
  }

  /** A copy of a slice, safe to keep. */
  copy(start = 0, end: number = this.length): Buffer {
    return Buffer.from(this.bytes.subarray(start, end));
  }
}

/**
 * May overwrite up to 15 bytes after the target slice. A double is the widest move that JavaScript has, and it keeps
 * every bit unless it is a NaN.
 */
export function copyBytes(source: DataView, start: number, end: number, target: DataView, at: number): void {
  for (; start < end; start += 16, at += 16) {
    const first = source.getFloat64(start, true);
    const second = source.getFloat64(start + 8, true);
    if (Number.isNaN(first) || Number.isNaN(second)) return copyWords(source, start, end, target, at);
    target.setFloat64(at, first, true);
    target.setFloat64(at + 8, second, true);
  }
}

function copyWords(source: DataView, start: number, end: number, target: DataView, at: number): void {
  for (; start < end; start += 4, at += 4) target.setInt32(at, source.getInt32(start, true), true);
}

/** Math.min compiles to a branch, which the lengths of keys would send the wrong way half the time. */
export function least(left: number, right: number): number {
  const difference = (left - right) | 0;
  return (right + (difference & (difference >> 31))) | 0;
}

/** For each length that `words` little-endian words can hold, the bits of each word that belong to a string so long. */
export function wordMasks(words: number): Int32Array {
  return Int32Array.from({ length: words * (4 * words + 1) }, (_, index) => {
    const bytes = Math.max(0, Math.floor(index / words) - 4 * (index % words));
    return bytes >= 4 ? -1 : (1 << (8 * bytes)) - 1;
  });
}

/** How many of the first `most` bytes two slices share. */
export function sharedLength(left: DataView, leftStart: number, right: DataView, rightStart: number, most: number): number {
  // Eight bytes a step, so that the number of steps varies less and is better predicted.
  for (let offset = 0; offset < most; offset = (offset + 8) | 0) {
    const high = left.getInt32((leftStart + offset) | 0) ^ right.getInt32((rightStart + offset) | 0);
    const low = left.getInt32((leftStart + offset + 4) | 0) ^ right.getInt32((rightStart + offset + 4) | 0);
    if ((high | low) === 0) continue;
    const highBits = Math.clz32(high);
    return least(most, (offset + ((highBits + (Math.clz32(low) & (0 - (highBits >> 5)))) >> 3)) | 0);
  }
  return most;
}

/** Orders two slices bytewise: negative, zero or positive. */
export function compareBytes(left: DataView, leftStart: number, leftEnd: number, right: DataView, rightStart: number, rightEnd: number): number {
  const leftLength = leftEnd - leftStart;
  const rightLength = rightEnd - rightStart;
  const most = least(leftLength, rightLength);
  const shared = sharedLength(left, leftStart, right, rightStart, most);
  return shared === most ? leftLength - rightLength : left.getUint8(leftStart + shared) - right.getUint8(rightStart + shared);
}

/** The first 30 bits of a slice, padded with zeros. Where two heads differ, their difference orders the slices and cannot overflow. */
export function headOf(view: DataView, start: number, end: number): number {
  const missing = (4 - end + start) & ((end - start - 4) >> 31);
  return (view.getInt32(start) >>> 2) & (-1 << (missing << 2) << (missing << 2) >> 2);
}

/** The least key that is greater than every key with this prefix, or undefined if there is none. */
export function afterPrefix(prefix: Uint8Array): Buffer | undefined {
  const last = prefix.findLastIndex((byte) => byte !== 0xff);
  if (last < 0) return undefined;
  const key = Buffer.from(prefix.subarray(0, last + 1));
  key[last]++;
  return key;
}

/** The least key that is greater than this one. */
export function afterKey(key: Uint8Array): Buffer {
  const next = Buffer.allocUnsafe(key.length + 1);
  next.set(key);
  next[key.length] = 0;
  return next;
}

/**
 * Zeros for a table that is probed at random. Fresh memory that is read before it is written faults twice a page, and the
 * second fault interrupts every other thread, so it is written once here.
 */
export function emptySlots(length: number): Int32Array<ArrayBuffer> {
  return new Int32Array(length).fill(0);
}

type NumberArray = Uint8Array | Uint16Array | Int32Array | Float64Array;

/** A copy of the array with room for `length` elements. */
export function resized<Numbers extends NumberArray>(array: Numbers, length: number): Numbers {
  const larger = new (array.constructor as new (length: number) => Numbers)(length);
  larger.set(array);
  return larger;
}
