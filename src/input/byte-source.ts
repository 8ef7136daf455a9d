// The bytes of a split, unzipped and as UTF-8, whether they come from a file or a pipe.
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { NO_BYTES } from '../base/bytes.js';
import { DiskFile } from '../base/disk.js';
import { hasCode, StoreError } from '../base/errors.js';
import type { Checksum } from './checksum.js';
import { UnreadableBytes } from './formats/text-window.js';
import type { Dialect } from './part.js';
import { streamChunks } from './streams.js';

export const CHUNK_BYTES = 256 << 10;
const LOOK_AHEAD_CHUNK_BYTES = 16 << 10;

export interface ByteSource {
  /** Fills `target` unless the bytes end first, and returns how many it wrote. */
  read(target: Buffer): number | Promise<number>;
  close(): void | Promise<void>;
}

type Packing = Pick<Dialect, 'file' | 'isGzip' | 'encoding'>;

/** Whether offsets in the text are offsets in the file. */
export function isPlainFile({ file, isGzip, encoding }: Packing): boolean {
  return !file.isStream && !isGzip && encoding === 'utf-8';
}

/** The checksum takes in the raw bytes. Without one this is a look ahead, which does not use up a stream. */
export function openBytes(packing: Packing, start: number, end: number, checksum?: Checksum): ByteSource {
  const { file, isGzip, encoding } = packing;
  if (isPlainFile(packing)) return new FileRange(file.path, start, end, checksum);
  const chunkBytes = checksum ? CHUNK_BYTES : LOOK_AHEAD_CHUNK_BYTES;
  let chunks: AsyncIterable<Buffer> = file.isStream ? streamChunks(file, !checksum) : fileChunks(file.path, end, chunkBytes);
  if (checksum) chunks = summed(chunks, checksum);
  if (isGzip) chunks = unzipped(chunks, chunkBytes);
  if (encoding !== 'utf-8') chunks = decoded(chunks, encoding);
  return new ChunkReader(chunks);
}

/** Reads straight into the caller's memory, with no copy between. */
export class FileRange implements ByteSource {
  private readonly file: DiskFile;
  private position: number;
  private readonly end: number;
  private readonly checksum: Checksum | undefined;

  constructor(path: string, start: number, end: number, checksum?: Checksum) {
    this.file = new DiskFile(path, 'r');
    this.position = start;
    this.end = end;
    this.checksum = checksum;
  }

  read(target: Buffer): number {
    const count = this.file.readSome(target.subarray(0, Math.min(target.length, this.end - this.position)), this.position);
    this.position += count;
    this.checksum?.add(target.subarray(0, count));
    return count;
  }

  close(): void {
    this.file.close();
  }
}

/** Shorter if the file ends first. */
export function readStretch(path: string, start: number, lengthBytes: number): Buffer {
  const bytes = Buffer.allocUnsafe(lengthBytes);
  const range = new FileRange(path, start, start + lengthBytes);
  try {
    return bytes.subarray(0, range.read(bytes));
  } finally {
    range.close();
  }
}

class ChunkReader implements ByteSource {
  private readonly chunks: AsyncIterator<Buffer>;
  private rest: Buffer = NO_BYTES;
  /** Held back until the bytes before it have been taken, so that it is reported at the right line. */
  private failure: unknown = undefined;

  constructor(chunks: AsyncIterable<Buffer>) {
    this.chunks = chunks[Symbol.asyncIterator]();
  }

  async read(target: Buffer): Promise<number> {
    let done = 0;
    while (done < target.length && (this.rest.length > 0 || (await this.pull()))) {
      const count = this.rest.copy(target, done);
      this.rest = this.rest.subarray(count);
      done += count;
    }
    if (done === 0 && this.failure) throw this.failure;
    return done;
  }

  private async pull(): Promise<boolean> {
    try {
      const { done, value } = await this.chunks.next();
      if (!done) this.rest = value;
      return !done;
    } catch (error) {
      this.failure = error;
      return false;
    }
  }

  async close(): Promise<void> {
    await this.chunks.return?.();
  }
}

async function* fileChunks(path: string, end: number, chunkBytes: number): AsyncGenerator<Buffer> {
  const range = new FileRange(path, 0, end);
  try {
    for (;;) {
      const chunk = Buffer.allocUnsafe(Math.min(chunkBytes, end));
      const count = range.read(chunk);
      if (count === 0) return;
      yield chunk.subarray(0, count);
    }
  } finally {
    range.close();
  }
}

async function* summed(chunks: AsyncIterable<Buffer>, checksum: Checksum): AsyncGenerator<Buffer> {
  for await (const chunk of chunks) {
    checksum.add(chunk);
    yield chunk;
  }
}

/** zlib works on a thread of its own, a few chunks ahead of the scanner. */
async function* unzipped(chunks: AsyncIterable<Buffer>, chunkBytes: number): AsyncGenerator<Buffer> {
  const options = { chunkSize: chunkBytes, readableHighWaterMark: 4 * chunkBytes };
  try {
    yield* pipeline(Readable.from(chunks, { highWaterMark: 1 }), createGunzip(options), () => {});
  } catch (error) {
    if (error instanceof StoreError) throw error;
    const what = hasCode(error, 'Z_BUF_ERROR') ? 'is cut short' : `is damaged (${(error as Error).message})`;
    throw new UnreadableBytes(`the gzip data ${what}. Copy or write the file again`);
  }
}

async function* decoded(chunks: AsyncIterable<Buffer>, encoding: string): AsyncGenerator<Buffer> {
  const decoder = new TextDecoder(encoding, { fatal: true });
  try {
    for await (const chunk of chunks) yield Buffer.from(decoder.decode(chunk, { stream: true }));
    yield Buffer.from(decoder.decode());
  } catch (error) {
    if (!hasCode(error, 'ERR_ENCODING_INVALID_ENCODED_DATA')) throw error;
    throw new UnreadableBytes(`here or soon after, the bytes are not ${encoding}. Name the right one with --encoding`);
  }
}
