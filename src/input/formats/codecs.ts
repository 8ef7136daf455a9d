// The decompressors of Parquet and SequenceFile. Those in WebAssembly are loaded only for a file that needs them.
import { pipeline, Readable, type Transform } from 'node:stream';
import { brotliDecompressSync, createBrotliDecompress, createUnzip, unzipSync } from 'node:zlib';
import { CHUNK_BYTES } from '../byte-source.js';
import { release } from './release.js';
import { snappyInPieces } from './snappy.js';

/** `lengthBytes` is the length of the result where the format gives it, and else the most that is allowed. */
export type Decompress = (input: Uint8Array, lengthBytes: number) => Uint8Array;

export interface Codec {
  whole: Decompress;
  /** For data that is too large to hold. Each piece, of the input and of the output, is good only until the next is asked for. */
  inPieces?: (input: Iterable<Uint8Array>) => Iterable<Uint8Array> | AsyncIterable<Uint8Array>;
}

/** zstddec does not stop at damage. It gives empty pieces for ever. */
const MOST_EMPTY_PIECES = 64;

/** A stream reads ahead. */
function* copies(pieces: Iterable<Uint8Array>): Generator<Buffer> {
  for (const piece of pieces) yield Buffer.from(piece);
}

function zlibCodec(whole: typeof unzipSync, stream: (options: { chunkSize: number }) => Transform): Codec {
  return {
    // One chunk for the whole result saves joining many, but a small result should not take a large one.
    whole: (input, lengthBytes) => whole(input, { maxOutputLength: Math.max(lengthBytes, 1), chunkSize: Math.min(lengthBytes, input.length * 32) + 64 }),
    inPieces: (input) => pipeline(Readable.from(copies(input), { highWaterMark: 1 }), stream({ chunkSize: CHUNK_BYTES }), () => {}),
  };
}

function* untilDamage(pieces: Iterable<Uint8Array>): Generator<Uint8Array> {
  let emptyPieces = 0;
  for (const piece of pieces) {
    emptyPieces = piece.length === 0 ? emptyPieces + 1 : 0;
    if (emptyPieces > MOST_EMPTY_PIECES) throw new RangeError('the zstd data is damaged');
    yield piece;
    release(piece);
  }
}

/** zstddec frees its megabytes of state only at the end of its input. So a reader that stops early ends the input instead. */
function* neverCutShort(input: Iterable<Uint8Array>, decode: (wanted: Iterable<Uint8Array>) => Iterator<Uint8Array>): Generator<Uint8Array> {
  let isWanted = true;
  const pieces = decode((function* (): Generator<Uint8Array> {
    for (const piece of input) {
      if (!isWanted) return;
      yield piece;
    }
  })());
  try {
    for (let next = pieces.next(); !next.done; next = pieces.next()) yield next.value;
  } finally {
    isWanted = false;
    try {
      while (!pieces.next().done);
    } catch {
      // It complains of the early end, once it has freed everything.
    }
  }
}

async function zstdCodec(): Promise<Codec> {
  const decoder = new (await import('zstddec/stream')).ZSTDDecoder();
  await decoder.init();
  return {
    whole: (input, lengthBytes) => decoder.decode(input, Math.max(lengthBytes, 1)),
    inPieces: (input) => neverCutShort(input, (wanted) => untilDamage(decoder.decodeStreaming(wanted))),
  };
}

/** By Parquet's names. GZIP also reads zlib's own framing. Gives undefined for one that is not supported. */
export async function loadCodec(name: string): Promise<Codec | undefined> {
  if (name === 'UNCOMPRESSED') return { whole: (input) => input, inPieces: (input) => input };
  if (name === 'GZIP') return zlibCodec(unzipSync, createUnzip);
  if (name === 'BROTLI') return zlibCodec(brotliDecompressSync, createBrotliDecompress);
  if (name === 'ZSTD') return zstdCodec();
  if (name !== 'SNAPPY' && name !== 'LZ4' && name !== 'LZ4_RAW') return undefined;
  const whole = (await import('hyparquet-compressors')).compressors[name]!;
  return { whole, inPieces: name === 'SNAPPY' ? (input) => snappyInPieces(input, whole) : undefined };
}
