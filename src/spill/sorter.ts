import { keepShape } from '../base/shapes.js';
import type { TaskContext } from '../base/tasks.js';
import type { CellBatch } from '../cell/batch.js';
import { COMPOUND, PUT } from '../cell/column.js';
import { type CellSink, LooseCells } from '../cell/loose-cells.js';
import type { Label, WrittenFile } from '../storefile/footer.js';
import { RunWriter } from '../storefile/run-writer.js';
import { Combiner } from './combiner.js';
import { Partitions } from './partitions.js';

/** Sorted input leaves the table this often, so that it never falls out of the processor's cache. */
const STREAMED_CELLS = 2048;
/** A sorted stretch this long is worth a run of its own, as with the parts of a job. Shorter ones are combined in memory. */
const LONG_STRETCH_CELLS = 1 << 16;
/** Unsorted input is combined in the table up to this size. Past it the table outgrows the cache, and partitions take over. */
const CACHED_TABLE_BYTES = 3 << 20;
const PARTITION_COUNT = 256;
/** Keeps offsets within 31 bits. */
const MAX_MEMORY_BYTES = 1 << 30;

export interface SorterOptions {
  /** Where the files go. Its owner removes what a failure leaves. */
  folder: string;
  memoryBytes: number;
  label: Label;
}

/**
 * An external sort with a combiner, for the cells of a load. It writes sorted runs of store files. Input that is
 * already sorted by row streams straight into one run, which needs no merge.
 */
export class Sorter implements CellSink {
  private readonly options: SorterOptions;
  private readonly context: TaskContext;
  private readonly runs: WrittenFile[][] = [];
  private writer: RunWriter | undefined = undefined;
  private lastWrittenRow: Buffer | undefined = undefined;
  private readonly combiner = new Combiner();
  private readonly budgetBytes: number;
  private partitions: Partitions | undefined = undefined;
  /** The cells of this sorted stretch that have left the table. */
  private streamedCells = 0;

  constructor(options: SorterOptions, context: TaskContext) {
    this.options = options;
    this.context = context;
    this.budgetBytes = Math.min(Math.ceil(options.memoryBytes), MAX_MEMORY_BYTES);
    keepShape(this);
  }

  get memoryBytes(): number {
    return this.combiner.table.memoryBytes + (this.partitions?.memoryBytes ?? 0);
  }

  add(cells: LooseCells): Promise<void> | undefined {
    const { combiner, budgetBytes } = this;
    const { table } = combiner;
    let next = 0;
    while (next < cells.count && table.isOrdered && !this.partitions) next = this.addInOrder(cells, next);
    if (this.partitions) this.partitions.add(cells, next);
    else if (next < cells.count) combiner.addAny(cells, next);
    // A few wide rows cannot be parted by row, and partitions need room for a page each.
    const isOutgrown = !table.isOrdered && table.memoryBytes > CACHED_TABLE_BYTES && table.rows.count > 8 * PARTITION_COUNT;
    if (isOutgrown && budgetBytes > Math.max(4 * CACHED_TABLE_BYTES, 2 * table.memoryBytes)) this.startPartitions();
    return this.memoryBytes > budgetBytes ? this.spill() : undefined;
  }

  /** Adds some cells, or else empties the table or ends its order. Returns the index of the next cell. */
  private addInOrder(cells: LooseCells, first: number): number {
    const { combiner } = this;
    const { table } = combiner;
    const order = combiner.compareWithLastRow(cells, first);
    const room = STREAMED_CELLS - table.cellCount;
    // A full table takes only the rest of its last row, in steps that grow with the row.
    if (order === 0 || (order > 0 && room > 0)) return combiner.addInOrder(cells, first, Math.min(cells.count, first + Math.max(room, 1, -room >> 3)));
    const stretchCells = this.streamedCells + table.cellCount;
    this.streamedCells = order < 0 ? 0 : stretchCells;
    if (order < 0 && stretchCells < LONG_STRETCH_CELLS) table.endOrder();
    else for (const writing = this.writeTable(); !writing.next().done; );
    return first;
  }

  /** The table's rows are a sample that tells where to part the rest, and its cells are the first to go in. */
  private startPartitions(): void {
    const { rows } = this.combiner.table;
    const order = rows.sortedIds();
    const bounds = Array.from({ length: PARTITION_COUNT - 1 }, (_, index) => rows.bytesOf(order[Math.floor(((index + 1) * order.length) / PARTITION_COUNT)]));
    this.partitions = new Partitions(bounds, this.budgetBytes);
    const cells = new LooseCells();
    for (const batch of this.combiner.drain()) for (const loose of loosen(batch, cells)) this.partitions.add(loose, 0);
  }

  /** Combines and writes one partition after another. */
  private *writePartitions(partitions: Partitions): Generator<void> {
    const { combiner } = this;
    this.partitions = undefined;
    for (const cells of partitions.drain()) {
      if (cells && combiner.table.isOrdered) combiner.table.endOrder();
      if (cells) combiner.addAny(cells, 0);
      // If the sample misled, one partition may have most of the cells.
      if (!cells || combiner.table.memoryBytes > this.budgetBytes / 4) yield* this.writeTable();
    }
  }

  /** Empties the table into the current run if it follows on from it, and else into a new one. Yields after each batch. */
  private *writeTable(): Generator<void> {
    let isFirst = true;
    for (const batch of this.combiner.drain()) {
      if (isFirst && !this.followsOn(batch)) this.finishRun();
      isFirst = false;
      (this.writer ??= new RunWriter(this.options.folder, this.options.label)).add(batch);
      this.lastWrittenRow = batch.keyOf(batch.rowCount - 1);
      yield;
    }
  }

  private followsOn(batch: CellBatch): boolean {
    return this.lastWrittenRow !== undefined && batch.keyOf(0).compare(this.lastWrittenRow) > 0;
  }

  /** Frees the memory by writing what it holds. */
  async spill(): Promise<void> {
    const writing = this.partitions ? this.writePartitions(this.partitions) : this.writeTable();
    while (!writing.next().done) await this.context.pause();
  }

  private finishRun(): void {
    if (this.writer) this.runs.push(this.writer.finish());
    this.writer = undefined;
  }

  /** Returns the runs, which may overlap. They are not synced. */
  async finish(): Promise<WrittenFile[][]> {
    await this.spill();
    this.finishRun();
    return this.runs;
  }

  /** Call it in a `finally`, to let go of an unfinished file. */
  close(): void {
    this.writer?.close();
  }
}

/** A batch of a load's cells as loose ones again, in stretches of one kind. */
function* loosen(batch: CellBatch, cells: LooseCells): Generator<LooseCells> {
  const { keyOffsets, cellOffsets, ranks, qualifiers } = batch;
  cells.clear();
  cells.rowView = batch.keys.view;
  cells.qualifierView = qualifiers.slab.view;
  for (let row = 0, cell = 0; cell < batch.cellCount; cell++) {
    while (cell === cellOffsets[row + 1]) row++;
    const isPut = batch.kinds[cell] === COMPOUND ? !batch.columns[batch.values[cell]].pending : batch.kinds[cell] === PUT;
    if (cells.count === cells.capacity || isPut !== cells.puts) {
      yield cells;
      cells.clear();
      cells.puts = isPut;
    }
    const index = cells.count++;
    cells.rowStarts[index] = keyOffsets[row];
    cells.rowEnds[index] = keyOffsets[row + 1];
    cells.qualifierStarts[index] = qualifiers.offsets[ranks[cell]];
    cells.qualifierEnds[index] = qualifiers.offsets[ranks[cell] + 1];
    cells.setValue(index, batch.valueOf(cell));
  }
  yield cells;
}
