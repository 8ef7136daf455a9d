import { Slab } from '../base/bytes.js';
import { StoreError } from '../base/errors.js';
import { hashBytes, secondHalf } from '../base/hash.js';
import { checkName } from '../base/names.js';
import { describe, isWholeNumber } from '../base/options.js';
import { type Amount, formatUnits, parseUnits } from '../cell/amount.js';
import { appendRow, type ColumnName, rowBytes, type RowKey, showKey } from '../cell/keys.js';
import { fromStoredValue, type StoredValue } from '../cell/value.js';
import { BatchScan } from '../query/batch-scan.js';
import type { Cell, Value } from '../query/cell.js';
import { CellIterator } from '../query/cell-iterator.js';
import { type Row, RowIterator } from '../query/row.js';
import { CELL_CHECKS, type CellOptions, onlyKey, parseQuery, type Query, SCAN_CHECKS, type ScanOptions } from '../query/scan-options.js';
import { type ColumnTotal, type RowTotal, sum, TOTAL_CHECKS, top, type TotalOptions } from '../query/totals.js';
import { EMPTY_KEY } from '../storefile/block-index.js';
import type { Probe } from '../storefile/file-search.js';
import { Columns, type ParsedColumn } from './columns.js';
import type { ReadSource } from './read-source.js';

/** Gets are synchronous, so one probe serves them all. */
const probe: Probe = { row: new Slab(), qualifier: EMPTY_KEY, qualifierSerial: 0, firstHalf: 0, secondHalf: 0 };

/** The reads of a table. One that does not exist reads as empty. */
export class TableReader {
  readonly name: string;
  /** @internal */
  readonly columns: Columns;
  readonly #source: ReadSource;

  /** @internal */
  constructor(name: string, source: ReadSource) {
    checkName(name, 'A table name');
    this.name = name;
    this.columns = new Columns(name);
    this.#source = source;
  }

  /** The column's value with every increment added, or undefined. */
  get(row: RowKey, column: ColumnName): Value {
    const parsed = this.columns.parse(column);
    const stored = this.#lookUp(row, parsed);
    return stored === undefined ? undefined : fromStoredValue(stored, parsed.family!.options.scale);
  }

  /** The value as a number: 0 if it is absent. Throws INEXACT if no number can stand for it. */
  counter(row: RowKey, column: ColumnName): number {
    const parsed = this.columns.parse(column);
    const stored = this.#lookUp(row, parsed) ?? 0;
    const scale = parsed.family?.options.scale ?? 0;
    if (typeof stored === 'number' && scale === 0) return stored;
    const number = typeof stored === 'object' ? NaN : Number(formatUnits(stored, scale));
    if (scale > 0 && parseUnits(String(number), scale) === stored) return number;
    const reason = typeof stored === 'object' ? 'is no integer' : 'a number cannot hold exactly';
    throw new StoreError('INEXACT', `Row ${showKey(rowBytes(row))}, column ${describe(column)} is ${describe(fromStoredValue(stored, scale))}, which ${reason}. Use get.`);
  }

  #lookUp(row: RowKey, column: ParsedColumn): StoredValue | undefined {
    const source = this.#source;
    const family = column.familyIn(source.tables());
    const now = family && family.options.ttlSeconds !== null ? source.now() : 0;
    probe.row.length = 0;
    appendRow(probe.row, row);
    if (!family) return undefined;
    probe.qualifier = column.qualifier;
    probe.qualifierSerial = column.serial;
    probe.firstHalf = hashBytes(probe.row.view, 0, probe.row.length, 0);
    probe.secondHalf = secondHalf[0];
    try {
      return family.get(probe, now);
    } catch (error) {
      if (source.canRetry(error)) return this.#lookUp(row, column);
      throw error;
    }
  }

  /** The row, or undefined if it has no cells. */
  row(row: RowKey, options: CellOptions = {}): Row | undefined {
    const source = this.#source;
    const query = { ...parseQuery('row', options, CELL_CHECKS), rows: onlyKey(rowBytes(row)) };
    const [found] = new RowIterator(source.view(this.name, query), query, source.rowMemoryBytes, source.rowSpill);
    return found;
  }

  /** Cells in the order of row, family and qualifier, from one snapshot. */
  scan(options: ScanOptions = {}): IterableIterator<Cell> {
    return new CellIterator(this.#batches(parseQuery('scan', options, SCAN_CHECKS)));
  }

  /** Rows in order, from one snapshot. */
  rows(options: ScanOptions = {}): IterableIterator<Row> {
    const source = this.#source;
    const query = parseQuery('rows', options, SCAN_CHECKS);
    return new RowIterator(source.view(this.name, query), query, source.rowMemoryBytes, source.rowSpill);
  }

  /** The exact sum of the integers that a scan would give. With `by`, one sum for each key part or column, in key order. */
  sum(options?: ScanOptions & { by?: undefined }): Amount;
  sum(options: ScanOptions & { by: number }): RowTotal[];
  sum(options: ScanOptions & { by: 'column' }): ColumnTotal[];
  sum(options?: TotalOptions): Amount | RowTotal[] | ColumnTotal[];
  sum(options: TotalOptions = {}): Amount | RowTotal[] | ColumnTotal[] {
    return sum(this.#batches(parseQuery('sum', options, TOTAL_CHECKS)), options);
  }

  /** The rows with the largest sums, ties by key. With `by`, the key parts or columns with the largest. */
  top(count: number, options?: ScanOptions & { by?: number }): RowTotal[];
  top(count: number, options: ScanOptions & { by: 'column' }): ColumnTotal[];
  top(count: number, options?: TotalOptions): RowTotal[] | ColumnTotal[];
  top(count: number, options: TotalOptions = {}): RowTotal[] | ColumnTotal[] {
    isWholeNumber(0)(count, 'The count of top');
    return top(this.#batches(parseQuery('top', options, TOTAL_CHECKS)), count, options);
  }

  #batches(query: Query): BatchScan {
    return new BatchScan(this.#source.view(this.name, query), query);
  }
}
