import { compareBytes, resized } from '../base/bytes.js';
import type { CellBatch } from '../cell/batch.js';
import { COMMIT_TIME, INCREMENT, PUT } from '../cell/column.js';
import { LOAD_RULES } from '../cell/fold.js';
import { conflictingPuts } from '../cell/keys.js';
import type { LooseCells } from '../cell/loose-cells.js';
import { CellTable } from './cell-table.js';
import { ShortStrings } from './short-strings.js';

/** Puts a load's cells into a CellTable: first their qualifiers, then their rows, then their values, each in a tight loop. */
export class Combiner {
  readonly table = new CellTable(LOAD_RULES, (row, qualifier) => {
    throw conflictingPuts(row, qualifier);
  });
  private readonly qualifiers = new ShortStrings(this.table.qualifiers);
  /** For each loose cell, its qualifier's id at first, and then its cell in the table. */
  private places = new Int32Array(0);
  private rowIds = new Int32Array(0);

  /** While the table is ordered: adds cells for as long as their rows do not descend, and returns the index of the next. */
  addInOrder(cells: LooseCells, first: number, end: number): number {
    this.reserve(cells.count);
    end = this.appendRows(cells, first, end);
    this.qualifiers.internAll(cells.qualifierView, cells.qualifierStarts, cells.qualifierEnds, first, end, this.places);
    this.table.placeInOrder(this.rowIds, this.places, first, end);
    this.addValues(cells, first, end);
    return end;
  }

  /** Once the table is not ordered: adds the rest of the cells. */
  addAny(cells: LooseCells, first: number): void {
    this.reserve(cells.count);
    this.internRows(cells, first);
    this.qualifiers.internAll(cells.qualifierView, cells.qualifierStarts, cells.qualifierEnds, first, cells.count, this.places);
    this.table.place(this.rowIds, this.places, first, cells.count);
    this.addValues(cells, first, cells.count);
  }

  /** Orders a cell's row and the table's last. */
  compareWithLastRow({ rowView, rowStarts, rowEnds }: LooseCells, index: number): number {
    const { count, slab, offsets } = this.table.rows;
    return count === 0 ? 1 : compareBytes(rowView, rowStarts[index], rowEnds[index], slab.view, offsets[count - 1], slab.length);
  }

  private reserve(count: number): void {
    if (count <= this.places.length) return;
    this.places = resized(this.places, 2 * count);
    this.rowIds = resized(this.rowIds, 2 * count);
  }

  private appendRows(cells: LooseCells, first: number, end: number): number {
    const { rowView, rowStarts, rowEnds } = cells;
    const { rowIds, table: { rows } } = this;
    const firstOrder = this.compareWithLastRow(cells, first);
    let row = rows.count - 1;
    let index = first;
    for (let start = -1, stop = -1; index < end; index++) {
      if (rowStarts[index] !== start || rowEnds[index] !== stop) {
        const order = index === first ? firstOrder : compareBytes(rowView, rowStarts[index], rowEnds[index], rowView, start, stop);
        if (order < 0) break;
        start = rowStarts[index];
        stop = rowEnds[index];
        if (order > 0) row = rows.append(rowView, start, stop);
      }
      rowIds[index] = row;
    }
    return index;
  }

  private internRows({ rowView, rowStarts, rowEnds, count }: LooseCells, first: number): void {
    const { rowIds, table: { rows } } = this;
    for (let index = first; index < count; index++) {
      const isSameSlice = index > first && rowStarts[index] === rowStarts[index - 1] && rowEnds[index] === rowEnds[index - 1];
      rowIds[index] = isSameSlice ? rowIds[index - 1] : rows.intern(rowView, rowStarts[index], rowEnds[index]);
    }
  }

  private addValues({ values, rareValues, puts }: LooseCells, first: number, end: number): void {
    const { places, table: { fold } } = this;
    const kind = puts ? PUT : INCREMENT;
    for (let index = first; index < end; index++) {
      if (Number.isNaN(values[index])) fold.addValue(places[index], kind, rareValues.get(index)!, COMMIT_TIME);
      else fold.add(places[index], kind, values[index], COMMIT_TIME);
    }
  }

  /** Empties the table. */
  *drain(): Generator<CellBatch> {
    yield* this.table.drain();
    if (this.table.qualifiers.count === 0) this.qualifiers.clear();
  }
}
