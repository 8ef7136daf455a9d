// TSV, Hive's text and CSV. They differ only in the separator, and in whether a field may start with a quote.
import { least } from '../../base/bytes.js';
import { counted } from '../messages.js';
import { WHOLE_LINES, type Part } from '../part.js';
import { SHORT_RECORD_BYTES, type RecordBatch } from '../record-batch.js';
import {
  CARRIAGE_RETURN, countLines, findControl, findEither, LINE_FEED, LINE_FEEDS, QUOTE, repeated, SPACE, type Scanner, type TextWindow,
} from './text-window.js';

const NO_BYTE = -1;
/** With short calls V8 compiles the hot loop once, having seen all of it. A long first call costs a second compile and a deoptimisation. */
const RECORDS_PER_CALL = 128;
/** A shorter first field is as quick to scan as to compare. */
const LEAST_COMPARED_BYTES = 8;

/**
 * Counts how many of `length` bytes are the same in both places, eight at a time, so it may fall short by up to seven.
 * Equal doubles have equal bytes, unless they are zeros.
 */
function sameBytes(view: DataView, left: number, right: number, length: number): number {
  const last = (length - 8) | 0;
  for (let same = 0; ; same = (same + 8) | 0) {
    const offset = least(same, last);
    const word = view.getFloat64((left + offset) | 0, true);
    if (word !== view.getFloat64((right + offset) | 0, true) || word === 0) return same;
    if (same >= last) return length;
  }
}

/** The next separator or line feed. Where the separator is a control character, it may stop at another. */
function findSeparator(view: DataView, at: number, separator: number): number {
  return separator < LINE_FEED ? findControl(view, at) : findEither(view, at, repeated(separator), LINE_FEEDS);
}

export class DelimitedScanner implements Scanner {
  /** How many fields the last record had. */
  fieldCount = 0;
  private readonly separator: Buffer;
  private readonly quote: number;
  private readonly escape: number;
  private readonly leastFields: number;
  private readonly mostFields: number;
  private readonly keepsBlankLines: boolean;
  private readonly keepsQuotedEmpty: boolean;
  // What `quoted` found.
  private fieldStart = 0;
  private fieldEnd = 0;
  private hasStrayQuote = false;

  constructor({ format, separator, escape, leastFields, mostFields, keepsQuotedEmpty = false }: Part) {
    this.separator = Buffer.from(separator);
    this.quote = format === 'csv' ? QUOTE : NO_BYTE;
    this.escape = escape?.charCodeAt(0) ?? QUOTE;
    this.leastFields = leastFields;
    this.mostFields = mostFields;
    this.keepsBlankLines = separator === WHOLE_LINES;
    this.keepsQuotedEmpty = keepsQuotedEmpty || mostFields === 1;
  }

  scan(window: TextWindow, batch: RecordBatch): void {
    while (!batch.isFull) {
      const stop = Math.min(batch.count + RECORDS_PER_CALL, batch.capacity);
      if (this.separator.length === 1) this.scanPlain(window, batch, stop);
      if (batch.count < stop && !this.scanOne(window, batch)) return;
    }
  }

  unfinished(window: TextWindow): string | undefined {
    if (window.unreadBytes === 0) return undefined;
    return "a quote is never closed. For Spark's CSV use --escape '\\', and if quotes are plain text --format tsv --sep ,";
  }

  /** The hot loop. It takes records that have just the expected fields and no escapes, and stops before any other. */
  private scanPlain(window: TextWindow, batch: RecordBatch, stop: number): void {
    const { bytes, view, limit } = window;
    const { starts, ends, offsets, lines } = batch;
    const { starts: rawStarts, ends: rawEnds } = batch.raw;
    const { quote, escape } = this;
    const separator = this.separator[0];
    const lastField = this.mostFields - 1;
    let { position, line } = window;
    let count = batch.count;
    // Where the record before has its first field, and its length with the separator.
    let keyStart = 0;
    let keyBytes = 0;
    records: while (count < stop) {
      let at = position;
      let quoteBytes = 0;
      let field = 0;
      if (lastField > 0 && bytes[at] !== quote) {
        // Sorted input repeats its first field, or much of it. A repeat gets the same slice, which the sorter need not compare.
        const same = keyBytes < LEAST_COMPARED_BYTES ? -1 : sameBytes(view, keyStart, at, keyBytes);
        if (same !== keyBytes) {
          const end = findSeparator(view, same > 0 ? at + same : at, separator);
          if (bytes[end] !== separator) break;
          keyStart = at;
          keyBytes = end + 1 - at;
        }
        starts[offsets[0] + count] = keyStart;
        ends[offsets[0] + count] = keyStart + keyBytes - 1;
        at += keyBytes;
        field = 1;
      }
      for (; ; field++) {
        let start = at;
        let end: number;
        if (bytes[at] === quote) {
          end = findEither(view, ++start, repeated(QUOTE), LINE_FEEDS);
          if (bytes[end] !== QUOTE || (escape !== QUOTE && findEither(view, start, repeated(QUOTE), repeated(escape)) < end)) break records;
          at = bytes[end + 1] === CARRIAGE_RETURN && field === lastField ? end + 2 : end + 1;
          quoteBytes += 2;
        } else {
          end = at = findSeparator(view, at, separator);
          if (field === lastField && end > start && bytes[end - 1] === CARRIAGE_RETURN) end--;
        }
        const slot = (offsets[field] + count) | 0;
        starts[slot] = start;
        ends[slot] = end;
        if (field === lastField) break;
        if (bytes[at++] !== separator) break records;
      }
      // A very short record may be an empty row, and a very long one may hold a key that is past its limit.
      if (bytes[at] !== LINE_FEED || at >= limit || at - position - quoteBytes <= lastField + 1 || at - position > SHORT_RECORD_BYTES) break;
      rawStarts[count] = position;
      rawEnds[count] = at;
      lines[count++] = line++;
      position = at + 1;
    }
    batch.count = count;
    window.position = position;
    window.line = line;
  }

  /** Takes one record of any shape. Returns false if it is not all in the window. */
  private scanOne(window: TextWindow, batch: RecordBatch): boolean {
    const { bytes, limit, position } = window;
    const { starts, ends, offsets, count } = batch;
    let fields = 0;
    let filledFields = 0;
    let at = position;
    this.hasStrayQuote = false;
    for (; ; at += this.separator.length) {
      at = bytes[at] === this.quote ? this.quoted(window, at) : this.unquoted(window, at);
      if (at >= limit) return false;
      const slot = offsets[Math.min(fields++, this.mostFields)] + count;
      starts[slot] = this.fieldStart;
      ends[slot] = this.fieldEnd;
      if (this.fieldEnd > this.fieldStart) filledFields = fields;
      if (bytes[at] === LINE_FEED) break;
    }
    this.fieldCount = fields;
    // Quotes are how a writer tells a record of empty fields from a blank line, or from a spreadsheet's empty row.
    const isEmptyRow = filledFields === 0 && !this.keepsBlankLines && !(this.keepsQuotedEmpty && fields === this.mostFields && bytes[position] === this.quote);
    const fault = this.faultOf(fields, filledFields);
    if (fault && (!isEmptyRow || this.hasStrayQuote)) window.refuse(batch, window.line, position, at, fault);
    else if (!isEmptyRow) {
      for (let field = fields; field < this.mostFields; field++) starts[offsets[field] + count] = ends[offsets[field] + count] = 0;
      batch.add(window.line, position, at);
    }
    window.line += this.quote === NO_BYTE ? 1 : countLines(window.view, position, at + 1);
    window.position = at + 1;
    return true;
  }

  private faultOf(fields: number, filledFields: number): string | undefined {
    if (this.hasStrayQuote) return "text follows a closing quote. For Spark's CSV use --escape '\\'";
    if (fields < this.leastFields) return `the record has ${counted(fields, 'field')}, not ${this.leastFields}`;
    if (filledFields <= this.mostFields) return undefined;
    const advice = this.mostFields === 2 ? '. If keys may hold the separator, use --format pairs' : '';
    return `the record has ${counted(filledFields, 'field')}, not ${this.mostFields}${advice}`;
  }

  /** Returns the place of the separator or line feed after the field. */
  private unquoted({ bytes, view }: TextWindow, start: number): number {
    let at = this.separator[0] < 0x80 ? findEither(view, start, repeated(this.separator[0]), LINE_FEEDS) : start;
    while (bytes[at] !== LINE_FEED && !this.isSeparatorAt(bytes, at)) at++;
    this.fieldStart = start;
    this.fieldEnd = bytes[at] === LINE_FEED && at > start && bytes[at - 1] === CARRIAGE_RETURN ? at - 1 : at;
    return at;
  }

  private isSeparatorAt(bytes: Buffer, at: number): boolean {
    for (let index = 0; index < this.separator.length; index++) if (bytes[at + index] !== this.separator[index]) return false;
    return true;
  }

  /** As `unquoted`, with the field unescaped into the scratch space. */
  private quoted(window: TextWindow, opening: number): number {
    const { bytes, limit } = window;
    const start = window.scratch;
    let end = start;
    let at = opening + 1;
    for (; at < limit; at++) {
      const byte = bytes[at];
      const next = bytes[at + 1];
      if (byte === QUOTE ? next === QUOTE : byte === this.escape && (next === QUOTE || next === byte)) at++;
      else if (byte === QUOTE) break;
      bytes[end++] = bytes[at];
    }
    if (at >= limit) return limit;
    const after = this.unquoted(window, at + 1);
    for (let rest = this.fieldStart; rest < this.fieldEnd; rest++) if (bytes[rest] !== SPACE) this.hasStrayQuote = true;
    this.fieldStart = start;
    this.fieldEnd = window.scratch = end;
    return after;
  }
}
