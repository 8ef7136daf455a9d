// The stretch of text that a scanner works on.
//
//   | \N | text ... position ... limit | LF | scratch |
//
// A line feed always stands at `limit`, so a scanner's inner loops need no test for the end. Fields that must be
// unescaped are written to the scratch space, which is as large as the text. So all slices share one view.
import { SLACK_BYTES, viewOf } from '../../base/bytes.js';
import type { ByteSource } from '../byte-source.js';
import { NULL_TEXT, type RecordBatch } from '../record-batch.js';

export const LINE_FEED = 0x0a;
export const CARRIAGE_RETURN = 0x0d;
export const SPACE = 0x20;
export const QUOTE = 0x22;
export const COMMA = 0x2c;
export const BACKSLASH = 0x5c;

/** Where the text of a null lies. */
export const NULL_START = 0;
export const NULL_END = 2;
export const TEXT_START = 8;

/** Bytes past which reading cannot go on. The reader adds how far it had come. */
export class UnreadableBytes extends Error {}

export interface Scanner {
  /** Adds records until the batch is full or no whole one is left, and moves the window's `position` and `line` past them. */
  scan(window: TextWindow, batch: RecordBatch): void;
  /** What is wrong if the text ends here, or undefined if it may. */
  unfinished(window: TextWindow): string | undefined;
}

export class TextWindow {
  bytes: Buffer;
  view: DataView;
  capacity: number;
  position = TEXT_START;
  limit = TEXT_START;
  /** How many lines the current batch has passed. */
  line = 0;
  /** Where the next unescaped field goes. */
  scratch = 0;
  /** Whether the text ends at `limit`. */
  isLast = false;

  private readonly hasLines: boolean;

  /** Text in lines gets the last line feed that it may lack. A binary format is left as it is. */
  constructor(capacity: number, hasLines = true) {
    this.hasLines = hasLines;
    this.capacity = capacity;
    this.bytes = TextWindow.allocate(capacity);
    this.view = viewOf(this.bytes);
  }

  static of(text: Uint8Array, isLast: boolean): TextWindow {
    const window = new TextWindow(text.length + 1);
    window.bytes.set(text, TEXT_START);
    window.extend(text.length, isLast);
    return window;
  }

  private static allocate(capacity: number): Buffer {
    const bytes = Buffer.allocUnsafeSlow(TEXT_START + 2 * (capacity + 2 * SLACK_BYTES));
    bytes.write(NULL_TEXT, NULL_START);
    return bytes;
  }

  get unreadBytes(): number {
    return this.limit - this.position;
  }

  /** Keeps the unread text and reads more after it. Doubling keeps the rescans of one long record linear. */
  async refill(source: ByteSource): Promise<void> {
    const unread = this.bytes.subarray(this.position, this.limit);
    if (unread.length > this.capacity / 2) {
      this.bytes = TextWindow.allocate((this.capacity *= 2));
      this.view = viewOf(this.bytes);
    }
    this.bytes.set(unread, TEXT_START);
    this.position = TEXT_START;
    this.limit = TEXT_START + unread.length;
    const count = await source.read(this.bytes.subarray(this.limit, TEXT_START + this.capacity));
    this.extend(count, count === 0);
  }

  private extend(count: number, isLast: boolean): void {
    this.limit += count;
    this.isLast = isLast;
    if (isLast && this.hasLines && this.unreadBytes > 0 && this.bytes[this.limit - 1] !== LINE_FEED) this.bytes[this.limit++] = LINE_FEED;
    this.bytes.fill(LINE_FEED, this.limit, this.limit + SLACK_BYTES);
  }

  /** Empties the batch and fills it with the next records. */
  scanInto(batch: RecordBatch, scanner: Scanner): void {
    batch.clear();
    batch.lineBase += this.line;
    batch.raw.pointAt(this);
    for (const column of batch.ownColumns.values()) column.pointAt(this);
    this.line = 0;
    this.scratch = TEXT_START + this.capacity + 2 * SLACK_BYTES;
    scanner.scan(this, batch);
  }

  /** Reports text that makes no record. A line of white space is no fault. */
  refuse(batch: RecordBatch, line: number, start: number, end: number, reason: string): void {
    const raw = this.bytes.subarray(start, end);
    if (raw.some((byte) => byte > SPACE)) batch.badRecords.push({ line: batch.lineBase + line, reason, raw: Buffer.from(raw) });
  }
}

/** A byte in each of a word's four places. */
export function repeated(byte: number): number {
  return Math.imul(byte, 0x01010101);
}

// The searches test four bytes at a time. Subtracting from a byte that is too small sets its top bit, and a borrow
// can only mark bytes after the first true one. `| 0` spares V8 its checks for overflow.

/** The place of the first byte of a word that has its top bit set in `marks`. */
export function firstMarked(at: number, marks: number): number {
  return (at + ((31 - Math.clz32(marks & -marks)) >> 3)) | 0;
}

/** The place of the first byte from `at` that is one of two ASCII characters, each given `repeated`. */
export function findEither(view: DataView, at: number, first: number, second: number): number {
  for (; ; at = (at + 4) | 0) {
    const word = view.getInt32(at, true);
    const marks = (((word ^ first) - 0x01010101) | ((word ^ second) - 0x01010101)) & ~word & 0x80808080;
    if (marks !== 0) return firstMarked(at, marks);
  }
}

/** The first byte that is at most a line feed. That finds a tab or Hive's 0x01 too, with half the work of findEither. */
export function findControl(view: DataView, at: number): number {
  for (; ; at = (at + 4) | 0) {
    const word = view.getInt32(at, true);
    const marks = (word - 0x0b0b0b0b) & ~word & 0x80808080;
    if (marks !== 0) return firstMarked(at, marks);
  }
}

export const LINE_FEEDS = 0x0a0a0a0a;

/** It reads whole words, so the view needs slack. */
export function countLines(view: DataView, start: number, end: number): number {
  let count = 0;
  for (let at = start; at < end; at += 4) {
    const word = view.getInt32(at, true) ^ LINE_FEEDS;
    // Unlike the test in findEither, this one has no borrows and so marks every byte exactly.
    const found = ~(((word & 0x7f7f7f7f) + 0x7f7f7f7f) | word) & 0x80808080;
    if (found !== 0) count += Math.imul((end - at < 4 ? found << (32 - 8 * (end - at)) : found) >>> 7, 0x01010101) >>> 24;
  }
  return count;
}

export function isDigit(byte: number): boolean {
  return byte >= 0x30 && byte <= 0x39;
}
