// The decompressors of Parquet and SequenceFile. Import this lazily: the library compiles WebAssembly as it loads.
import { brotliDecompressSync, unzipSync } from 'node:zlib';
import { compressors } from 'hyparquet-compressors';

/** `lengthBytes` is the length of the result where the format gives it, and else the most that is allowed. */
export type Decompress = (input: Uint8Array, lengthBytes: number) => Uint8Array;

/** One chunk for the whole result saves zlib joining many, but a small result should not take a large one. */
function zlibOptions(input: Uint8Array, lengthBytes: number): { maxOutputLength: number; chunkSize: number } {
  return { maxOutputLength: Math.max(lengthBytes, 1), chunkSize: Math.min(lengthBytes, input.length * 32) + 64 };
}

/** By Parquet's names. GZIP also reads zlib's own framing. */
export const CODECS = new Map<string, Decompress>([
  ['UNCOMPRESSED', (input) => input],
  ['GZIP', (input, lengthBytes) => unzipSync(input, zlibOptions(input, lengthBytes))],
  ['BROTLI', (input, lengthBytes) => brotliDecompressSync(input, zlibOptions(input, lengthBytes))],
  ...(['SNAPPY', 'ZSTD', 'LZ4', 'LZ4_RAW'] as const).map((name): [string, Decompress] => [name, compressors[name]!]),
]);
