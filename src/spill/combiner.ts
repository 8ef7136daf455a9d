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
    const { table } = this;
    const firstCell = table.cellCount;
    table.placeInOrder(this.rowIds, this.places, first, end);
    // A reducer's output names each column once, and then there is nothing to add up.
    const areAllNew = table.cellCount - firstCell === end - first && cells.rareValues.size === 0;
    if (areAllNew) table.fold.fillEmpty(firstCell, cells.puts ? PUT : INCREMENT, cells.values.subarray(first, end), COMMIT_TIME);
    else this.addValues(cells, first, end);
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

  /** Once the table is not ordered: adds just the cells whose column it has. Lists the others, and returns how many those are. */
  addKnown(cells: LooseCells, others: Int32Array): number {
    const { rowView, rowStarts, rowEnds, values, count } = cells;
    this.reserve(count);
    const { places, table } = this;
    const kind = cells.puts ? PUT : INCREMENT;
    this.qualifiers.internAll(cells.qualifierView, cells.qualifierStarts, cells.qualifierEnds, 0, count, places);
    let otherCount = 0;
    for (let index = 0; index < count; index++) {
      const row = table.rows.find(rowView, rowStarts[index], rowEnds[index]);
      const cell = row < 0 || Number.isNaN(values[index]) ? -1 : table.knownCellAt(row, places[index]);
      if (cell < 0) others[otherCount++] = index;
      else table.fold.add(cell, kind, values[index], COMMIT_TIME);
    }
    return otherCount;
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
    const { rowIds, places: changes, table: { rows } } = this;
    const changeCount = findChanges(rowStarts, rowEnds, first, end, changes);
    let order = this.compareWithLastRow(cells, first);
    // Each id is at first the step from the one before it.
    rowIds.fill(0, first, end)[first] = rows.count - 1;
    for (let change = 0, previous = 0; change < changeCount; change++) {
      const index = changes[change];
      if (change > 0) order = compareBytes(rowView, rowStarts[index], rowEnds[index], rowView, rowStarts[previous], rowEnds[previous]);
      if (order < 0) {
        end = index;
        break;
      }
      if (order > 0) {
        rows.append(rowView, rowStarts[index], rowEnds[index]);
        rowIds[index]++;
      }
      previous = index;
    }
    for (let index = first, row = 0; index < end; index++) rowIds[index] = row = (row + rowIds[index]) | 0;
    return end;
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

/** Lists the cells whose slice is not that of the cell before, and returns how many. It has no branch, since rows end at random. */
function findChanges(starts: Int32Array, ends: Int32Array, first: number, end: number, changes: Int32Array): number {
  let count = 0;
  for (let index = first, start = -1, stop = -1; index < end; index++) {
    const difference = (starts[index] ^ start) | (ends[index] ^ stop);
    start = starts[index];
    stop = ends[index];
    changes[count] = index;
    count = (count + ((difference | (0 - difference)) >>> 31)) | 0;
  }
  return count;
}
