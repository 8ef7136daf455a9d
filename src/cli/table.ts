// Aligned tables for a terminal.
import stringWidth from 'string-width';
import { Digits, Key, toField } from '../export/text.js';

/** Columns are measured over this many records at a time, so memory stays flat and the first lines come at once. */
const PAGE_RECORDS = 2000;
/** A longer entry pushes its own line to the right, and leaves the others alone. */
const MAX_ALIGNED_WIDTH = 72;
const MAX_BAR_WIDTH = 40;
const LEAST_BAR_WIDTH = 8;
const GAP = '  ';

interface Entry {
  text: string;
  width: number;
  isNumber: boolean;
}

const BLANK: Entry = { text: '', width: 0, isNumber: false };

/** With `screenWidth`, the last field gets a bar in the room that is left. */
export function* tableLines(names: string[], records: Iterable<unknown[]>, screenWidth?: number): Generator<string> {
  const layout = new Layout(names, screenWidth);
  let page: Entry[][][] = [];
  for (const record of records) {
    if (page.push(record.map((value) => (value instanceof Key ? value.parts : [value]).map(entryOf))) < PAGE_RECORDS) continue;
    yield* layout.lines(page);
    page = [];
  }
  if (page.length > 0) yield* layout.lines(page);
}

function entryOf(value: unknown): Entry {
  const field = toField(value);
  // Padding would hide an empty text, or spaces at its edge or in a row.
  const needsQuotes = value !== undefined && value !== null && /^$|^["\s]|\s$|\s\s/.test(field);
  const text = needsQuotes ? `"${field.replaceAll('"', '\\"')}"` : field;
  return { text, width: stringWidth(text), isNumber: typeof value === 'number' || typeof value === 'bigint' || value instanceof Digits };
}

class Layout {
  /** For each field, the width of each of its parts. They only grow. */
  private readonly widths: number[][];
  private headings: Entry[][] | undefined;
  private largest = 0;

  constructor(names: string[], private readonly screenWidth: number | undefined) {
    this.headings = names.map((name) => [entryOf(name)]);
    this.widths = names.map(() => []);
  }

  lines(page: Entry[][][]): string[] {
    const headings = this.headings?.map(([entry], field) => [{ ...entry, isNumber: page.some((record) => record[field][0].isNumber) }]);
    this.headings = undefined;
    for (const record of headings ? [headings, ...page] : page) this.measure(record);
    const lines = page.map((record) => (this.align(record) + this.bar(record)).trimEnd());
    return headings ? [this.align(headings).trimEnd(), ...lines] : lines;
  }

  private measure(record: Entry[][]): void {
    record.forEach((parts, field) => parts.forEach(({ width }, part) => {
      this.widths[field][part] = Math.max(this.widths[field][part] ?? 0, Math.min(width, MAX_ALIGNED_WIDTH));
    }));
    this.largest = Math.max(this.largest, Math.abs(Number(record.at(-1)![0].text)) || 0);
  }

  private align(record: Entry[][]): string {
    return this.widths.flatMap((widths, field) => widths.map((columnWidth, part) => {
      const { text, width, isNumber } = record[field][part] ?? BLANK;
      const padding = ' '.repeat(Math.max(0, columnWidth - width));
      return isNumber ? padding + text : text + padding;
    })).join(GAP);
  }

  /** In eighths of a character. That of a negative number is shaded. */
  private bar(record: Entry[][]): string {
    if (this.screenWidth === undefined || this.largest === 0) return '';
    const room = this.widths.flat().reduce((left, width) => left - width - GAP.length, this.screenWidth - 1);
    const value = Number(record.at(-1)![0].text);
    const eighths = Math.ceil((Math.abs(value) / this.largest) * 8 * Math.max(LEAST_BAR_WIDTH, Math.min(MAX_BAR_WIDTH, room)));
    return GAP + (value < 0 ? '░'.repeat(Math.ceil(eighths / 8)) : '█'.repeat(eighths >> 3) + ' ▏▎▍▌▋▊▉'[eighths & 7]);
  }
}
