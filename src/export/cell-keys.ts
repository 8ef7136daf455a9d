// The keys of a cell without loss: as text where they are UTF-8, and otherwise as bytes.
import { BinaryCell, type Cell } from '../query/cell.js';
import { Key, textOrBytes } from './text.js';

export function rowOf(cell: Cell): Key {
  return new Key(cell instanceof BinaryCell ? cell.rowBytes : cell.row);
}

export function columnOf(cell: Cell): string | Buffer {
  return cell instanceof BinaryCell ? textOrBytes(cell.columnBytes) : cell.column;
}

export function qualifierOf(cell: Cell): string | Buffer {
  return cell instanceof BinaryCell ? textOrBytes(cell.columnBytes.subarray(Buffer.byteLength(cell.family) + 1)) : cell.qualifier;
}

/** Narrows a range of rows to those whose keys start with these whole parts, which unlike a tuple may be any bytes. */
export function withinParts(parts: Buffer, start: Buffer | undefined, stop: Buffer | undefined): { start: Buffer; stop: Buffer } {
  // After whole parts comes nothing or a NUL, so the first key past them has the byte 1 there.
  const end = Buffer.concat([parts, Buffer.of(1)]);
  return { start: start && start.compare(parts) > 0 ? start : parts, stop: stop && stop.compare(end) < 0 ? stop : end };
}
