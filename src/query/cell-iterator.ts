import { isAscii } from 'node:buffer';
import { CellBatch } from '../cell/batch.js';
import { PUT } from '../cell/column.js';
import type { Qualifiers } from '../cell/qualifiers.js';
import { fromStoredValue } from '../cell/value.js';
import { closeIfAbandoned, stopWatching } from './abandoned.js';
import type { BatchScan } from './batch-scan.js';
import { BinaryCell, bytesIfLost, Cell } from './cell.js';

const NO_BATCH = new CellBatch();

/** The names of one family's columns by rank, made as they are met. One that is not text has no entry. */
type ColumnNames = (string | undefined)[];

export class CellIterator implements IterableIterator<Cell> {
  /** The size of the packed values that it has given. */
  packedBytes = 0;
  private readonly scan: BatchScan;
  private batch = NO_BATCH;
  /** All the batch's keys as one string, if they are ASCII. Slicing it is many times quicker than decoding each. */
  private keyText: string | undefined = undefined;
  private qualifiers: Qualifiers | undefined = undefined;
  private namesByFamily: ColumnNames[] = [];
  private names: ColumnNames = [];
  private row = -1;
  private rowText = '';
  private rowBytes: Buffer | undefined = undefined;
  private family = -1;
  private scale = 0;
  /** The highest kind of cell whose number is its value as it stands, in this row. */
  private plainKind = PUT;
  private cell = 0;
  private rowEnd = 0;

  constructor(scan: BatchScan) {
    this.scan = scan;
    closeIfAbandoned(this, scan);
  }

  [Symbol.iterator](): this {
    return this;
  }

  next(): IteratorResult<Cell, undefined> {
    // One place makes the result, so that the compiler can do without the object.
    const value = this.cell < this.rowEnd || this.nextRow() ? this.takeCell() : undefined;
    return { value, done: value === undefined } as IteratorResult<Cell, undefined>;
  }

  private takeCell(): Cell {
    const { batch } = this;
    const cell = this.cell++;
    const name = this.names[batch.ranks[cell]];
    if (name === undefined || batch.kinds[cell] > this.plainKind) return this.rareCell(cell);
    return new Cell(this.rowText, name, batch.values[cell], batch.times[cell]);
  }

  private rareCell(cell: number): Cell {
    const { batch } = this;
    const rank = batch.ranks[cell];
    let name = this.names[rank];
    let columnBytes: Buffer | undefined;
    if (name === undefined) {
      const { slab, offsets } = batch.qualifiers;
      const prefix = `${this.scan.view.families[this.family].family}:`;
      const qualifier = slab.bytes.toString('utf8', offsets[rank], offsets[rank + 1]);
      const lostBytes = bytesIfLost(qualifier, slab.bytes, offsets[rank], offsets[rank + 1]);
      name = prefix + qualifier;
      if (lostBytes) columnBytes = Buffer.concat([Buffer.from(prefix), lostBytes]);
      else this.names[rank] = name;
    }
    const stored = batch.valueOf(cell);
    if (typeof stored === 'object') this.packedBytes += stored.length;
    const plain = new Cell(this.rowText, name, fromStoredValue(stored, this.scale), batch.times[cell]);
    return this.rowBytes || columnBytes ? new BinaryCell(plain, this.rowBytes, columnBytes) : plain;
  }

  private nextRow(): boolean {
    do {
      if (++this.row >= this.batch.rowCount && !this.nextBatch()) return false;
      this.rowEnd = this.batch.cellOffsets[this.row + 1];
    } while (this.cell === this.rowEnd);
    const { batch, row, keyText } = this;
    if (batch.families[row] !== this.family) this.useFamily(batch.families[row]);
    if (keyText === undefined) this.decodeRow(batch.keyOffsets[row], batch.keyOffsets[row + 1]);
    else this.rowText = keyText.substring(batch.keyOffsets[row], batch.keyOffsets[row + 1]);
    return true;
  }

  private decodeRow(start: number, end: number): void {
    const { bytes } = this.batch.keys;
    this.rowText = bytes.toString('utf8', start, end);
    this.rowBytes = bytesIfLost(this.rowText, bytes, start, end);
    this.plainKind = this.scale === 0 && !this.rowBytes ? PUT : -1;
  }

  private useFamily(family: number): void {
    this.family = family;
    this.names = this.namesByFamily[family] ??= new Array<string | undefined>(this.batch.qualifiers.count).fill(undefined);
    this.scale = this.scan.view.families[family].options.scale;
    this.plainKind = this.scale === 0 ? PUT : -1;
  }

  private nextBatch(): boolean {
    this.batch = NO_BATCH;
    const batch = this.scan.next();
    if (!batch) {
      this.return();
      return false;
    }
    if (batch.qualifiers !== this.qualifiers) this.namesByFamily = [];
    const keys = batch.keys.contents;
    this.keyText = isAscii(keys) ? keys.toString('latin1') : undefined;
    this.batch = batch;
    this.qualifiers = batch.qualifiers;
    this.rowBytes = undefined;
    this.row = this.cell = 0;
    this.family = -1;
    return true;
  }

  /** Ends the scan. A `for` loop calls it when it is left early. */
  return(): IteratorReturnResult<undefined> {
    this.scan.close();
    stopWatching(this.scan);
    this.batch = NO_BATCH;
    this.cell = this.rowEnd = 0;
    return { value: undefined, done: true };
  }
}
