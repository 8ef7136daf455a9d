// Records in a shuffle. An entry is a fixed number of values in a flat array, its key first, so that none needs an object.
import { deserialize, serialize } from 'node:v8';
import { readBlock, type Block, type BlockSink } from './spool.js';

/** What a field of a key may hold. A bigint is one beyond the safe integers. */
export type KeyValue = string | number | bigint | boolean | null;

export interface EntryShape {
  /** How many values an entry has, and how many of them are its key. */
  width: number;
  keyWidth: number;
}

/** An entry ends in where its record came from: the number of an input, the offset of a split in it, and a line in that. */
export const ORIGIN_WIDTH = 3;

const BLOCK_BYTES = 256 << 10;
const VALUE_BYTES = 24;

/** About how much memory a value takes. */
export function weigh(value: unknown): number {
  if (typeof value === 'string') return VALUE_BYTES + 2 * value.length;
  return typeof value === 'object' && value !== null ? 4 * serialize(value).length : VALUE_BYTES;
}

/** Each level of partitioning has its own seed, or the keys of one bucket would stay together. */
function hashKey(values: readonly unknown[], at: number, keyWidth: number, seed: number): number {
  let hash = Math.imul(seed + 1, 0x9e3779b1);
  for (let field = 0; field < keyWidth; field++) {
    const text = String(values[at + field]);
    for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
    hash = Math.imul(hash ^ (hash >>> 15), 0x85ebca6b);
  }
  return (hash ^ (hash >>> 16)) >>> 1;
}

export interface Partitioning {
  sink: BlockSink;
  channel: number;
  buckets: number;
  seed: number;
  /** For all buckets' unfinished blocks together. */
  memoryBytes: number;
}

/** Deals entries into buckets by their keys. */
export class EntryWriter {
  private readonly shape: EntryShape;
  private readonly target: Partitioning;
  private readonly pending: unknown[][];
  private readonly pendingBytes: Float64Array;
  private readonly blockBytes: number;

  constructor(shape: EntryShape, target: Partitioning) {
    this.shape = shape;
    this.target = target;
    this.pending = Array.from({ length: target.buckets }, () => []);
    this.pendingBytes = new Float64Array(target.buckets);
    this.blockBytes = Math.min(BLOCK_BYTES, target.memoryBytes / target.buckets);
  }

  add(values: readonly unknown[], at: number): void {
    const { width, keyWidth } = this.shape;
    const { buckets, seed } = this.target;
    const bucket = buckets === 1 ? 0 : hashKey(values, at, keyWidth, seed) % buckets;
    const pending = this.pending[bucket];
    let bytes = this.pendingBytes[bucket];
    for (let index = at; index < at + width; index++) {
      bytes += weigh(values[index]);
      pending.push(values[index]);
    }
    this.pendingBytes[bucket] = bytes;
    if (bytes >= this.blockBytes) this.flushBucket(bucket);
  }

  flush(): void {
    for (let bucket = 0; bucket < this.pending.length; bucket++) if (this.pending[bucket].length > 0) this.flushBucket(bucket);
  }

  private flushBucket(bucket: number): void {
    const values = this.pending[bucket];
    this.target.sink.write(this.target.channel, bucket, values.length / this.shape.width, serialize(values));
    this.pending[bucket] = [];
    this.pendingBytes[bucket] = 0;
  }
}

/** The values of all entries of a block, one entry after another. */
export function readEntries(block: Block): unknown[] {
  return deserialize(readBlock(block));
}
