// Cells on their way through Spark's shuffle, from any task to the reducer that writes their row.
import { deserialize, serialize } from 'node:v8';
import { Slab } from '../../base/bytes.js';
import { hashBytes } from '../../base/hash.js';
import type { CellBatch } from '../../cell/batch.js';
import { COMPOUND } from '../../cell/column.js';
import { LooseCells, type CellSink, type RareValue } from '../../cell/loose-cells.js';
import type { BlockSink } from '../shuffle/spool.js';

/** A cell is the lengths of its row and qualifier in 16 bits each, its value as a double, and then their bytes. */
const HEADER_BYTES = 12;
const BLOCK_BYTES = 256 << 10;
/** Not the bloom filters' seed, or the rows of one file would share their bits. */
const SEED = 0x5eed;

class Bucket {
  readonly slab = new Slab();
  count = 0;
  readonly rareValues = new Map<number, RareValue>();
  rareBytes = 0;
}

export class CellDealer implements CellSink {
  private readonly sink: BlockSink;
  private readonly channel: number;
  private readonly buckets: (Bucket | undefined)[];
  private readonly blockBytes: number;
  private puts = false;

  constructor(sink: BlockSink, channel: number, buckets: number, memoryBytes: number) {
    this.sink = sink;
    this.channel = channel;
    this.buckets = new Array(buckets).fill(undefined);
    this.blockBytes = Math.min(BLOCK_BYTES, memoryBytes / buckets / 2);
  }

  add(cells: LooseCells): undefined {
    if (cells.puts !== this.puts) this.flush();
    this.puts = cells.puts;
    const { rowView, rowStarts, rowEnds, qualifierStarts, qualifierEnds, values } = cells;
    for (let cell = 0; cell < cells.count; cell++) {
      const index = (hashBytes(rowView, rowStarts[cell], rowEnds[cell], SEED) >>> 1) % this.buckets.length;
      const bucket = (this.buckets[index] ??= new Bucket());
      const { slab } = bucket;
      slab.reserve(slab.length + HEADER_BYTES);
      slab.view.setUint16(slab.length, rowEnds[cell] - rowStarts[cell]);
      slab.view.setUint16(slab.length + 2, qualifierEnds[cell] - qualifierStarts[cell]);
      slab.view.setFloat64(slab.length + 4, values[cell]);
      slab.length += HEADER_BYTES;
      slab.append(rowView, rowStarts[cell], rowEnds[cell]);
      slab.append(cells.qualifierView, qualifierStarts[cell], qualifierEnds[cell]);
      if (Number.isNaN(values[cell])) {
        const rare = cells.rareValues.get(cell)!;
        bucket.rareValues.set(bucket.count, rare);
        if (typeof rare !== 'bigint') bucket.rareBytes += rare.length;
      }
      bucket.count++;
      if (slab.length + bucket.rareBytes >= this.blockBytes) this.flushBucket(index);
    }
    return undefined;
  }

  /** Takes sorted Increments, and returns how many there were. */
  addRun(batches: Iterable<CellBatch>): number {
    let total = 0;
    for (const batch of batches) {
      const { keyOffsets, cellOffsets, ranks, qualifiers, cellCount: count } = batch;
      const cells = Object.assign(new LooseCells(count), { count, rowView: batch.keys.view, qualifierView: qualifiers.slab.view });
      for (let row = 0, cell = 0; cell < count; cell++) {
        if (cell === cellOffsets[row + 1]) row++;
        cells.rowStarts[cell] = keyOffsets[row];
        cells.rowEnds[cell] = keyOffsets[row + 1];
        cells.qualifierStarts[cell] = qualifiers.offsets[ranks[cell]];
        cells.qualifierEnds[cell] = qualifiers.offsets[ranks[cell] + 1];
        cells.setValue(cell, batch.kinds[cell] === COMPOUND ? batch.columns[batch.values[cell]].pending!.delta : batch.values[cell]);
      }
      this.add(cells);
      total += count;
    }
    return total;
  }

  flush(): void {
    for (const index of this.buckets.keys()) this.flushBucket(index);
  }

  private flushBucket(index: number): void {
    const bucket = this.buckets[index];
    this.buckets[index] = undefined;
    if (!bucket) return;
    const { slab, count, rareValues } = bucket;
    this.sink.write(this.channel, index, count, serialize([this.puts, rareValues, slab.bytes.subarray(0, slab.length)]));
  }
}

export function cellsOf(block: Uint8Array, count: number): LooseCells {
  const [puts, rareValues, bytes] = deserialize(block) as [boolean, Map<number, RareValue>, Uint8Array];
  const { view } = Slab.of(bytes);
  const cells = Object.assign(new LooseCells(count), { count, puts, rareValues, rowView: view, qualifierView: view });
  for (let cell = 0, at = 0; cell < count; at = cells.qualifierEnds[cell++]) {
    cells.rowStarts[cell] = at + HEADER_BYTES;
    cells.rowEnds[cell] = cells.qualifierStarts[cell] = at + HEADER_BYTES + view.getUint16(at);
    cells.qualifierEnds[cell] = cells.qualifierStarts[cell] + view.getUint16(at + 2);
    cells.values[cell] = view.getFloat64(at + 4);
  }
  return cells;
}
