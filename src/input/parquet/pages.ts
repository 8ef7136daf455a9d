// The pages of one column of one row group.
import { crc32 } from 'node:zlib';
import type { ColumnMetaData, PageHeader } from 'hyparquet';
import { parquetHeader } from 'hyparquet/src/column.js';
import { NO_BYTES, Slab, viewOf } from '../../base/bytes.js';
import type { DiskFile } from '../../base/disk.js';
import { MAX_PARQUET_PAGE_BYTES } from '../../base/limits.js';
import { CHUNK_BYTES } from '../byte-source.js';
import type { Codec } from '../formats/codecs.js';
import { release } from '../formats/release.js';

const USUAL_HEADER_BYTES = 1024;
/** A larger page of plain values is unpacked as it is read. */
const MOST_WHOLE_PAGE_BYTES = 4 << 20;

export interface Page {
  header: PageHeader;
  /** The null marks of a page of version 2, which are never compressed. */
  levels: Uint8Array;
  /** The page unpacked. Where there is a `rest`, this is empty. */
  bytes: Uint8Array;
  rest?: AsyncIterator<Uint8Array, void>;
}

export function startOfChunk({ dictionary_page_offset: dictionary, data_page_offset: data }: ColumnMetaData): number {
  return Number(dictionary && (dictionary < data || !data) ? dictionary : data);
}

export class PageReader {
  private readonly file: DiskFile;
  private readonly stored = new Slab();
  private codec!: Codec;
  private unpacked: Uint8Array = NO_BYTES;
  private position = 0;
  private end = 0;

  constructor(file: DiskFile) {
    this.file = file;
  }

  open(chunk: ColumnMetaData, codec: Codec): void {
    this.codec = codec;
    this.position = startOfChunk(chunk);
    this.end = this.position + Number(chunk.total_compressed_size);
  }

  /** The page is good until the next call. */
  next(): Page {
    release(this.unpacked);
    const header = this.readHeader(USUAL_HEADER_BYTES);
    const { uncompressed_page_size: size, compressed_page_size: storedSize, data_page_header_v2: second } = header;
    const data = header.data_page_header ?? second;
    const levelBytes = second ? second.repetition_levels_byte_length + second.definition_levels_byte_length : 0;
    const codec = second?.is_compressed === false ? undefined : this.codec;
    const start = this.position;
    const end = (this.position += storedSize);
    if (!(levelBytes >= 0 && start + levelBytes <= end && end <= this.end)) throw new RangeError('a page runs past the end of its column');
    if (codec?.inPieces && data?.encoding === 'PLAIN' && size > MOST_WHOLE_PAGE_BYTES) {
      checkCrc(header, this.chunks(start, end));
      const levels = this.read(Buffer.allocUnsafe(levelBytes), start);
      return { header, levels, bytes: NO_BYTES, rest: iterated(codec.inPieces(this.chunks(start + levelBytes, end))) };
    }
    if (!(Math.max(size, storedSize, data?.num_values ?? 0) <= MAX_PARQUET_PAGE_BYTES)) {
      throw new RangeError(`a page is larger than the limit of ${MAX_PARQUET_PAGE_BYTES >> 20} MB`);
    }
    const stored = this.readStored(start, storedSize);
    checkCrc(header, [stored]);
    const body = stored.subarray(levelBytes);
    const bytes = size === levelBytes ? NO_BYTES : (codec?.whole(body, size - levelBytes) ?? body);
    if (bytes.buffer !== stored.buffer) this.unpacked = bytes;
    if (bytes.length !== size - levelBytes) throw new RangeError('a page has another length than its header gives');
    return { header, levels: stored.subarray(0, levelBytes), bytes };
  }

  /** Nothing gives a header's length, and statistics can make it long. */
  private readHeader(mostBytes: number): PageHeader {
    if (!(this.position < this.end)) throw new RangeError('a column has fewer values than its row group has rows');
    const reader = { view: viewOf(this.readStored(this.position, Math.min(mostBytes, this.end - this.position))), offset: 0 };
    try {
      const header = parquetHeader(reader);
      this.position += reader.offset;
      return header;
    } catch (error) {
      if (mostBytes >= Math.min(this.end - this.position, MAX_PARQUET_PAGE_BYTES)) throw error;
      return this.readHeader(mostBytes * 16);
    }
  }

  private readStored(position: number, lengthBytes: number): Buffer {
    this.stored.reserve(lengthBytes);
    return this.read(this.stored.bytes.subarray(0, lengthBytes), position);
  }

  private read(bytes: Buffer, position: number): Buffer {
    if (position < 0 || this.file.readSome(bytes, position) < bytes.length) throw new RangeError('a page lies outside the file');
    return bytes;
  }

  private *chunks(start: number, end: number): Generator<Buffer> {
    const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
    for (let at = start; at < end; at += CHUNK_BYTES) yield this.read(chunk.subarray(0, Math.min(CHUNK_BYTES, end - at)), at);
  }
}

function checkCrc({ crc }: PageHeader, chunks: Iterable<Uint8Array>): void {
  if (crc === undefined) return;
  let found = 0;
  for (const chunk of chunks) found = crc32(chunk, found);
  if (found !== crc >>> 0) throw new RangeError("a page's checksum is wrong");
}

async function* iterated(pieces: Iterable<Uint8Array> | AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array, void> {
  yield* pieces;
}

/** Gives `bytes` and then pieces of the page's rest, in the slab, until that is at least `leastBytes` long or there are no more. */
export async function extended(bytes: Uint8Array, page: Page, leastBytes: number, slab = new Slab()): Promise<Uint8Array> {
  if (!page.rest || bytes.length >= leastBytes) return bytes;
  if (leastBytes > MAX_PARQUET_PAGE_BYTES) throw new RangeError('a value is impossibly long');
  slab.length = 0;
  slab.appendBytes(bytes);
  while (page.rest && slab.length < leastBytes) {
    const { done, value } = await page.rest.next();
    if (done) page.rest = undefined;
    else slab.appendBytes(value);
  }
  return slab.bytes.subarray(0, slab.length);
}
