// Puts, increments and deletes as the write-ahead log holds them. Each starts with a byte that says what it is:
//
//   SET_TIME    the commit time of what follows (8)
//   SET_FAMILY  table length (1), family length (1), table, family: where what follows goes
//   any other   row length (2), qualifier length (2), row, qualifier, and then
//               for INCREMENT and PUT the value (8), and for COMPOUND a length (4) and a packed Column
import { copyBytes, Slab } from '../base/bytes.js';
import { MAX_BATCH_BYTES } from '../base/limits.js';
import { Column, COMMIT_TIME, COMPOUND, packColumn } from '../cell/column.js';
import type { FamilyName } from '../cell/family-options.js';
import { appendRow, type RowKey } from '../cell/keys.js';
import type { StoredValue } from '../cell/value.js';

// The numbers below these are the kinds of cell.
export const DELETE_FAMILY = 4;
export const DELETE_ROW = 5;
export const SET_FAMILY = 6;
export const SET_TIME = 7;

export const CHANGE_HEADER_BYTES = 5;

export function appendTime(slab: Slab, time: number): void {
  slab.reserve(slab.length + 9);
  slab.view.setUint8(slab.length, SET_TIME);
  slab.view.setFloat64(slab.length + 1, time, true);
  slab.length += 9;
}

/** Where changes go. A row's delete has the empty family. */
export class Destination implements FamilyName {
  readonly table: string;
  readonly family: string;
  readonly marker: Slab;

  constructor(table: string, family: string) {
    this.table = table;
    this.family = family;
    this.marker = Slab.of(Buffer.concat([Buffer.of(SET_FAMILY, Buffer.byteLength(table), Buffer.byteLength(family)), Buffer.from(table + family)]));
  }
}

/** The scale at which amounts for a family were turned into units. The commit is refused if the family then has another. */
export interface AssumedScale extends FamilyName {
  scale: number;
}

/** The changes of one commit. A change that is refused leaves no trace. */
export class Changes {
  readonly slab: Slab;
  scales: AssumedScale[] = [];
  private destination: Destination | undefined = undefined;
  /** The scale that was last noted for the destination. */
  private scale: number | undefined = undefined;

  constructor(capacity: number) {
    this.slab = new Slab(capacity);
  }

  /** `type` is INCREMENT or PUT. */
  addValue(destination: Destination, scale: number, type: number, row: RowKey, qualifier: Slab, value: StoredValue): void {
    const { slab } = this;
    if (typeof value === 'number') {
      this.addKeys(destination, type, row, qualifier, 8);
      slab.view.setFloat64(slab.length - 8, value, true);
    } else {
      const packed = packColumn(Column.of(type, value, COMMIT_TIME));
      this.addKeys(destination, COMPOUND, row, qualifier, 4 + packed.length);
      slab.view.setUint32(slab.length - packed.length - 4, packed.length, true);
      slab.bytes.set(packed, slab.length - packed.length);
    }
    if (scale !== this.scale) this.noteScale(destination, scale);
  }

  /** Adds a change, with room after it for its value. A delete has none. */
  addKeys(destination: Destination, type: number, row: RowKey, qualifier: Slab, valueBytes: number): void {
    const { slab } = this;
    const before = slab.length;
    try {
      if (destination !== this.destination) slab.append(destination.marker.view, 0, destination.marker.length);
      const header = slab.length;
      slab.reserve((slab.length += CHANGE_HEADER_BYTES));
      appendRow(slab, row);
      const rowEnd = slab.length;
      const end = rowEnd + qualifier.length + valueBytes;
      if (end > MAX_BATCH_BYTES) throw new RangeError(`A batch may have ${MAX_BATCH_BYTES} bytes. Commit it in parts, or use load.`);
      slab.reserve((slab.length = end));
      const { view } = slab;
      view.setUint8(header, type);
      view.setInt32(header + 1, (rowEnd - header - CHANGE_HEADER_BYTES) | (qualifier.length << 16), true);
      copyBytes(qualifier.view, 0, qualifier.length, view, rowEnd);
    } catch (error) {
      slab.length = before;
      throw error;
    }
    if (destination !== this.destination) this.scale = undefined;
    this.destination = destination;
  }

  private noteScale({ table, family }: Destination, scale: number): void {
    this.scale = scale;
    addScale(this.scales, { table, family, scale });
  }

  clear(): void {
    this.slab.length = 0;
    this.scales = [];
    this.destination = this.scale = undefined;
  }
}

export function addScale(scales: AssumedScale[], added: AssumedScale): void {
  if (!scales.some(({ table, family, scale }) => table === added.table && family === added.family && scale === added.scale)) scales.push(added);
}
