// Values in Parquet's PLAIN layout, and the rarer encodings brought into it.
import type { Encoding, SchemaElement } from 'hyparquet';
import { deltaBinaryUnpack, deltaByteArray, deltaLengthByteArray } from 'hyparquet/src/delta.js';
import { asBuffer, Slab, viewOf } from '../../base/bytes.js';
import { NULL_TEXT } from '../record-batch.js';
import { extended, type Page } from './pages.js';
import { appenderOf, widthOf, type AppendValue } from './types.js';

const LENGTH_BYTES = 4;

/** Text that starts with that of a null, so that a null is a slice of it like any value. */
export function newText(): Slab {
  return Slab.of(Buffer.from(NULL_TEXT));
}

export class PlainValues {
  private bytes: Uint8Array;
  private view: DataView;
  private readonly width: number | undefined;
  private readonly append: AppendValue | undefined;
  private at = 0;
  private unpacked: Slab | undefined = undefined;

  constructor(bytes: Uint8Array, element: SchemaElement) {
    this.bytes = bytes;
    this.view = viewOf(bytes);
    this.width = widthOf(element);
    this.append = appenderOf(element);
  }

  /** Unpacks more of a large page, until the next `count` values are at hand or it ends. */
  async fetch(count: number, page: Page): Promise<void> {
    for (let wanted = this.endOf(count); wanted > this.bytes.length && page.rest; wanted = this.endOf(count)) {
      const unread = this.bytes.subarray(this.at);
      this.bytes = await extended(unread, page, Math.max(wanted - this.at, 2 * unread.length), (this.unpacked ??= new Slab()));
      this.view = viewOf(this.bytes);
      this.at = 0;
    }
  }

  /** Where the next `count` values end, or at least some place past the bytes at hand. */
  private endOf(count: number): number {
    const { view, width, bytes } = this;
    if (width !== undefined) return this.at + count * width;
    let { at } = this;
    for (; count > 0 && at + LENGTH_BYTES <= bytes.length; count--) at += LENGTH_BYTES + view.getUint32(at, true);
    return at + count * LENGTH_BYTES;
  }

  /** Appends the next values to `text`, and gives the slice of each. */
  read(count: number, text: Slab, starts: Int32Array, ends: Int32Array): void {
    const { view, width, append } = this;
    const first = this.at;
    // Strings keep their places relative to each other, so that one copy moves them all.
    const shift = text.length - first;
    let at = first;
    for (let index = 0; index < count; index++) {
      const length = width ?? view.getUint32((at += LENGTH_BYTES) - LENGTH_BYTES, true);
      if (append === undefined) {
        starts[index] = at + shift;
        ends[index] = at + length + shift;
      } else {
        starts[index] = text.length;
        append(text, view, at, length);
        ends[index] = text.length;
      }
      at += length;
    }
    if (!(at >= first && at <= this.bytes.length)) throw new RangeError('a value runs past the end of its page');
    if (append === undefined) text.appendBytes(this.bytes.subarray(first, at));
    this.at = at;
  }
}

export function toPlain(bytes: Uint8Array, encoding: Encoding, count: number, element: SchemaElement): Uint8Array {
  if (encoding === 'PLAIN' || count === 0) return bytes;
  const reader = { view: viewOf(bytes), offset: 0 };
  const width = widthOf(element);
  if (encoding === 'DELTA_BINARY_PACKED') {
    const numbers = width === 4 ? new Int32Array(count) : new BigInt64Array(count);
    deltaBinaryUnpack(reader, count, numbers);
    return new Uint8Array(numbers.buffer);
  }
  if (encoding === 'BYTE_STREAM_SPLIT' && width && bytes.length === count * width) {
    return bytes.map((_, at) => bytes[(at % width) * count + Math.floor(at / width)]);
  }
  if (encoding !== 'DELTA_BYTE_ARRAY' && encoding !== 'DELTA_LENGTH_BYTE_ARRAY') throw new RangeError(`the encoding ${encoding} is not supported`);
  const values: Uint8Array[] = [];
  (encoding === 'DELTA_BYTE_ARRAY' ? deltaByteArray : deltaLengthByteArray)(reader, count, values);
  const prefixBytes = width === undefined ? LENGTH_BYTES : 0;
  const plain = asBuffer(new Uint8Array(values.reduce((sum, value) => sum + prefixBytes + value.length, 0)));
  let at = 0;
  for (const value of values) {
    if (prefixBytes > 0) at = plain.writeUInt32LE(value.length, at);
    plain.set(value, at);
    at += value.length;
  }
  return plain;
}
