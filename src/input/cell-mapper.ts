// The one field mapping: from a batch of records in any format to cells.
import { copyBytes, Slab } from '../base/bytes.js';
import { MAX_QUALIFIER_BYTES, MAX_ROW_BYTES } from '../base/limits.js';
import { LooseCells } from '../cell/loose-cells.js';
import { findEither } from './formats/text-window.js';
import { measuresOf, type Measures } from './measures.js';
import { FieldColumn, MAX_BATCH_RECORDS, type RecordBatch } from './record-batch.js';

/** A mapping whose fields are indexes into the columns of a batch. */
export interface CellRecipe {
  row: number[];
  /** One without a column adds 1 for each record. Each has a constant qualifier unless the recipe has a column for it. */
  measures: { column?: number; qualifier?: string }[];
  qualifier?: number;
  scale: number;
  put: boolean;
}

/**
 * With several mappers over one batch, call `check` on all and then `map` on each, so that a record that is bad for one
 * is left out of all. Both take other columns in place of the batch's own, for keys that the caller has computed.
 */
export class CellMapper {
  private readonly recipe: CellRecipe;
  private cells = new LooseCells(0);
  private readonly constants = new Slab();
  /** Where each measure's qualifier starts in `constants`, and then where the last ends. */
  private readonly constantBounds = [0];
  private readonly tuples = new Slab();
  private readonly joined = new FieldColumn(new Int32Array(MAX_BATCH_RECORDS), new Int32Array(MAX_BATCH_RECORDS));
  /** The value of a count: 1, in units. */
  private readonly one: number | bigint;
  private measures: (Measures | undefined)[] = [];
  private checkedBatch: RecordBatch | undefined = undefined;
  private checkedSerial = -1;

  constructor(recipe: CellRecipe) {
    this.recipe = recipe;
    this.one = recipe.scale <= 15 ? Number(`1e${recipe.scale}`) : 10n ** BigInt(recipe.scale);
    for (const { qualifier = '' } of recipe.measures) {
      this.constants.appendText(qualifier);
      this.constantBounds.push(this.constants.length);
    }
  }

  /** Rejects the records that cannot become cells. */
  check(batch: RecordBatch, columns: FieldColumn[] = batch.columns): void {
    if (this.checkedBatch === batch && this.checkedSerial === batch.serial) return;
    this.checkedBatch = batch;
    this.checkedSerial = batch.serial;
    const { row, qualifier, measures, scale, put } = this.recipe;
    this.measures = measures.map(({ column }) => (column === undefined ? undefined : measuresOf(batch, column, scale, put)));
    if (row.length > 1) this.joinRows(batch, row.map((index) => columns[index]));
    const areShort = batch.isShort && columns === batch.columns;
    if (!areShort || row.length > 1) rejectLong(batch, this.rowsOf(columns), MAX_ROW_BYTES, 'the row key');
    if (!areShort && qualifier !== undefined) rejectLong(batch, columns[qualifier], MAX_QUALIFIER_BYTES, 'the qualifier');
  }

  /** The cells are good until the next call, and no longer than the batch. */
  map(batch: RecordBatch, columns: FieldColumn[] = batch.columns): LooseCells {
    this.check(batch, columns);
    if (this.cells.capacity < batch.capacity * this.measures.length) this.cells = new LooseCells(batch.capacity * this.measures.length);
    const { cells, recipe } = this;
    const rows = this.rowsOf(columns);
    const qualifiers = recipe.qualifier === undefined ? undefined : columns[recipe.qualifier];
    cells.clear();
    cells.puts = recipe.put;
    cells.rowView = rows.view;
    cells.qualifierView = (qualifiers ?? this.constants).view;
    const [only] = this.measures;
    if (this.measures.length === 1 && batch.rejectedCount === 0 && only && !only.hasGaps) this.copyColumns(batch.count, rows, qualifiers, only);
    else this.gather(batch, rows, qualifiers);
    return cells;
  }

  private rowsOf(columns: FieldColumn[]): FieldColumn {
    return this.recipe.row.length > 1 ? this.joined : columns[this.recipe.row[0]];
  }

  /** Where each record makes just one cell, the columns already are the cells. */
  private copyColumns(count: number, rows: FieldColumn, qualifiers: FieldColumn | undefined, { units }: Measures): void {
    const { cells } = this;
    cells.count = count;
    cells.rowStarts.set(rows.starts.subarray(0, count));
    cells.rowEnds.set(rows.ends.subarray(0, count));
    cells.values.set(units.subarray(0, count));
    if (qualifiers) {
      cells.qualifierStarts.set(qualifiers.starts.subarray(0, count));
      cells.qualifierEnds.set(qualifiers.ends.subarray(0, count));
    } else {
      cells.qualifierStarts.fill(0, 0, count);
      cells.qualifierEnds.fill(this.constants.length, 0, count);
    }
  }

  private gather({ count, rejected }: RecordBatch, rows: FieldColumn, qualifiers: FieldColumn | undefined): void {
    const { cells, measures, constantBounds, one } = this;
    const { rowStarts, rowEnds, qualifierStarts, qualifierEnds, values } = cells;
    const plainOne = typeof one === 'number' ? one : NaN;
    let cell = 0;
    for (let record = 0; record < count; record++) {
      if (rejected[record]) continue;
      for (let index = 0; index < measures.length; index++) {
        const measure = measures[index];
        const value = (values[cell] = measure === undefined ? plainOne : measure.units[record]);
        if (Number.isNaN(value)) {
          const rare = measure === undefined ? one : measure.rare.get(record);
          if (rare === undefined) continue;
          cells.setValue(cell, rare);
        }
        rowStarts[cell] = rows.starts[record];
        rowEnds[cell] = rows.ends[record];
        qualifierStarts[cell] = qualifiers === undefined ? constantBounds[index] : qualifiers.starts[record];
        qualifierEnds[cell++] = qualifiers === undefined ? constantBounds[index + 1] : qualifiers.ends[record];
      }
    }
    cells.count = cell;
  }

  /** Joins the parts of each tuple with NUL. */
  private joinRows(batch: RecordBatch, parts: FieldColumn[]): void {
    const { tuples, joined } = this;
    let at = 0;
    for (let record = 0; record < batch.count; record++) {
      const start = (joined.starts[record] = at);
      let hasNul = false;
      for (let index = 0; index < parts.length; index++) {
        const { view, starts, ends } = parts[index];
        const length = Math.min(ends[record] - starts[record], MAX_ROW_BYTES + 1);
        tuples.reserve(at + length + 1);
        copyBytes(view, starts[record], starts[record] + length, tuples.view, at);
        tuples.bytes[at + length] = 0;
        if (findEither(tuples.view, at, 0, 0) < at + length) hasNul = true;
        at += length + 1;
      }
      joined.ends[record] = at - 1;
      if (hasNul) batch.reject(record, 'a part of the row key holds a NUL byte, which is what joins the parts');
      // A key that is too long needs only its length, to be rejected.
      if (at - start > MAX_ROW_BYTES + 1) at = start;
    }
    joined.pointAt(tuples);
  }
}

function rejectLong(batch: RecordBatch, { starts, ends }: FieldColumn, mostBytes: number, what: string): void {
  for (let record = 0, count = batch.count; record < count; record++) {
    if (ends[record] - starts[record] > mostBytes) batch.reject(record, `${what} is longer than the limit of ${mostBytes} bytes`);
  }
}
