// The write-ahead log: a file of frames for each memstore. A frame is one group of commits.
import { join } from 'node:path';
import type { Slab } from '../base/bytes.js';
import { DiskFile, ifFound, readFile, syncFolder } from '../base/disk.js';
import { damaged, mayHaveLasted, missing } from '../base/errors.js';
import { finishFrame, FRAME_HEADER_BYTES, hasFrameAfter, hasFrameHeader, type Payload, readFrames } from '../base/frames.js';

export const LOG_SUFFIX = '.log';

export function logPath(folder: string, logNumber: number): string {
  return join(folder, String(logNumber).padStart(8, '0') + LOG_SUFFIX);
}

const LEAST_RESERVED_BYTES = 16 << 10;
const MOST_RESERVED_BYTES = 1 << 20;
let allZeros: Buffer | undefined;

export class LogWriter {
  lengthBytes = 0;
  private readonly folder: string;
  private readonly file: DiskFile;
  private reservedBytes = 0;

  constructor(folder: string, logNumber: number) {
    this.folder = folder;
    this.file = new DiskFile(logPath(folder, logNumber), 'wx');
  }

  /** Writes the frame at once, and resolves when it is durable. After any failure but OUTCOME_UNKNOWN it will never be read. */
  async append(frame: Slab): Promise<void> {
    const isFirst = this.lengthBytes === 0;
    const end = this.lengthBytes + frame.length;
    if (end > this.reservedBytes) this.reserveAfter(end);
    finishFrame(frame, this.lengthBytes);
    // A frame that is cut short is void, unless all that it lacks is zeros, which are there already.
    let mayBeWhole = frame.bytes[frame.length - 1] === 0;
    try {
      this.file.write(frame.contents, this.lengthBytes);
      mayBeWhole = true;
      await this.file.sync();
      if (isFirst) await syncFolder(this.folder);
    } catch (error) {
      throw mayBeWhole ? mayHaveLasted(error) : error;
    }
    this.lengthBytes = end;
  }

  /** Zeros are written ahead, since a sync within a file's length need not wait for the file system's journal. */
  private reserveAfter(end: number): void {
    const zeros = (allZeros ??= Buffer.alloc(MOST_RESERVED_BYTES)).subarray(0, Math.max(end, LEAST_RESERVED_BYTES));
    this.file.write(zeros, end);
    this.reservedBytes = end + zeros.length;
  }

  close(): void {
    this.file.close();
  }
}

export interface LogPart {
  payloads: Payload[];
  /** Where the sound frames end in the file. */
  end: number;
}

/**
 * Reads a log from a frame's start on. A torn tail is left out, and damage before the tail is thrown. A log that
 * `isComplete` has a newer one after it, and so can have no torn tail.
 */
export function readLog(path: string, position: number, isComplete: boolean): LogPart {
  // A reader that follows the writer mostly finds nothing new, and should not read the reserved zeros to learn that.
  const header = position > 0 ? ifFound(() => readFile(path, position, position + FRAME_HEADER_BYTES)) : undefined;
  if (header && !isComplete && !hasFrameHeader(header.contents, 0, position)) return { payloads: [], end: position };
  // A frame that was being written during one read is whole in the next, so only a fault that stays put is damage.
  for (let faultAt = -1; ; ) {
    const slab = ifFound(() => readFile(path, position));
    if (!slab && isComplete) throw missing(path, undefined);
    if (!slab) return { payloads: [], end: position };
    const { payloads, end } = readFrames(slab, position);
    const isSound = isComplete ? position + end > 0 && slab.contents.subarray(end).every((byte) => byte === 0) : !hasFrameAfter(slab, position, end);
    if (isSound) return { payloads, end: position + end };
    if (end === faultAt) throw damaged(path, position + end, 'a commit there fails its checksum, and later ones follow');
    faultAt = end;
  }
}
