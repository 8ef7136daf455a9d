// Cells as lines of text, in large chunks. A line is a row, a column, a value and an end. All but the value come
// again and again, so each is formatted once and from then on copied as bytes.
import type { Writable } from 'node:stream';
import { Slab } from '../base/bytes.js';
import { BinaryCell, type Cell } from '../query/cell.js';
import type { TableInfo } from '../store/stats.js';
import { isAmount, scaleFinder } from './amounts.js';

/** Each piece includes the separators that go with it. */
export interface LineStyle {
  row(cell: Cell): string;
  column(cell: Cell, scale: number): string;
  /** What follows a counter's digits: always the same, or made from the timestamp. */
  end: string | ((timestamp: number) => string);
  /** A value that is no counter, and all that follows it. */
  other(cell: Cell): string;
}

const CHUNK_BYTES = 256 << 10;
/** Past this many, pieces are taken not to come again, and making a slab for each would cost more than formatting it. */
const MAX_REMEMBERED_PIECES = 4096;
const MAX_DIGITS = 10;
const ZERO = 0x30;

/** Resolves when the stream has taken the chunk, so a slow reader holds the writer back. */
export function writeTo(stream: Writable, chunk: string | Uint8Array): Promise<void> {
  return new Promise((resolve, reject) => stream.write(chunk, (error) => (error ? reject(error) : resolve())));
}

function slabOf(text: string): Slab {
  return Slab.of(Buffer.from(text));
}

export class LineWriter {
  cellCount = 0;
  private readonly lines = new Slab(CHUNK_BYTES + (CHUNK_BYTES >> 2));
  private readonly rowPiece = new Slab();
  private row: string | undefined;
  private readonly columns = new Map<string, { piece: Slab; scale: number }>();
  private readonly ends = new Map<number, Slab>();
  private readonly fixedEnd: Slab | undefined;
  private readonly scaleOf: (cell: Cell) => number;

  constructor(private readonly style: LineStyle, table: TableInfo) {
    this.scaleOf = scaleFinder(table);
    this.fixedEnd = typeof style.end === 'string' ? slabOf(style.end) : undefined;
  }

  /** Each chunk is the caller's to keep. Leaving early ends the scan. */
  *chunks(cells: IterableIterator<Cell>): Generator<Buffer> {
    try {
      while (this.fill(cells) > 0) yield this.lines.copy();
    } finally {
      cells.return?.();
    }
  }

  /** A plain function, since a loop in a generator is optimised late and poorly. */
  private fill(cells: Iterator<Cell>): number {
    const { lines } = this;
    for (lines.length = 0; lines.length < CHUNK_BYTES; this.cellCount++) {
      const { done, value: cell } = cells.next();
      if (done) break;
      this.add(cell);
    }
    return lines.length;
  }

  private add(cell: Cell): void {
    const { lines, rowPiece } = this;
    // Keys that are not UTF-8 may differ and yet have the same text, so their pieces are never reused.
    const isBinary = cell instanceof BinaryCell;
    if (isBinary || cell.row !== this.row) {
      this.row = isBinary ? undefined : cell.row;
      rowPiece.length = 0;
      rowPiece.appendText(this.style.row(cell));
    }
    lines.append(rowPiece.view, 0, rowPiece.length);
    const known = isBinary ? undefined : this.columns.get(cell.column);
    if (known) lines.append(known.piece.view, 0, known.piece.length);
    const scale = known ? known.scale : this.addNewColumn(cell, !isBinary);
    const { value } = cell;
    if (scale === 0 && typeof value === 'number' && value === (value | 0) && value >= 0) appendDigits(lines, value);
    else if (isAmount(value, scale)) lines.appendText(String(value));
    else return lines.appendText(this.style.other(cell));
    const end = this.fixedEnd ?? this.ends.get(cell.timestamp);
    if (end) lines.append(end.view, 0, end.length);
    else this.addNewEnd(cell.timestamp);
  }

  /** Returns the column's scale. */
  private addNewColumn(cell: Cell, mayRemember: boolean): number {
    const scale = this.scaleOf(cell);
    const text = this.style.column(cell, scale);
    this.lines.appendText(text);
    if (mayRemember && this.columns.size < MAX_REMEMBERED_PIECES) this.columns.set(cell.column, { piece: slabOf(text), scale });
    return scale;
  }

  private addNewEnd(timestamp: number): void {
    const text = (this.style.end as (timestamp: number) => string)(timestamp);
    this.lines.appendText(text);
    if (this.ends.size < MAX_REMEMBERED_PIECES) this.ends.set(timestamp, slabOf(text));
  }
}

/** For 0 to 2^31 - 1, with no string in between. */
function appendDigits(slab: Slab, value: number): void {
  slab.reserve(slab.length + MAX_DIGITS);
  let at = slab.length + 1;
  for (let limit = 10; limit <= value; limit *= 10) at++;
  slab.length = at;
  do {
    const rest = (value / 10) | 0;
    slab.bytes[--at] = ZERO + value - rest * 10;
    value = rest;
  } while (value > 0);
}
