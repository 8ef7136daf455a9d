// The formats whose every line is a key and a count: pairs, tuples and uniq. The key is field 1 in all three.
import { shown } from '../messages.js';
import type { Part } from '../part.js';
import type { RecordBatch } from '../record-batch.js';
import { unescapeString } from './escapes.js';
import {
  BACKSLASH, CARRIAGE_RETURN, COMMA, findEither, isDigit, LINE_FEEDS, NULL_END, NULL_START, QUOTE, SPACE, type Scanner, type TextWindow,
} from './text-window.js';

export const KEY_AND_COUNT = ['key', 'count'];

const OPENING = 0x28;
const CLOSING = 0x29;
const APOSTROPHE = 0x27;
const LETTER_B = 0x62;
const LETTER_U = 0x75;
/** "None", as a big-endian word. */
const NONE = 0x4e6f6e65;

abstract class KeyCountScanner implements Scanner {
  protected keyStart = 0;
  protected keyEnd = 0;
  protected countStart = 0;
  protected countEnd = 0;
  /** The reason to give for a line that `split` turns down. */
  protected abstract expectation: string;

  protected abstract split(window: TextWindow, start: number, end: number): boolean;

  scan(window: TextWindow, batch: RecordBatch): void {
    const { bytes, view, limit } = window;
    const { starts, ends } = batch;
    const [keyOffset, countOffset] = batch.offsets;
    while (!batch.isFull) {
      const start = window.position;
      const lineFeed = findEither(view, start, LINE_FEEDS, LINE_FEEDS);
      if (lineFeed >= limit) return;
      const end = lineFeed > start && bytes[lineFeed - 1] === CARRIAGE_RETURN ? lineFeed - 1 : lineFeed;
      if (this.split(window, start, end)) {
        starts[keyOffset + batch.count] = this.keyStart;
        ends[keyOffset + batch.count] = this.keyEnd;
        starts[countOffset + batch.count] = this.countStart;
        ends[countOffset + batch.count] = this.countEnd;
        batch.add(window.line, start, end);
      } else window.refuse(batch, window.line, start, end, this.expectation);
      window.line++;
      window.position = lineFeed + 1;
    }
  }

  unfinished(): undefined {
    return undefined;
  }
}

/** Split at the last separator, so that a key may hold anything. */
export class PairScanner extends KeyCountScanner {
  protected expectation = '';
  private readonly separator: Buffer;

  constructor({ separator }: Part) {
    super();
    this.separator = Buffer.from(separator);
  }

  protected split({ bytes }: TextWindow, start: number, end: number): boolean {
    const at = this.lastSeparator(bytes, start, end);
    this.keyStart = start;
    this.keyEnd = at;
    this.countStart = at + this.separator.length;
    this.countEnd = end;
    if (at >= start && (this.countStart < end || !this.endsInCount(bytes, start, at))) return true;
    const separator = shown(this.separator.toString());
    this.expectation = at < start
      ? `the line has no ${separator} between key and count. Name the separator with --sep`
      : `the line ends in ${separator} after a number, which could be its count or a part of its key. Remove it, or use --format tsv`;
    return false;
  }

  private lastSeparator(bytes: Buffer, start: number, end: number): number {
    const { separator } = this;
    let at = end - separator.length;
    for (; at >= start; at--) {
      let matched = 0;
      while (matched < separator.length && bytes[at + matched] === separator[matched]) matched++;
      if (matched === separator.length) break;
    }
    return at;
  }

  /** With a separator after each count, every line would pass for a key with an empty count, and nothing would be loaded. */
  private endsInCount(bytes: Buffer, start: number, end: number): boolean {
    const pieces = bytes.toString('utf8', start, end).split(this.separator.toString());
    return /^[-+]?[\d.]+$/.test(pieces.slice(1).findLast((piece) => piece !== '') ?? '');
  }
}

export class UniqScanner extends KeyCountScanner {
  protected readonly expectation = 'the line is not a count, a space and a key, as uniq -c writes them';

  protected split({ bytes }: TextWindow, start: number, end: number): boolean {
    let at = start;
    while (bytes[at] === SPACE) at++;
    this.countStart = at;
    while (isDigit(bytes[at])) at++;
    this.countEnd = at;
    this.keyStart = Math.min(at + 1, end);
    this.keyEnd = end;
    return at > this.countStart && (at === end || bytes[at] === SPACE);
  }
}

/** Scala writes (key,3) with the key as it is. Python writes ('key', 3), and the space tells the two apart. */
export class TupleScanner extends KeyCountScanner {
  protected readonly expectation = "the line is not a tuple such as (key,3) or ('key', 3)";

  protected split(window: TextWindow, start: number, end: number): boolean {
    const { bytes } = window;
    if (bytes[start] !== OPENING || bytes[end - 1] !== CLOSING) return false;
    let comma = end - 1;
    while (comma > start && bytes[comma] !== COMMA) comma--;
    const isPython = bytes[comma + 1] === SPACE;
    this.keyStart = start + 1;
    this.keyEnd = comma;
    this.countStart = comma + (isPython ? 2 : 1);
    this.countEnd = end - 1;
    return comma > start && (!isPython || this.readPythonKey(window, start + 1, comma));
  }

  private readPythonKey(window: TextWindow, start: number, end: number): boolean {
    const { bytes, view } = window;
    if (end - start === 4 && view.getInt32(start) === NONE) {
      this.keyStart = NULL_START;
      this.keyEnd = NULL_END;
      return true;
    }
    const opening = bytes[start] === LETTER_B || bytes[start] === LETTER_U ? start + 1 : start;
    const quote = bytes[opening];
    if (quote !== APOSTROPHE && quote !== QUOTE) return true;
    let closing = opening + 1;
    let hasEscapes = false;
    for (; closing < end && bytes[closing] !== quote; closing++) {
      if (bytes[closing] !== BACKSLASH) continue;
      hasEscapes = true;
      closing++;
    }
    // If the string ends sooner, the tuple has more than two members.
    if (closing !== end - 1) return false;
    this.keyStart = hasEscapes ? window.scratch : opening + 1;
    if (hasEscapes && !unescapeString(window, opening + 1, closing, bytes[start] === LETTER_B)) return false;
    this.keyEnd = hasEscapes ? window.scratch : closing;
    return true;
  }
}
