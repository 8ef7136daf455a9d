// Blocks: the form in which data goes from one step to the next, on either engine.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { DiskFile } from '../../base/disk.js';
import { damaged } from '../../base/errors.js';

export interface BlockSink {
  /** A channel is one input of one pipe. All blocks of a bucket reach the same task. The sink may keep `bytes`. */
  write(channel: number, bucket: number, count: number, bytes: Uint8Array): void;
}

export interface Block {
  channel: number;
  bucket: number;
  /** Of records or cells. */
  count: number;
  sizeBytes: number;
  place: Uint8Array | { path: string; offset: number; checksum: number };
}

/** Keeps blocks in memory up to a budget, and the rest in a file of a folder that its owner removes. */
export class Spool implements BlockSink {
  readonly blocks: Block[] = [];
  spilledBytes = 0;
  private readonly folder: string;
  private roomBytes: number;
  private file: DiskFile | undefined;

  constructor(folder: string, memoryBytes: number) {
    this.folder = folder;
    this.roomBytes = memoryBytes;
  }

  write(channel: number, bucket: number, count: number, bytes: Uint8Array): void {
    this.roomBytes -= bytes.length;
    this.blocks.push({ channel, bucket, count, sizeBytes: bytes.length, place: this.roomBytes >= 0 ? bytes : this.spill(bytes) });
  }

  get path(): string | undefined {
    return this.file?.path;
  }

  /** Ends writing. The blocks stay readable. */
  close(): void {
    this.file?.close();
  }

  private spill(bytes: Uint8Array): Block['place'] {
    this.file ??= new DiskFile(join(this.folder, `${randomUUID()}.blocks`), 'wx');
    const offset = this.spilledBytes;
    this.file.write(bytes, offset);
    this.spilledBytes += bytes.length;
    return { path: this.file.path, offset, checksum: crc32(bytes) };
  }
}

export function readBlock({ place, sizeBytes }: Block): Uint8Array {
  if (place instanceof Uint8Array) return place;
  const file = new DiskFile(place.path, 'r');
  try {
    const bytes = Buffer.allocUnsafe(sizeBytes);
    file.read(bytes, place.offset);
    if (crc32(bytes) !== place.checksum) throw damaged(place.path, place.offset, 'a temporary block fails its checksum');
    return bytes;
  } finally {
    file.close();
  }
}

export function sizeOf(blocks: readonly Block[]): number {
  return blocks.reduce((sum, block) => sum + block.sizeBytes, 0);
}

export function byBucket(blocks: readonly Block[]): Map<number, Block[]> {
  const buckets = new Map<number, Block[]>();
  for (const block of blocks) {
    if (!buckets.has(block.bucket)) buckets.set(block.bucket, []);
    buckets.get(block.bucket)!.push(block);
  }
  return buckets;
}
