// Arrays of numbers go into msgpack as their little-endian bytes, so reading one is a copy and not a parse.
import { endianness } from 'node:os';

if (endianness() !== 'LE') throw new Error('Sumstone needs a little-endian processor.');

export function bytesOfNumbers(numbers: Uint16Array | Int32Array | Float64Array): Buffer {
  return Buffer.from(numbers.buffer, numbers.byteOffset, numbers.byteLength);
}

export function uint16sFrom(bytes: Uint8Array): Uint16Array {
  return new Uint16Array(new Uint8Array(bytes).buffer);
}

export function int32sFrom(bytes: Uint8Array): Int32Array {
  return new Int32Array(new Uint8Array(bytes).buffer);
}

export function float64sFrom(bytes: Uint8Array): Float64Array {
  return new Float64Array(new Uint8Array(bytes).buffer);
}
