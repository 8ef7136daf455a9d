// A sealed piece of a file is its bytes and then their CRC-32. The CRC starts from the piece's offset in its file,
// so that a sound piece in the wrong place fails too.
import { crc32 } from 'node:zlib';
import type { Slab } from './bytes.js';
import { damaged } from './errors.js';

export const CHECKSUM_BYTES = 4;

/** Appends the checksum of what the slab holds from `start` on, and returns it in 32 bits with a sign. */
export function seal(slab: Slab, start: number, fileOffset: number): number {
  const checksum = crc32(slab.bytes.subarray(start, slab.length), fileOffset >>> 0);
  slab.reserve(slab.length + CHECKSUM_BYTES);
  slab.view.setUint32(slab.length, checksum, true);
  slab.length += CHECKSUM_BYTES;
  return checksum | 0;
}

export function isSealed(bytes: Buffer, start: number, end: number, fileOffset: number): boolean {
  const last = end - CHECKSUM_BYTES;
  return last >= start && end <= bytes.length && crc32(bytes.subarray(start, last), fileOffset >>> 0) === bytes.readUInt32LE(last);
}

export function checkSeal(bytes: Buffer, start: number, end: number, path: string, fileOffset: number): void {
  if (!isSealed(bytes, start, end, fileOffset)) throw damaged(path, fileOffset, `the checksum of the ${end - start} bytes from there is wrong`);
}
