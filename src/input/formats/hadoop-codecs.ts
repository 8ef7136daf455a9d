import { loadCodec, type Decompress } from './codecs.js';
import { snappyLength } from './snappy.js';
import { JavaReader } from './writables.js';

/** Hadoop frames Snappy and LZ4 itself: the length of a stretch, then its pieces, each after its compressed length. */
function framed(whole: Decompress, lengthOf: (piece: Uint8Array) => number): Decompress {
  return (input, mostBytes) => {
    const reader = new JavaReader(input);
    const pieces: Uint8Array[] = [];
    for (let total = 0; reader.at < reader.end; ) {
      const end = total + reader.int();
      if (end > mostBytes) throw new RangeError('a block is too large');
      while (total < end) {
        const piece = reader.slice(reader.int());
        const length = lengthOf(piece);
        if ((total += length) > end) throw new RangeError('a block is longer than it says');
        pieces.push(whole(piece, length));
      }
    }
    return pieces.length === 1 ? pieces[0] : Buffer.concat(pieces);
  };
}

/** LZ4 data does not give its length, so this adds up its runs of literals and matches. */
function lz4Length(piece: Uint8Array): number {
  let at = 0;
  const runLength = (length: number): number => {
    for (let hasMore = length === 15; hasMore; hasMore = piece[at++] === 255) length += piece[at] ?? 0;
    return length;
  };
  let length = 0;
  while (at < piece.length) {
    const token = piece[at++];
    const literals = runLength(token >> 4);
    at += literals + 2;
    length += literals + (at > piece.length ? 0 : runLength(token & 15) + 4);
  }
  return length;
}

const CODEC_NAMES = { Default: 'GZIP', Deflate: 'GZIP', Gzip: 'GZIP', ZStandard: 'ZSTD', Snappy: 'SNAPPY', Lz4: 'LZ4_RAW' };

/** What loadCodec calls each of Hadoop's classes. */
export const HADOOP_CODECS = new Map(Object.entries(CODEC_NAMES).map(([short, name]) => [`org.apache.hadoop.io.compress.${short}Codec`, name]));

export async function loadHadoopCodec(className: string): Promise<Decompress> {
  const name = HADOOP_CODECS.get(className)!;
  const { whole } = (await loadCodec(name))!;
  if (name === 'SNAPPY') return framed(whole, (piece) => snappyLength(piece).length);
  return name === 'LZ4_RAW' ? framed(whole, lz4Length) : whole;
}
