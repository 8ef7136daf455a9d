// Hadoop's Writables: how keys and values are laid out in a SequenceFile.
import { viewOf, type Slab } from '../../base/bytes.js';
import { NULL_TEXT } from '../record-batch.js';
import { appendDecimal, appendFloat, appendLong } from './value-text.js';

/** The bytes end before what is being read does. */
export class OutOfBytes extends Error {}

/** Reads Java's big-endian types from a slice. */
export class JavaReader {
  bytes: Uint8Array;
  view: DataView;
  at: number;
  end: number;

  constructor(bytes: Uint8Array, at = 0, end: number = bytes.length) {
    this.bytes = bytes;
    this.view = viewOf(bytes);
    this.at = at;
    this.end = end;
  }

  /** Passes `count` bytes, and returns where they start. */
  pass(count: number): number {
    if (count < 0) throw new RangeError('a length is negative');
    if (count > this.end - this.at) throw new OutOfBytes('a value is longer than its record');
    return (this.at += count) - count;
  }

  slice(count: number): Uint8Array {
    return this.bytes.subarray(this.pass(count), this.at);
  }

  int(): number {
    return this.view.getInt32(this.pass(4));
  }

  /** The first byte is the value, or from -113 down gives the sign and the number of bytes that follow. */
  variableLong(): number | bigint {
    const first = this.view.getInt8(this.pass(1));
    if (first >= -112) return first;
    const isNegative = first < -120;
    const count = (isNegative ? -120 : -112) - first;
    const start = this.pass(count);
    if (count > 6) {
      const size = this.bytes.subarray(start, this.at).reduce((value, byte) => (value << 8n) | BigInt(byte), 0n);
      return isNegative ? ~size : size;
    }
    let size = 0;
    for (let at = start; at < this.at; at++) size = size * 256 + this.bytes[at];
    return isNegative ? -1 - size : size;
  }

  length(): number {
    return Number(this.variableLong());
  }

  text(): string {
    return Buffer.from(this.slice(this.length())).toString();
  }
}

export type AppendWritable = (slab: Slab, reader: JavaReader) => void;

function appendSlice(slab: Slab, reader: JavaReader, count: number): void {
  const start = reader.pass(count);
  // The quick copy reads whole words, so it cannot take a slice at the very end.
  if (reader.at + 4 <= reader.bytes.length) slab.append(reader.view, start, reader.at);
  else slab.appendBytes(reader.bytes.subarray(start, reader.at));
}

const appendVariable: AppendWritable = (slab, reader) => {
  const value = reader.variableLong();
  if (typeof value === 'number') appendDecimal(slab, value, 0);
  else slab.appendText(String(value));
};

const BY_SHORT_NAME: Record<string, AppendWritable> = {
  Text: (slab, reader) => appendSlice(slab, reader, reader.length()),
  BytesWritable: (slab, reader) => appendSlice(slab, reader, reader.int()),
  NullWritable: (slab) => slab.appendText(NULL_TEXT),
  BooleanWritable: (slab, reader) => slab.appendText(reader.bytes[reader.pass(1)] ? 'true' : 'false'),
  ByteWritable: (slab, reader) => appendDecimal(slab, reader.view.getInt8(reader.pass(1)), 0),
  ShortWritable: (slab, reader) => appendDecimal(slab, reader.view.getInt16(reader.pass(2)), 0),
  IntWritable: (slab, reader) => appendDecimal(slab, reader.int(), 0),
  LongWritable: (slab, reader) => appendLong(slab, reader.view, reader.pass(8), false, 0),
  VIntWritable: appendVariable,
  VLongWritable: appendVariable,
  FloatWritable: (slab, reader) => appendFloat(slab, reader.view.getFloat32(reader.pass(4)), true),
  DoubleWritable: (slab, reader) => appendFloat(slab, reader.view.getFloat64(reader.pass(8)), false),
};

export const WRITABLES = new Map(Object.entries(BY_SHORT_NAME).map(([name, append]) => [`org.apache.hadoop.io.${name}`, append]));
