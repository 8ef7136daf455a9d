// TSV, CSV and the CSV for spreadsheets. A header must come first, so the cells are surveyed before they are written.
//
//   row | part1 ... partN [parts]   family   qualifier   [scale]   value   [type]
//
// `parts` is there if the keys differ in their number of parts, `scale` if a family has one, and `type` if a value is text.
import { StoreError } from '../base/errors.js';
import type { TaskContext } from '../base/tasks.js';
import { showKey } from '../cell/keys.js';
import { BinaryCell, type Cell } from '../query/cell.js';
import type { TableInfo } from '../store/stats.js';
import { isAmount, scaleFinder } from './amounts.js';
import { qualifierOf, rowOf } from './cell-keys.js';
import type { LineStyle } from './lines.js';
import { bareValue, escapeText, toField } from './text.js';

export type DelimitedFormat = 'tsv' | 'csv' | 'spreadsheet';

/** What a spreadsheet would run, by the list of OWASP. */
const FORMULA = /^(\s*[=+\-@＝＋－＠]|[\t\r\n])/;
const NOT_IN_TSV = /[\t\r\n]/;
const CELLS_PER_PAUSE = 1 << 14;
const MAX_CHECKED_COLUMNS = 4096;

export class Survey {
  leastParts = Infinity;
  mostParts = 1;
  hasText = false;
  hasFormulas = false;
  private row: string | undefined;
  private readonly checkedColumns = new Set<string>();
  private readonly scaleOf: (cell: Cell) => number;

  constructor(readonly format: DelimitedFormat, readonly table: TableInfo) {
    this.scaleOf = scaleFinder(table);
  }

  /** Throws if the format cannot hold one of the cells. */
  async look(cells: IterableIterator<Cell>, context: TaskContext): Promise<void> {
    try {
      while (this.lookAtSome(cells)) await context.pause();
    } finally {
      cells.return?.();
    }
  }

  private lookAtSome(cells: Iterator<Cell>): boolean {
    for (let count = 0; count < CELLS_PER_PAUSE; count++) {
      const { done, value: cell } = cells.next();
      if (done) return false;
      if (cell instanceof BinaryCell) this.refuse(cell, 'a key that is not UTF-8', 'jsonl or sqlite');
      if (cell.row !== this.row) this.lookAtRow(cell);
      if (!this.checkedColumns.has(cell.column)) this.lookAtColumn(cell);
      if (!isAmount(cell.value, this.scaleOf(cell))) this.lookAtValue(cell);
    }
    return true;
  }

  private lookAtRow(cell: Cell): void {
    const parts = (this.row = cell.row).includes('\0') ? cell.parts : [cell.row];
    this.leastParts = Math.min(this.leastParts, parts.length);
    this.mostParts = Math.max(this.mostParts, parts.length);
    for (const part of parts) this.lookAtText(cell, part);
  }

  private lookAtColumn(cell: Cell): void {
    this.lookAtText(cell, cell.family);
    this.lookAtText(cell, cell.qualifier);
    if (this.checkedColumns.size < MAX_CHECKED_COLUMNS) this.checkedColumns.add(cell.column);
  }

  private lookAtValue(cell: Cell): void {
    this.hasText = true;
    if (typeof cell.value === 'string') this.lookAtText(cell, cell.value);
    else this.refuse(cell, 'a value that is neither a counter nor text', 'jsonl or sqlite');
  }

  private lookAtText(cell: Cell, text: string): void {
    if (this.format === 'tsv' && NOT_IN_TSV.test(text)) this.refuse(cell, 'a tab or a line break', 'csv, jsonl or sqlite');
    if (this.format === 'csv') this.hasFormulas ||= FORMULA.test(text);
  }

  /** A spreadsheet is only to be looked at, so it takes anything, spelled out. */
  private refuse(cell: Cell, what: string, others: string): void {
    if (this.format !== 'spreadsheet') throw cannotHold(cell, what, this.format, others);
  }
}

export function cannotHold(cell: Cell, what: string, format: string, others: string): StoreError {
  return new StoreError('BAD_QUERY', `Row ${showKey(cell.rowBytes)}, column ${showKey(cell.columnBytes)} has ${what}, which ${format} cannot hold. Export as ${others}.`);
}

function quoted(text: string): string {
  return `"${text.replaceAll('"', '""')}"`;
}

const FIELD_WRITERS: Record<DelimitedFormat, (text: string) => string> = {
  tsv: (text) => text,
  csv: (text) => (/[",\r\n]/.test(text) ? quoted(text) : text),
  spreadsheet: (text) => quoted(FORMULA.test(text) ? `'${text}` : text),
};

export function delimitedStyle({ format, table, leastParts, mostParts, hasText }: Survey): LineStyle & { header: string } {
  const separator = format === 'tsv' ? '\t' : ',';
  const newline = format === 'spreadsheet' ? '\r\n' : '\n';
  const field = (text: string | Buffer): string => FIELD_WRITERS[format](typeof text === 'string' ? text : escapeText(text));
  const hasPartCount = leastParts < mostParts;
  const hasScale = table.families.some(({ scale }) => scale > 0);
  const endOf = (type: string): string => (hasText ? separator + type : '') + newline;
  const keyNames = mostParts === 1 ? ['row'] : Array.from({ length: mostParts }, (_, index) => `part${index + 1}`);
  const names = [...keyNames, hasPartCount && 'parts', 'family', 'qualifier', hasScale && 'scale', 'value', hasText && 'type'].filter(Boolean);
  return {
    // Without the byte order mark Excel does not read UTF-8.
    header: (format === 'spreadsheet' ? '\ufeff' : '') + names.join(separator) + newline,
    row(cell) {
      if (mostParts === 1) return field(rowOf(cell).whole) + separator;
      const { parts } = rowOf(cell);
      return parts.map(field).join(separator) + separator.repeat(mostParts - parts.length + 1) + (hasPartCount ? parts.length + separator : '');
    },
    column: (cell, scale) => [field(cell.family), field(qualifierOf(cell)), ...(hasScale ? [scale] : []), ''].join(separator),
    end: endOf('counter'),
    other({ value }) {
      if (typeof value === 'string') return field(value) + endOf('text');
      return (Number.isFinite(value) ? String(value) : field(value instanceof Date ? toField(value) : bareValue(value))) + endOf('other');
    },
  };
}
