import { afterKey, Slab } from '../base/bytes.js';
import { type ColumnName, splitWholeColumn } from '../cell/keys.js';
import { Merge } from '../merge/merge.js';
import { Family, releaseAll } from '../read/family.js';
import { HeldRuns } from '../read/open-files.js';
import { closeIfAbandoned, stopWatching } from './abandoned.js';
import { BatchScan, mergedFamilies, retainView, type View } from './batch-scan.js';
import { BinaryCell, type Cell, haveSameRow, type Value } from './cell.js';
import { CellIterator } from './cell-iterator.js';
import type { RowSpill } from './row-spill.js';
import { onlyKey, type Query } from './scan-options.js';

/** What a Cell costs beside its column's name and a packed value. */
const CELL_BYTES = 128;
/** Past this many cells, `get` builds a map and does not search. */
const SEARCHED_CELLS = 16;

/** Where a row's cells are: in memory, or on disk. */
interface RowCells extends Iterable<Cell> {
  readonly size: number;
  find(column: ColumnName): Cell | undefined;
}

/** The cells of one row, as they were when it was read. One that is larger than `rowMemoryBytes` lives on local disk. */
export class Row implements Iterable<Cell> {
  /** The key as text. The parts of a tuple are joined by NUL. */
  readonly row: string;
  readonly #first: Cell;
  readonly #cells: RowCells;

  /** @internal */
  constructor(first: Cell, cells: RowCells) {
    this.row = first.row;
    this.#first = first;
    this.#cells = cells;
  }

  get parts(): string[] {
    return this.#first.parts;
  }

  get rowBytes(): Buffer {
    return this.#first.rowBytes;
  }

  /** How many cells it has. */
  get size(): number {
    return this.#cells.size;
  }

  /** The column's newest value, or undefined. */
  get(column: ColumnName): Value {
    return this.#cells.find(column)?.value;
  }

  [Symbol.iterator](): Iterator<Cell> {
    return this.#cells[Symbol.iterator]();
  }

  /** Each column's newest value. An integer past 2^53 is given as its digits, since JSON.stringify refuses a bigint. */
  toJSON(): Record<string, Value> {
    const values: Record<string, Value> = {};
    // Every name has a colon, so none can be mistaken for an object's own.
    for (const { column, value } of this) if (!(column in values)) values[column] = withoutBigints(value);
    return values;
  }
}

function withoutBigints(value: Value): Value {
  if (typeof value === 'bigint') return String(value);
  if (Array.isArray(value)) return value.map(withoutBigints);
  if (!(value instanceof Object) || Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(Object.entries(value).map(([name, member]) => [name, withoutBigints(member)]));
}

function cellsInMemory(cells: Cell[]): RowCells {
  let byColumn: Map<string, Cell> | undefined;
  return {
    size: cells.length,
    [Symbol.iterator]: () => cells.values(),
    find(column) {
      if (typeof column !== 'string' || column.includes('\ufffd')) return cells.find((cell) => cell.columnBytes.equals(Buffer.from(column)));
      if (cells.length > SEARCHED_CELLS) byColumn ??= new Map(cells.toReversed().map((cell) => [cell.column, cell]));
      return byColumn ? byColumn.get(column) : cells.find((cell) => cell.column === column);
    },
  };
}

/** Reads the row again, from the same view straight to disk, and then serves it by the same query. */
function cellsOnDisk(view: View, query: Query, spill: RowSpill): RowCells {
  const merged = mergedFamilies(view, query);
  const families = view.families.map((family, index) => {
    const runs = spill.write(new Merge([merged[index]], query.rows));
    return new Family(family, family.options, new HeldRuns(runs, () => undefined), [], family.onIgnored);
  });
  const scan = (changes: Partial<Query>): BatchScan => new BatchScan(retainView({ ...view, families }), { ...query, ...changes });
  let size = 0;
  for (let counting = scan({ isReverse: false }), batch = counting.next(); batch; batch = counting.next()) size += batch.cellCount;
  return {
    size,
    [Symbol.iterator]: () => new CellIterator(scan({})),
    find(column) {
      const { family, qualifier } = splitWholeColumn(column);
      const [found] = new CellIterator(scan({ columns: new Map([[family, [onlyKey(qualifier)]]]), isReverse: false })) as Iterable<Cell>;
      return found;
    },
  };
}

class HeldFamilies {
  private families: Family[];

  constructor(families: Family[]) {
    this.families = families;
  }

  close(): void {
    releaseAll(this.families);
    this.families = [];
  }
}

/** Groups a scan's cells into Rows. `limit` counts rows. */
export class RowIterator implements IterableIterator<Row> {
  private readonly view: View;
  private readonly memoryBytes: number;
  private readonly spill: RowSpill;
  private readonly held: HeldFamilies;
  private query: Query;
  private rowsLeft: number;
  private cells: CellIterator | undefined = undefined;
  /** The first cell of the next row, if it has been read. */
  private ahead: Cell | undefined = undefined;
  private isClosed = false;

  constructor(view: View, query: Query, memoryBytes: number, spill: RowSpill) {
    this.view = view;
    this.query = { ...query, limit: Infinity };
    this.rowsLeft = query.limit;
    this.memoryBytes = memoryBytes;
    this.spill = spill;
    closeIfAbandoned(this, (this.held = new HeldFamilies(view.families)));
  }

  [Symbol.iterator](): this {
    return this;
  }

  next(): IteratorResult<Row, undefined> {
    let row: Row | undefined;
    try {
      if (!this.isClosed && this.rowsLeft-- > 0) row = this.readRow();
    } finally {
      if (!row) this.return();
    }
    return row ? { value: row, done: false } : { value: undefined, done: true };
  }

  private readRow(): Row | undefined {
    const source = (this.cells ??= new CellIterator(new BatchScan(retainView(this.view), this.query)));
    const first = this.ahead ?? source.next().value;
    if (!first) return undefined;
    const cells: Cell[] = [];
    const packedBefore = source.packedBytes;
    let cell: Cell | undefined = first;
    for (let bytes = 0; cell && haveSameRow(cell, first); cell = source.next().value) {
      bytes += CELL_BYTES + cell.column.length * (cell instanceof BinaryCell ? 3 : 1);
      if (bytes + source.packedBytes - packedBefore > this.memoryBytes) return this.spillRow(first);
      cells.push(cell);
    }
    this.ahead = cell;
    return new Row(first, cellsInMemory(cells));
  }

  /** The scan then starts again after the row, so that the rest of it is not read twice. */
  private spillRow(first: Cell): Row {
    const { query } = this;
    const key = first.rowBytes;
    this.cells!.return();
    this.cells = this.ahead = undefined;
    this.query = { ...query, rows: query.isReverse ? { ...query.rows, stop: Slab.of(key) } : { ...query.rows, start: Slab.of(afterKey(key)) } };
    return new Row(first, cellsOnDisk(this.view, { ...query, rows: onlyKey(key) }, this.spill));
  }

  return(): IteratorReturnResult<undefined> {
    this.cells?.return();
    this.held.close();
    this.isClosed = true;
    stopWatching(this.held);
    return { value: undefined, done: true };
  }
}
