// The write-ahead log and the ledger are sequences of frames:
//
//   "FRAM" | payload length (4) | payload's CRC-32 (4) | checksum of these 12 bytes, from the frame's offset (4) | payload
//
// A frame is written only when the one before it is durable. So a crash can tear only the last, and a bad frame
// with a sound one after it is damage.
import { crc32 } from 'node:zlib';
import { Slab } from './bytes.js';
import { isSealed, seal } from './checksum.js';

const FRAME_MARK = Buffer.from('FRAM');
export const FRAME_HEADER_BYTES = 16;

/** Fills in the header, for which the frame has left room at its start. */
export function finishFrame(frame: Slab, fileOffset: number): void {
  const { bytes, length } = frame;
  bytes.set(FRAME_MARK);
  bytes.writeUInt32LE(length - FRAME_HEADER_BYTES, 4);
  bytes.writeUInt32LE(crc32(bytes.subarray(FRAME_HEADER_BYTES, length)), 8);
  frame.length = 12;
  seal(frame, 0, fileOffset);
  frame.length = length;
}

/** Each buffer that is dropped brings a full garbage collection nearer, so a busy log uses its frames again. */
let spareFrame: Slab | undefined;
const MAX_SPARE_BYTES = 1 << 20;

/** Nothing may read the frame afterwards. */
export function recycleFrame(frame: Slab): void {
  if (frame.capacity <= MAX_SPARE_BYTES) spareFrame = frame;
}

export function startFrame(payloadCapacity: number): Slab {
  const frame = spareFrame ?? new Slab(FRAME_HEADER_BYTES + payloadCapacity);
  spareFrame = undefined;
  frame.length = FRAME_HEADER_BYTES;
  return frame;
}

export interface Payload {
  slab: Slab;
  start: number;
  end: number;
}

export function hasFrameHeader(bytes: Buffer, at: number, slabOffset: number): boolean {
  return isSealed(bytes, at, at + FRAME_HEADER_BYTES, slabOffset + at) && FRAME_MARK.compare(bytes, at, at + 4) === 0;
}

/** The sound frames at the start of a slab that was read from `slabOffset` of its file, and where they end in the slab. */
export function readFrames(slab: Slab, slabOffset: number): { payloads: Payload[]; end: number } {
  const bytes = slab.contents;
  const payloads: Payload[] = [];
  let at = 0;
  while (hasFrameHeader(bytes, at, slabOffset)) {
    const start = at + FRAME_HEADER_BYTES;
    const end = start + bytes.readUInt32LE(at + 4);
    if (end > bytes.length || crc32(bytes.subarray(start, end)) !== bytes.readUInt32LE(at + 8)) break;
    payloads.push({ slab, start, end });
    at = end;
  }
  return { payloads, end: at };
}

/** Whether some frame starts after this place in the slab. */
export function hasFrameAfter(slab: Slab, slabOffset: number, at: number): boolean {
  const bytes = slab.contents;
  while ((at = bytes.indexOf(FRAME_MARK, at + 1)) >= 0) if (hasFrameHeader(bytes, at, slabOffset)) return true;
  return false;
}
