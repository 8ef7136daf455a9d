// Arrays of numbers go into msgpack as their little-endian bytes, so reading one is a copy and not a parse.
import { endianness } from 'node:os';

if (endianness() !== 'LE') throw new Error('Sumstone needs a little-endian processor.');

export function bytesOfNumbers(numbers: Int32Array | Float64Array): Buffer {
  return Buffer.from(numbers.buffer, numbers.byteOffset, numbers.byteLength);
}

export function int32sFrom(bytes: Uint8Array): Int32Array {
  return new Int32Array(new Uint8Array(bytes).buffer);
}

export function float64sFrom(bytes: Uint8Array): Float64Array {
  return new Float64Array(new Uint8Array(bytes).buffer);
}
