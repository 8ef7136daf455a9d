// A cell as the columns of a SQL row. Integers go to SQLite as bigints, since it takes any number for a REAL.
import { isAmount, unitsOf } from '../export/amounts.js';
import { qualifierOf, rowOf } from '../export/cell-keys.js';
import { toJson } from '../export/text.js';
import { BinaryCell, type Cell } from '../query/cell.js';

export type SqlValue = string | number | bigint | Uint8Array | null;

export type ColumnReader = (cell: Cell, scale: number) => SqlValue;

function valueOf({ value }: Cell, scale: number): SqlValue {
  if (isAmount(value, scale)) return scale === 0 ? BigInt(value) : Number(value);
  if (typeof value === 'string' || typeof value === 'number' || value === null || value instanceof Uint8Array) return value;
  return value instanceof Date ? value.toJSON() : toJson(value);
}

const CELL_COLUMNS: [name: string, read: ColumnReader][] = [
  ['row', (cell) => rowOf(cell).whole],
  ['family', (cell) => cell.family],
  ['qualifier', qualifierOf],
  ['value', valueOf],
  ['units', ({ value }, scale) => (isAmount(value, scale) ? unitsOf(value) : null)],
  ['scale', (_, scale) => BigInt(scale)],
  ['timestamp', (cell) => BigInt(cell.timestamp)],
];

export const FAMILY_INDEX = CELL_COLUMNS.findIndex(([name]) => name === 'family');

/** The columns of a cell, and then `part1` to `partN`. */
export function columnsWith(partCount: number): [name: string, read: ColumnReader][] {
  let row: string | undefined;
  let parts: string[] = [];
  const partsOf = (cell: Cell): (string | Buffer)[] => {
    if (cell instanceof BinaryCell) return rowOf(cell).parts;
    if (cell.row !== row) ({ row, parts } = cell);
    return parts;
  };
  return [...CELL_COLUMNS, ...Array.from({ length: partCount }, (_, index): [string, ColumnReader] => [`part${index + 1}`, (cell) => partsOf(cell)[index] ?? null])];
}
