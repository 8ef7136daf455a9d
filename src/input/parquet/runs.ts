import { readVarInt } from 'hyparquet/src/thrift.js';
import { viewOf } from '../../base/bytes.js';

/**
 * Parquet's small integers (null marks and dictionary indexes): runs of one value, and runs of bit-packed values.
 * hyparquet decodes only a whole page at once, a byte at a time. This takes a batch at a time, by words.
 */
export class RunDecoder {
  private readonly bytes: Uint8Array;
  private readonly reader: { view: DataView; offset: number };
  private readonly width: number;
  private left = 0;
  private isPacked = false;
  private value = 0;
  private bit = 0;

  constructor(bytes: Uint8Array, width: number) {
    if (!(width <= 31)) throw new RangeError('a bit width is impossible');
    this.bytes = bytes;
    this.reader = { view: viewOf(bytes), offset: 0 };
    this.width = width;
  }

  /** Plain booleans are one packed run with no header. */
  static ofBits(bytes: Uint8Array): RunDecoder {
    const decoder = new RunDecoder(bytes, 1);
    decoder.startPacked(bytes.length);
    return decoder;
  }

  read(target: Int32Array, count: number): void {
    if (this.width === 0) target.fill(0, 0, count);
    for (let done = 0; done < count && this.width > 0; ) {
      if (this.left === 0) this.startRun();
      const end = Math.min(count, done + this.left);
      if (this.isPacked) this.unpack(target, done, end);
      else for (let index = done, { value } = this; index < end; index++) target[index] = value;
      this.left -= end - done;
      done = end;
    }
  }

  private startRun(): void {
    const { reader, width } = this;
    const header = readVarInt(reader);
    if (header & 1) return this.startPacked(header >>> 1);
    this.isPacked = false;
    this.left = header >>> 1;
    this.value = 0;
    for (let shift = 0; shift < width; shift += 8) this.value |= reader.view.getUint8(reader.offset++) << shift;
  }

  /** Some writers leave off the padding of the last group of eight. */
  private startPacked(groups: number): void {
    const { reader, width } = this;
    this.isPacked = true;
    this.bit = reader.offset * 8;
    this.left = Math.min(groups * 8, Math.floor(((this.bytes.length - reader.offset) * 8) / width));
    reader.offset += groups * width;
  }

  private unpack(target: Int32Array, start: number, end: number): void {
    const { bytes, width } = this;
    const { view } = this.reader;
    const mask = ~(-1 << width);
    const lastWord = width <= 25 ? bytes.length - 4 : -1;
    let { bit } = this;
    for (let index = start; index < end; index++, bit += width) {
      const at = bit >>> 3;
      target[index] = (at <= lastWord ? view.getInt32(at, true) >>> (bit & 7) : bitsAt(bytes, bit)) & mask;
    }
    this.bit = bit;
  }
}

function bitsAt(bytes: Uint8Array, bit: number): number {
  let value = 0;
  for (let at = Math.min((bit >>> 3) + 4, bytes.length - 1); at >= bit >>> 3; at--) value = value * 256 + bytes[at];
  return Math.floor(value / (1 << (bit & 7)));
}
