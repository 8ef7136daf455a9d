import { compareBytes } from '../base/bytes.js';
import type { TaskContext } from '../base/tasks.js';
import type { CellBatch } from '../cell/batch.js';
import { COMMIT_TIME, INCREMENT, PUT } from '../cell/column.js';
import { LOAD_RULES } from '../cell/fold.js';
import { conflictingPuts } from '../cell/keys.js';
import type { CellSink, LooseCells } from '../cell/loose-cells.js';
import type { Label, WrittenFile } from '../storefile/footer.js';
import { RunWriter } from '../storefile/run-writer.js';
import { CellTable } from './cell-table.js';

/** Sorted input leaves the table this often, so that it never falls out of the processor's cache. */
const STREAMED_CELLS = 4096;
/** A sorted stretch this long is worth a run of its own, as with the parts of a job. Shorter ones are combined in memory. */
const LONG_STRETCH_CELLS = 1 << 16;
/** Keeps the table's offsets within 31 bits. */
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
  private writer: RunWriter | undefined;
  private lastWrittenRow: Buffer | undefined;
  private readonly table = new CellTable(LOAD_RULES, (row, qualifier) => {
    throw conflictingPuts(row, qualifier);
  });
  /** While the table is ordered: the first cell of its last row, and the cells of this stretch that have left it. */
  private rowFirstCell = 0;
  private streamedCells = 0;

  constructor(options: SorterOptions, context: TaskContext) {
    this.options = options;
    this.context = context;
  }

  get memoryBytes(): number {
    return this.table.memoryBytes;
  }

  add(cells: LooseCells): Promise<void> | undefined {
    let next = 0;
    while (next < cells.count && this.table.isOrdered) next = this.addOrdered(cells, next);
    if (next < cells.count) this.addUnordered(cells, next);
    return this.table.memoryBytes > Math.min(this.options.memoryBytes, MAX_MEMORY_BYTES) ? this.spill() : undefined;
  }

  /** Adds cells until the table has to be emptied or stops being ordered, and returns the index of the next. */
  private addOrdered(cells: LooseCells, first: number): number {
    const { table } = this;
    const { rows } = table;
    const { rowView, rowStarts, rowEnds, count } = cells;
    let qualifier = 0;
    for (let index = first; index < count; index++) {
      const start = rowStarts[index];
      const end = rowEnds[index];
      if (index === first || start !== rowStarts[index - 1] || end !== rowEnds[index - 1]) {
        const order = rows.count === 0 ? 1 : compareBytes(rowView, start, end, rows.slab.view, rows.offsets[rows.count - 1], rows.slab.length);
        if (order < 0 || (order > 0 && table.cellCount >= STREAMED_CELLS)) {
          this.endStretch(order < 0);
          return index;
        }
        if (order > 0) {
          rows.append(rowView, start, end);
          this.rowFirstCell = table.cellCount;
        }
      }
      qualifier = this.qualifierOf(cells, index, first, qualifier);
      this.addValue(cells, index, table.cellInLastRow(this.rowFirstCell, qualifier));
    }
    return count;
  }

  private endStretch(isOutOfOrder: boolean): void {
    const stretchCells = this.streamedCells + this.table.cellCount;
    this.streamedCells = isOutOfOrder ? 0 : stretchCells;
    if (isOutOfOrder && stretchCells < LONG_STRETCH_CELLS) this.table.endOrder();
    else for (const _ of this.writeTable());
  }

  private addUnordered(cells: LooseCells, first: number): void {
    const { table } = this;
    const { rowView, rowStarts, rowEnds, count } = cells;
    for (let index = first, row = 0, qualifier = 0; index < count; index++) {
      if (index === first || rowStarts[index] !== rowStarts[index - 1] || rowEnds[index] !== rowEnds[index - 1]) {
        row = table.rows.intern(rowView, rowStarts[index], rowEnds[index]);
      }
      qualifier = this.qualifierOf(cells, index, first, qualifier);
      this.addValue(cells, index, table.cellAt(row, qualifier));
    }
  }

  private qualifierOf({ qualifierView, qualifierStarts: starts, qualifierEnds: ends }: LooseCells, index: number, first: number, previous: number): number {
    const isRepeated = index > first && starts[index] === starts[index - 1] && ends[index] === ends[index - 1];
    return isRepeated ? previous : this.table.qualifiers.intern(qualifierView, starts[index], ends[index]);
  }

  private addValue(cells: LooseCells, index: number, cell: number): void {
    const kind = cells.puts ? PUT : INCREMENT;
    const value = cells.values[index];
    if (Number.isNaN(value)) this.table.fold.addValue(cell, kind, cells.rareValues.get(index)!, COMMIT_TIME);
    else this.table.fold.add(cell, kind, value, COMMIT_TIME);
  }

  /** Empties the table into the current run if it follows on from it, and else into a new one. Yields after each batch. */
  private *writeTable(): Generator<void> {
    let isFirst = true;
    for (const batch of this.table.drain()) {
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
    for (const _ of this.writeTable()) await this.context.pause();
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
