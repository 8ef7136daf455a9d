// Cells that a program makes: any iterable or async iterable, in any order.
import { Slab } from '../base/bytes.js';
import { StoreError } from '../base/errors.js';
import { describe, progressCounter } from '../base/options.js';
import type { TaskContext } from '../base/tasks.js';
import { inlineContext } from '../base/threads.js';
import { appendRow, type ColumnName, type RowKey, splitWholeColumn } from '../cell/keys.js';
import { LooseCells } from '../cell/loose-cells.js';
import { type StoredValue, toStoredValue, toUnits } from '../cell/value.js';
import { Sorter } from '../spill/sorter.js';
import type { FamilyScales, LoadSource, Output, Produced, Workspace } from './source.js';
import { chooseScale } from './target.js';

/** An Increment, or with `value` for `delta`, a Put. */
export type LoadCell = { row: RowKey; column: ColumnName } & ({ delta: number | bigint | string; value?: undefined } | { value: unknown; delta?: undefined });

export type LoadCells = Iterable<LoadCell> | AsyncIterable<LoadCell>;

const MAX_PENDING_BYTES = 1 << 20;
const MAX_KNOWN_COLUMNS = 4096;

/** Collects one family's Increments, or its Puts, until there are enough to hand to its sorter. */
class Pending {
  readonly cells = new LooseCells(1024);
  readonly keys = new Slab();
  packedBytes = 0;
  private lastRow: RowKey | undefined;

  constructor(arePuts: boolean) {
    this.cells.puts = arePuts;
  }

  /** Returns whether it is now full. */
  add(row: RowKey, qualifier: Slab, value: StoredValue): boolean {
    const { cells, keys } = this;
    const index = cells.count;
    const isSameRow = index > 0 && typeof row === 'string' && row === this.lastRow;
    cells.rowStarts[index] = isSameRow ? cells.rowStarts[index - 1] : keys.length;
    if (!isSameRow) appendRow(keys, (this.lastRow = row));
    cells.rowEnds[index] = isSameRow ? cells.rowEnds[index - 1] : keys.length;
    cells.qualifierStarts[index] = keys.length;
    keys.append(qualifier.view, 0, qualifier.length);
    cells.qualifierEnds[index] = keys.length;
    cells.setValue(index, value);
    if (typeof value === 'object') this.packedBytes += value.length;
    return ++cells.count === cells.capacity || keys.length + this.packedBytes > MAX_PENDING_BYTES;
  }

  async handTo(sorter: Sorter): Promise<void> {
    this.cells.rowView = this.cells.qualifierView = this.keys.view;
    await sorter.add(this.cells);
    this.cells.clear();
    this.keys.length = this.packedBytes = 0;
  }
}

interface FamilySink {
  family: string;
  scale: number;
  sorter: Sorter;
  increments: Pending;
  puts: Pending;
}

class CellCollector {
  records = 0;
  readonly sinks = new Map<string, FamilySink>();
  private readonly columns = new Map<string, { sink: FamilySink; qualifier: Slab }>();
  private readonly scaleOf: (family: string) => number;
  private readonly workspace: Workspace;
  private readonly context: TaskContext;

  constructor(scaleOf: (family: string) => number, workspace: Workspace) {
    this.scaleOf = scaleOf;
    this.workspace = workspace;
    this.context = inlineContext({ signal: workspace.signal, advance: progressCounter(workspace, 'read', undefined) });
  }

  /** Returns a promise when the caller must wait. */
  add(cell: LoadCell): Promise<void> | undefined {
    this.records++;
    try {
      const { row, column, delta, value } = cell;
      if ((delta === undefined) === (value === undefined)) throw new TypeError('It must have a delta or a value, and not both.');
      const { sink, qualifier } = (typeof column === 'string' && this.columns.get(column)) || this.resolve(column);
      const pending = delta === undefined ? sink.puts : sink.increments;
      const isFull = pending.add(row, qualifier, delta === undefined ? toStoredValue(value, sink.scale) : toUnits(delta, sink.scale));
      return isFull ? this.handOver(sink, pending) : undefined;
    } catch (error) {
      if (!(error instanceof TypeError || error instanceof RangeError)) throw error;
      throw new StoreError('BAD_INPUT', `Cell ${this.records} is ${describe(cell)}. ${error.message}`, { cause: error });
    }
  }

  private resolve(column: ColumnName): { sink: FamilySink; qualifier: Slab } {
    const { family, qualifier } = splitWholeColumn(column);
    if (!this.sinks.has(family)) {
      const scale = this.scaleOf(family);
      const sorter = new Sorter({ ...this.workspace, label: { family, scale } }, this.context);
      this.sinks.set(family, { family, scale, sorter, increments: new Pending(false), puts: new Pending(true) });
    }
    const resolved = { sink: this.sinks.get(family)!, qualifier: Slab.of(qualifier) };
    if (typeof column === 'string' && this.columns.size < MAX_KNOWN_COLUMNS) this.columns.set(column, resolved);
    return resolved;
  }

  /** The families share one budget, and the largest gives way. */
  private async handOver({ sorter }: FamilySink, pending: Pending): Promise<void> {
    this.context.advance(pending.keys.length + pending.packedBytes);
    await pending.handTo(sorter);
    const sorters = [...this.sinks.values()].map((sink) => sink.sorter).sort((left, right) => right.memoryBytes - left.memoryBytes);
    if (sorters.reduce((sum, { memoryBytes }) => sum + memoryBytes, 0) > this.workspace.memoryBytes) await sorters[0].spill();
    await this.context.pause();
  }

  async finish(table: string): Promise<Output[]> {
    const outputs: Output[] = [];
    for (const { family, scale, sorter, increments, puts } of this.sinks.values()) {
      await increments.handTo(sorter);
      await puts.handTo(sorter);
      outputs.push({ table, family, scale, runs: await sorter.finish() });
    }
    return outputs;
  }
}

async function collect(table: string, collector: CellCollector, addAll: () => Promise<void>): Promise<Produced> {
  try {
    await addAll();
    return { outputs: await collector.finish(table), records: collector.records, badRecords: 0, files: [], assumed: [] };
  } finally {
    for (const { sorter } of collector.sinks.values()) sorter.close();
  }
}

/** Awaiting each cell of a plain iterable would cost more than sorting it. */
async function addEach(collector: CellCollector, cells: Iterable<LoadCell>): Promise<void> {
  for (const cell of cells) {
    const wait = collector.add(cell);
    if (wait) await wait;
  }
}

/** For cells that come many at a time. */
export function produceFrom(table: string, batches: AsyncIterable<LoadCell[]>, scaleOf: (family: string) => number, workspace: Workspace): Promise<Produced> {
  const collector = new CellCollector(scaleOf, workspace);
  return collect(table, collector, async () => {
    for await (const cells of batches) await addEach(collector, cells);
  });
}

export function iterableSource(table: string, cells: LoadCells, options: { scale?: number; replace?: boolean }, known: FamilyScales): LoadSource {
  return {
    tables: [table],
    files: [],
    mapping: null,
    produce(_files, workspace) {
      const collector = new CellCollector((family) => chooseScale({ table, family }, options, known), workspace);
      return collect(table, collector, async () => {
        if (Symbol.iterator in cells) return addEach(collector, cells);
        for await (const cell of cells) {
          workspace.signal?.throwIfAborted();
          const wait = collector.add(cell);
          if (wait) await wait;
        }
      });
    },
  };
}
