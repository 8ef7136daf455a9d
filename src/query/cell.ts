import { isUtf8 } from 'node:buffer';

/** What `get` gives: a number, a bigint past 2^53, decimal text in a family with a scale, or whatever else was put. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type Value = any;

/** One version of one column. */
export class Cell {
  /** The row key as text. The parts of a tuple are joined by NUL. */
  readonly row: string;
  /** `family:qualifier`. */
  readonly column: string;
  readonly value: Value;
  /** When it was last written, in milliseconds. */
  readonly timestamp: number;

  constructor(row: string, column: string, value: Value, timestamp: number) {
    this.row = row;
    this.column = column;
    this.value = value;
    this.timestamp = timestamp;
  }

  get parts(): string[] {
    return this.row.split('\0');
  }

  get rowBytes(): Buffer {
    return Buffer.from(this.row);
  }

  get columnBytes(): Buffer {
    return Buffer.from(this.column);
  }

  get family(): string {
    return this.column.slice(0, this.column.indexOf(':'));
  }

  get qualifier(): string {
    return this.column.slice(this.column.indexOf(':') + 1);
  }
}

/** A cell whose row or qualifier is not UTF-8. Only these carry their bytes, as the text of any other gives them back. */
export class BinaryCell extends Cell {
  readonly #rowBytes: Buffer | undefined;
  readonly #columnBytes: Buffer | undefined;

  constructor({ row, column, value, timestamp }: Cell, rowBytes: Buffer | undefined, columnBytes: Buffer | undefined) {
    super(row, column, value, timestamp);
    this.#rowBytes = rowBytes;
    this.#columnBytes = columnBytes;
  }

  override get rowBytes(): Buffer {
    return Buffer.from(this.#rowBytes ?? super.rowBytes);
  }

  override get columnBytes(): Buffer {
    return Buffer.from(this.#columnBytes ?? super.columnBytes);
  }
}

/** A copy of the bytes that `text` was decoded from, if it does not give them back. */
export function bytesIfLost(text: string, source: Buffer, start: number, end: number): Buffer | undefined {
  return text.includes('\ufffd') && !isUtf8(source.subarray(start, end)) ? Buffer.from(source.subarray(start, end)) : undefined;
}

export function haveSameRow(left: Cell, right: Cell): boolean {
  return left.row === right.row && (!(left instanceof BinaryCell || right instanceof BinaryCell) || left.rowBytes.equals(right.rowBytes));
}
