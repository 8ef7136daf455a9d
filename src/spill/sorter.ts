import { Slab } from '../base/bytes.js';
import { keepShape } from '../base/shapes.js';
import { identityOrder } from '../base/sort-slices.js';
import type { TaskContext } from '../base/tasks.js';
import type { CellBatch } from '../cell/batch.js';
import { COMPOUND, PUT } from '../cell/column.js';
import { type CellSink, LooseCells } from '../cell/loose-cells.js';
import type { Label, WrittenFile } from '../storefile/footer.js';
import { RunWriter } from '../storefile/run-writer.js';
import { Combiner } from './combiner.js';
import { agreeOnBounds, type ExchangeSlot } from './exchange.js';
import { chooseBounds, PARTITION_COUNT, Partitioner } from './partitioner.js';
import { arenaBytesFor, type PartedCells, Partitions, readPartitions } from './partitions.js';

/** Sorted input leaves the table this often, so that it never falls out of the processor's cache. */
const STREAMED_CELLS = 2048;
/** A sorted stretch this long is worth a run of its own, as with the parts of a job. Shorter ones are combined in memory. */
const LONG_STRETCH_CELLS = 1 << 16;
/** Unsorted input is combined in the table up to this size. Past it the table outgrows the cache, and partitions take over. */
const CACHED_TABLE_BYTES = 3 << 20;
/** The table goes on taking the cells that it knows for as long as they are this share of the input, as hot keys are. */
const LEAST_KNOWN_SHARE = 0.2;
/** Another thread's bounds are of no use if they put more than this share of the table's rows into one partition. */
const MOST_PARTITION_SHARE = 1 / 16;
/** Values that are objects would be copied to every thread. */
const MOST_EXCHANGED_RARE_BYTES = 1 << 20;
/** Keeps offsets within 31 bits. */
export const MAX_SORT_BYTES = 1 << 30;

export interface SorterOptions {
  /** Where the files go. Its owner removes what a failure leaves. */
  folder: string;
  memoryBytes: number;
  label: Label;
  /** For a sorter that may `handOver` its cells. */
  exchange?: ExchangeSlot;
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
  /** Its memory is used again after a spill, since touching fresh memory costs more than filling it. */
  private arena: Slab | undefined = undefined;
  private hasCommonBounds = false;
  private isTableWorthAsking = true;
  private indexes: Int32Array = new Int32Array(0);
  /** The cells of this sorted stretch that have left the table. */
  private streamedCells = 0;

  constructor(options: SorterOptions, context: TaskContext) {
    this.options = options;
    this.context = context;
    this.budgetBytes = Math.min(Math.ceil(options.memoryBytes), MAX_SORT_BYTES);
    keepShape(this);
  }

  get memoryBytes(): number {
    return this.combiner.table.memoryBytes + (this.partitions?.memoryBytes ?? 0);
  }

  add(cells: LooseCells): Promise<void> | undefined {
    if (this.partitions) this.addToPartitions(cells, this.partitions, this.isTableWorthAsking);
    else this.addToTable(cells);
    return this.memoryBytes > this.budgetBytes ? this.spill() : undefined;
  }

  private addToTable(cells: LooseCells): void {
    const { table } = this.combiner;
    let next = 0;
    while (next < cells.count && table.isOrdered) next = this.addInOrder(cells, next);
    if (next < cells.count) this.combiner.addAny(cells, next);
    // A few wide rows cannot be parted by row, and partitions need room for a page each.
    const isOutgrown = !table.isOrdered && table.memoryBytes > CACHED_TABLE_BYTES && table.rows.count > 8 * PARTITION_COUNT;
    if (isOutgrown && this.budgetBytes > Math.max(4 * CACHED_TABLE_BYTES, 2 * table.memoryBytes)) this.startPartitions();
  }

  private addToPartitions(cells: LooseCells, partitions: Partitions, asksTable: boolean): void {
    if (cells.count > this.indexes.length) this.indexes = new Int32Array(cells.capacity);
    const count = asksTable ? this.combiner.addKnown(cells, this.indexes) : cells.count;
    if (asksTable) this.isTableWorthAsking = count <= (1 - LEAST_KNOWN_SHARE) * cells.count;
    partitions.add(cells, asksTable ? this.indexes : allIndexes(count), count);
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

  /** The table's rows are a sample that tells where to part the rest. */
  private startPartitions(): void {
    const { exchange } = this.options;
    const { rows } = this.combiner.table;
    const order = rows.sortedIds();
    const ownBounds = chooseBounds((fraction) => rows.bytesOf(order[Math.floor(fraction * order.length)]));
    const commonBounds = exchange && agreeOnBounds(exchange, ownBounds);
    const common = commonBounds && new Partitioner(commonBounds);
    const partitionAt = (rank: number): number => common!.find(rows.slab.view, rows.offsets[order[rank]], rows.offsets[order[rank] + 1]);
    const step = Math.floor(MOST_PARTITION_SHARE * order.length);
    this.hasCommonBounds = common !== undefined;
    for (let rank = step; common && rank < order.length; rank += step) if (partitionAt(rank - step) === partitionAt(rank)) this.hasCommonBounds = false;
    this.arena ??= exchange ? Slab.over(exchange.memory, exchange.end) : new Slab(arenaBytesFor(this.budgetBytes));
    this.arena.length = exchange?.start ?? 0;
    this.partitions = new Partitions(this.hasCommonBounds ? common! : new Partitioner(ownBounds), this.arena);
    this.isTableWorthAsking = true;
  }

  /** Empties the table into the partitions, and gives those up. */
  private takePartitions(partitions: Partitions): PartedCells {
    const cells = new LooseCells();
    for (const batch of this.combiner.drain()) for (const loose of loosen(batch, cells)) this.addToPartitions(loose, partitions, false);
    this.partitions = undefined;
    return partitions.finish();
  }

  /** Combines and writes one partition after another. */
  private *writePartitions(parted: PartedCells): Generator<void> {
    const { combiner } = this;
    for (const cells of readPartitions(parted)) {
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
  spill(): Promise<void> {
    return this.runToEnd(this.partitions ? this.writePartitions(this.takePartitions(this.partitions)) : this.writeTable());
  }

  private async runToEnd(writing: Generator<void>): Promise<void> {
    while (!writing.next().done) await this.context.pause();
  }

  /** Gives up the cells that it holds, if another thread can `takeOver` them. Call it just before `finish`. */
  async handOver(): Promise<PartedCells | undefined> {
    if (!this.partitions || !this.hasCommonBounds || this.partitions.rareBytes > MOST_EXCHANGED_RARE_BYTES) return undefined;
    const parted = this.takePartitions(this.partitions);
    // An arena that had to grow has left the shared memory.
    if (parted.memory === this.options.exchange!.memory) return parted;
    await this.takeOver(parted);
    return undefined;
  }

  takeOver(parted: PartedCells): Promise<void> {
    return this.runToEnd(this.writePartitions(parted));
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

let identity: Int32Array = new Int32Array(0);

function allIndexes(count: number): Int32Array {
  return count > identity.length ? (identity = identityOrder(2 * count)) : identity;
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
