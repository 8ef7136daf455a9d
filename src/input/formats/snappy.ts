// Snappy's libraries unpack only a whole buffer, and DuckDB writes pages of 100 MB. So this cuts such data between its
// elements, and makes each piece a buffer of its own: a length, the last 64 KB of output as a literal, and the elements.
import { Slab } from '../../base/bytes.js';
import type { Decompress } from './codecs.js';
import { release } from './release.js';

/** Compressors look back no further than this. */
const HISTORY_BYTES = 1 << 16;
const LENGTH_BYTES = 5;
const HEADER_BYTES = LENGTH_BYTES + 5;
const ELEMENTS_START = HEADER_BYTES + HISTORY_BYTES;
/** The tag of a literal whose length, less one, follows in four bytes. */
const LONG_LITERAL = 63 << 2;

/** The length that Snappy data starts with, seven bits to a byte, and where the elements start. */
export function snappyLength(bytes: Uint8Array): { length: number; start: number } {
  let length = 0;
  let start = 0;
  for (let hasMore = true; hasMore && start < LENGTH_BYTES; hasMore = bytes[start++] >= 0x80) length += (bytes[start] & 0x7f) * 128 ** start;
  return { length, start };
}

/** Where the whole elements end, and how many bytes they stand for. */
function measure(bytes: Buffer, start: number, limit: number): { end: number; length: number } {
  let end = start;
  let length = 0;
  while (end < limit) {
    const kind = bytes[end] & 3;
    const count = bytes[end] >> 2;
    const lengthBytes = kind === 0 ? Math.max(count - 59, 0) : 1 << (kind - 1);
    if (end + 1 + lengthBytes > limit) break;
    const run = kind === 1 ? (count & 7) + 4 : (kind === 0 && lengthBytes > 0 ? bytes.readUIntLE(end + 1, lengthBytes) : count) + 1;
    const next = end + 1 + lengthBytes + (kind === 0 ? run : 0);
    if (next > limit) break;
    end = next;
    length += run;
  }
  return { end, length };
}

function headerOf(length: number, historyBytes: number): Buffer {
  const header = Buffer.alloc(HEADER_BYTES);
  let at = 0;
  for (; length >= 0x80; length >>>= 7) header[at++] = length | 0x80;
  header[at++] = length;
  if (historyBytes > 0) at = header.writeUInt32LE(historyBytes - 1, header.writeUInt8(LONG_LITERAL, at));
  return header.subarray(0, at);
}

export function* snappyInPieces(input: Iterable<Uint8Array>, whole: Decompress): Generator<Uint8Array> {
  // Room for a header and the history, and then the elements that are not yet unpacked.
  const slab = new Slab(ELEMENTS_START);
  let historyBytes = 0;
  let isFirst = true;
  slab.length = ELEMENTS_START;
  for (const chunk of input) {
    slab.appendBytes(isFirst ? chunk.subarray(snappyLength(chunk).start) : chunk);
    isFirst = false;
    const { bytes } = slab;
    const { end, length } = measure(bytes, ELEMENTS_START, slab.length);
    if (length === 0) continue;
    const header = headerOf(historyBytes + length, historyBytes);
    const start = ELEMENTS_START - historyBytes - header.length;
    bytes.set(header, start);
    const output = whole(bytes.subarray(start, end), historyBytes + length);
    slab.length = ELEMENTS_START + bytes.copy(bytes, ELEMENTS_START, end, slab.length);
    yield output.subarray(historyBytes);
    historyBytes = Math.min(output.length, HISTORY_BYTES);
    bytes.set(output.subarray(-historyBytes), ELEMENTS_START - historyBytes);
    release(output);
  }
  if (slab.length > ELEMENTS_START) throw new RangeError('the Snappy data is cut short');
}
