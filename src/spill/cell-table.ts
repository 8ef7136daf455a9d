import { ByteTable } from '../base/byte-table.js';
import { emptySlots, resized } from '../base/bytes.js';
import { gather, sortByKeys } from '../base/counting-sort.js';
import { mix } from '../base/hash.js';
import { identityOrder } from '../base/sort-slices.js';
import { CellBatch } from '../cell/batch.js';
import { Fold, type FoldRules, type FoundCell, HAS_CELL, type Mishap, ROW_CLEARED } from '../cell/fold.js';
import { NO_QUALIFIERS, Qualifiers, ranksOf } from '../cell/qualifiers.js';
import type { Probe } from '../storefile/file-search.js';

const BATCH_CELLS = 2048;
const MAX_WHOLE_CELLS = 1 << 14;
/** What each costs beside its bytes, in the tables here and while it is sorted and written. */
const ROW_OVERHEAD_BYTES = 48;
const QUALIFIER_OVERHEAD_BYTES = 72;
const CELL_BYTES = 48;
/** More qualifiers than this are not kept from one filling of the table to the next. */
const KEPT_QUALIFIERS = 2048;

/**
 * The combiner: cells in memory, one for each row and qualifier, given back in order. It serves loads and the memstore.
 * Rows and qualifiers have ids, and a cell's number is its slot in the fold.
 */
export class CellTable {
  readonly rows = new ByteTable();
  readonly qualifiers = new ByteTable();
  readonly fold: Fold;
  cellCount = 0;
  /** While rows come in ascending order, they are neither hashed nor sorted. */
  isOrdered = true;
  private cellRows = new Int32Array(8);
  private cellQualifiers = new Int32Array(8);
  /** While ordered: each qualifier's latest cell, plus one. */
  private latestCells = new Int32Array(8);
  /** Once not ordered: cells by row and qualifier, plus one, with open addressing. */
  private slots = new Int32Array(0);
  /** For a row whose family was deleted, how many cells there were then. Its cells among those are dead. */
  private readonly clearedAt = new Map<number, number>();
  private sorted = { qualifiers: NO_QUALIFIERS, ranks: new Int32Array(0) as Int32Array };

  constructor(rules: FoldRules, onMishap: (row: Buffer, qualifier: Buffer, mishap: Mishap) => void) {
    this.fold = new Fold(rules, (cell, mishap) => onMishap(this.rows.bytesOf(this.cellRows[cell]), this.qualifiers.bytesOf(this.cellQualifiers[cell]), mishap));
  }

  get memoryBytes(): number {
    const { rows, qualifiers } = this;
    const keyBytes = rows.slab.length + rows.count * ROW_OVERHEAD_BYTES + 2 * qualifiers.slab.length + qualifiers.count * QUALIFIER_OVERHEAD_BYTES;
    return keyBytes + this.cellCount * CELL_BYTES + this.fold.columnBytes;
  }

  /** While ordered: turns each qualifier id in `places` into the cell for it and its row. The rows must not descend. */
  placeInOrder(rowIds: Int32Array, places: Int32Array, first: number, end: number): void {
    if (this.qualifiers.count > this.latestCells.length) this.latestCells = resized(this.latestCells, 2 * this.qualifiers.count);
    while (this.cellCount + end - first > this.cellRows.length) this.grow();
    const { latestCells, cellRows, cellQualifiers } = this;
    let { cellCount } = this;
    for (let index = first; index < end; index++) {
      const row = rowIds[index];
      const qualifier = places[index];
      let cell = latestCells[qualifier] - 1;
      if (cell < 0 || cellRows[cell] !== row) {
        cellRows[(cell = cellCount++)] = row;
        cellQualifiers[cell] = qualifier;
        latestCells[qualifier] = cellCount;
      }
      places[index] = cell;
    }
    this.cellCount = cellCount;
  }

  /** Once not ordered: the same for rows in any order. */
  place(rowIds: Int32Array, places: Int32Array, first: number, end: number): void {
    for (let index = first; index < end; index++) places[index] = this.cellAt(rowIds[index], places[index]);
  }

  /** From now on rows may come in any order. */
  endOrder(): void {
    this.isOrdered = false;
    this.rehash();
  }

  /** Once not ordered: the cell for any row and qualifier. */
  cellAt(row: number, qualifier: number): number {
    const slot = this.slotOf(row, qualifier);
    const known = this.slots[slot] - 1;
    if (known >= 0 && !this.isDead(known)) return known;
    const cell = this.addCell(row, qualifier);
    this.slots[slot] = cell + 1;
    if (this.cellCount * 2 >= this.slots.length) this.rehash();
    return cell;
  }

  /** Once not ordered: the cell for a row and qualifier, or -1 if there is none. */
  knownCellAt(row: number, qualifier: number): number {
    const cell = this.slots[this.slotOf(row, qualifier)] - 1;
    return cell < 0 || this.isDead(cell) ? -1 : cell;
  }

  clearRow(row: number): void {
    this.clearedAt.set(row, this.cellCount);
  }

  /** Once not ordered: returns HAS_CELL, having filled in `found`, and ROW_CLEARED, as they apply. */
  find({ row: rowKey, qualifier: qualifierKey }: Probe, found: FoundCell): number {
    const row = this.rows.find(rowKey.view, 0, rowKey.length);
    if (row < 0) return 0;
    const cleared = this.clearedAt.has(row) ? ROW_CLEARED : 0;
    const cell = this.knownCellAt(row, this.qualifiers.find(qualifierKey.view, 0, qualifierKey.length));
    if (cell < 0) return cleared;
    this.fold.peek(cell, found);
    return cleared | HAS_CELL;
  }

  private isDead(cell: number): boolean {
    return this.clearedAt.size > 0 && cell < (this.clearedAt.get(this.cellRows[cell]) ?? 0);
  }

  private addCell(row: number, qualifier: number): number {
    const cell = this.cellCount++;
    if (cell === this.cellRows.length) this.grow();
    this.cellRows[cell] = row;
    this.cellQualifiers[cell] = qualifier;
    return cell;
  }

  private grow(): void {
    const length = this.cellRows.length * 2;
    this.cellRows = resized(this.cellRows, length);
    this.cellQualifiers = resized(this.cellQualifiers, length);
    this.fold.reserve(length);
  }

  private slotOf(row: number, qualifier: number): number {
    const { slots, cellRows, cellQualifiers } = this;
    const mask = slots.length - 1;
    let slot = mix((Math.imul(row, 0x9e3779b1) + qualifier) | 0) & mask;
    for (let entry = slots[slot]; entry !== 0 && ((cellRows[entry - 1] ^ row) | (cellQualifiers[entry - 1] ^ qualifier)) !== 0; entry = slots[slot]) {
      slot = (slot + 1) & mask;
    }
    return slot;
  }

  private rehash(): void {
    const length = 2 ** (32 - Math.clz32(this.cellCount * 2 + 8));
    this.slots = length > this.slots.length ? emptySlots(length) : this.slots.fill(0);
    for (let cell = 0; cell < this.cellCount; cell++) this.slots[this.slotOf(this.cellRows[cell], this.cellQualifiers[cell])] = cell + 1;
  }

  /** Gives the cells in order and leaves the table empty and ordered. Each batch holds until the next is asked for. */
  *drain(): Generator<CellBatch> {
    this.rankQualifiers();
    const batch = CellBatch.take();
    if (this.moveWholeTo(batch)) {
      yield batch;
    } else {
      const rowOrder = this.isOrdered ? identityOrder(this.rows.count) : this.rows.sortedIds();
      for (const place: DrainPlace = { rowOrder, cellOrder: this.orderCells(rowOrder), row: 0, cell: 0 }; place.row < rowOrder.length; ) {
        this.fillBatch(batch, place);
        if (batch.rowCount > 0) yield batch;
      }
    }
    batch.release();
    this.reset();
  }

  private rankQualifiers(): void {
    const { slab, offsets, count } = this.qualifiers;
    if (this.sorted.qualifiers.count === count) return;
    const order = this.qualifiers.sortedIds();
    this.sorted = { qualifiers: Qualifiers.pick(slab, offsets, order), ranks: ranksOf(order) };
  }

  /** Cells that came fully sorted are a batch already, and are copied in bulk. Returns whether they were. */
  private moveWholeTo(batch: CellBatch): boolean {
    const { rows, cellCount, fold, sorted } = this;
    if (!this.isOrdered || !fold.isPlain || cellCount === 0 || cellCount > MAX_WHOLE_CELLS) return false;
    batch.reset(sorted.qualifiers);
    batch.reserve(rows.count, cellCount);
    if (!rankInOrder(this.cellRows, this.cellQualifiers, sorted.ranks, cellCount, batch)) return false;
    fold.takeFirst((batch.cellCount = cellCount), batch);
    batch.keys.appendBytes(rows.slab.contents);
    batch.keyOffsets.set(rows.offsets.subarray(0, (batch.rowCount = rows.count) + 1));
    batch.cleared.fill(0, 0, rows.count);
    return true;
  }

  private orderCells(rowOrder: Int32Array): Int32Array {
    const { cellRows, cellQualifiers, cellCount, sorted: { ranks } } = this;
    const cells = identityOrder(cellCount);
    const keys = gather(ranks, cellQualifiers.subarray(0, cellCount));
    const byQualifier = sortByKeys(cells, keys, ranks.length);
    return sortByKeys(byQualifier, gather(ranksOf(rowOrder), gather(cellRows, byQualifier, keys), keys), rowOrder.length, cells);
  }

  private fillBatch(batch: CellBatch, place: DrainPlace): void {
    const { cellRows, cellQualifiers, cellCount, fold, rows, clearedAt, sorted: { ranks, qualifiers } } = this;
    const { rowOrder, cellOrder } = place;
    let { row, cell: next } = place;
    const end = Math.min(cellCount, next + BATCH_CELLS);
    batch.reset(qualifiers);
    batch.reserve(Math.min(BATCH_CELLS, rowOrder.length), end - next);
    for (; row < rowOrder.length && batch.rowCount < BATCH_CELLS; row++) {
      const id = rowOrder[row];
      const deadBefore = clearedAt.size > 0 ? (clearedAt.get(id) ?? -1) : -1;
      for (; next < end && cellRows[cellOrder[next]] === id; next++) {
        const cell = cellOrder[next];
        if (cell < deadBefore) fold.takeColumn(cell);
        else fold.take(cell, ranks[cellQualifiers[cell]], batch);
      }
      batch.endRow(rows.slab.view, rows.offsets[id], rows.offsets[id + 1], 0, deadBefore < 0 ? 0 : 1);
      if (next === end && next < cellCount && cellRows[cellOrder[next]] === id) break;
    }
    place.row = row;
    place.cell = next;
  }

  private reset(): void {
    this.rows.clear();
    this.clearedAt.clear();
    this.latestCells.fill(0, 0, this.qualifiers.count);
    if (!this.isOrdered && this.slots.length > 16 * this.cellCount) this.slots = new Int32Array(0);
    this.cellCount = 0;
    this.isOrdered = true;
    if (this.qualifiers.count <= KEPT_QUALIFIERS && this.qualifiers.slab.length <= 32 * KEPT_QUALIFIERS) return;
    this.qualifiers.clear();
    this.sorted = { qualifiers: NO_QUALIFIERS, ranks: new Int32Array(0) };
  }
}

interface DrainPlace {
  rowOrder: Int32Array;
  cellOrder: Int32Array;
  row: number;
  cell: number;
}

/** Fills in the batch's ranks and cell offsets, and returns whether each row's ranks ascend. */
function rankInOrder(cellRows: Int32Array, cellQualifiers: Int32Array, rankOfId: Int32Array, count: number, { ranks, cellOffsets }: CellBatch): boolean {
  let disorder = 0;
  for (let cell = 0, previousRow = -1, previousRank = 0; cell < count; cell++) {
    const row = cellRows[cell];
    const rank = (ranks[cell] = rankOfId[cellQualifiers[cell]]);
    cellOffsets[row + 1] = cell + 1;
    // The sign bit is set by a cell with the same row as the one before it, and a lower rank.
    disorder |= (rank - previousRank) & (row - previousRow - 1);
    previousRow = row;
    previousRank = rank;
  }
  return disorder >= 0;
}
