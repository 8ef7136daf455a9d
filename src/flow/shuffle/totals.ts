// Group and sum. An entry holds the key, the sums in units, and last the origin of the group's first record.
import type { Integer } from '../../cell/amount.js';
import { ORIGIN_WIDTH, readEntries, type EntryShape, type EntryWriter } from './entries.js';
import { KeyIndex } from './key-index.js';
import { Overflow, type Workspace } from './overflow.js';
import type { Block } from './spool.js';
import { grown, Sums } from './sums.js';

const OVERFLOW_BUCKETS = 32;

/** The groups that are in memory. It is the combiner of a map task, and the table of a reduce task. */
export class Totals {
  private readonly shape: EntryShape;
  private readonly sumCount: number;
  private readonly keys: KeyIndex;
  private readonly sums = new Sums();
  private origins = new Float64Array(0);

  constructor(shape: EntryShape) {
    this.shape = shape;
    this.sumCount = shape.width - shape.keyWidth - ORIGIN_WIDTH;
    this.keys = new KeyIndex(shape.keyWidth);
  }

  get count(): number {
    return this.keys.count;
  }

  get sizeBytes(): number {
    return this.keys.sizeBytes + this.sums.sizeBytes + 8 * ORIGIN_WIDTH * this.count;
  }

  /** Returns whether the key is new. */
  add(entry: readonly unknown[], at: number): boolean {
    const { sums, sumCount } = this;
    const known = this.keys.count;
    const id = this.keys.intern(entry, at);
    at += this.shape.keyWidth;
    if (id === known) {
      sums.reserve((id + 1) * sumCount);
      const first = id * ORIGIN_WIDTH;
      if (first + ORIGIN_WIDTH > this.origins.length) this.origins = grown(this.origins, first, first + ORIGIN_WIDTH);
      for (let part = 0; part < ORIGIN_WIDTH; part++) this.origins[first + part] = entry[at + sumCount + part] as number;
    }
    for (let sum = 0; sum < sumCount; sum++) if (entry[at + sum] !== null) sums.add(id * sumCount + sum, entry[at + sum] as Integer);
    return id === known;
  }

  /** Yields the same array each time. */
  *entries(): Generator<unknown[]> {
    const { width, keyWidth } = this.shape;
    const entry = new Array<unknown>(width).fill(null);
    for (let id = 0; id < this.keys.count; id++) {
      this.keys.read(id, entry);
      for (let sum = 0; sum < this.sumCount; sum++) entry[keyWidth + sum] = this.sums.get(id * this.sumCount + sum);
      for (let part = 0; part < ORIGIN_WIDTH; part++) entry[width - ORIGIN_WIDTH + part] = this.origins[id * ORIGIN_WIDTH + part];
      yield entry;
    }
  }

  writeTo(writer: EntryWriter): void {
    for (const entry of this.entries()) writer.add(entry, 0);
  }
}

/**
 * Yields each key of the blocks once, with its whole sums, and undefined wherever the caller should pause.
 * Groups that do not fit in memory are dealt into smaller buckets on disk, which are then summed one by one.
 */
export function* sumBlocks(blocks: readonly Block[], shape: EntryShape, space: Workspace, depth = 1): Generator<unknown[] | undefined> {
  let totals = new Totals(shape);
  let overflow: Overflow | undefined;
  let writer: EntryWriter | undefined;
  try {
    for (const block of blocks) {
      const values = readEntries(block);
      for (let at = 0; at < values.length; at += shape.width) totals.add(values, at);
      if (totals.count > 1 && totals.sizeBytes > space.memoryBytes) {
        overflow ??= new Overflow(space, OVERFLOW_BUCKETS, depth);
        totals.writeTo((writer ??= overflow.writer(shape, 0)));
        totals = new Totals(shape);
      }
      yield undefined;
    }
    if (!overflow || !writer) return yield* totals.entries();
    totals.writeTo(writer);
    totals = new Totals(shape);
    for (const bucket of overflow.finish()) yield* sumBlocks(bucket, shape, space, depth + 1);
  } finally {
    overflow?.discard();
  }
}
