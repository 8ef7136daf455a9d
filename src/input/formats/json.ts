// JSON Lines, and one JSON array of records. A record is an object, or an array whose members are named 1, 2 and so on.
// Values are slices of the text, so a number keeps its exact digits.
import { sharedLength, Slab } from '../../base/bytes.js';
import { shown } from '../messages.js';
import type { Part } from '../part.js';
import type { RecordBatch } from '../record-batch.js';
import { unescapeString } from './escapes.js';
import { findStringStop, OPEN_ARRAY, OPEN_OBJECT, passNested, passScalar, passString, TO_CLOSING } from './json-values.js';
import {
  CARRIAGE_RETURN, COMMA, countLines, findEither, LINE_FEED, LINE_FEEDS, NULL_END, NULL_START, QUOTE, SPACE,
  UnreadableBytes, type Scanner, type TextWindow,
} from './text-window.js';

const COLON = 0x3a;
const TAB = 0x09;
const LETTER_N = 0x6e;
const NO_BYTE = -1;

interface Property {
  name: Slab;
  /** Where its column begins in the batch's slices. */
  offset: number;
}

export abstract class JsonScanner implements Scanner {
  /** Planning sets this to hear of every member. */
  onMember: ((name: string, text: string) => void) | undefined = undefined;
  private readonly wanted: Property[];
  private readonly offsetsByName: Map<string, number>;
  /** Properties mostly come in the same order, so the search starts after the last hit. */
  private nextWanted = 0;
  /** The byte that no record may cross. */
  private readonly stop: number;
  // The last value that was read.
  private start = 0;
  private end = 0;
  private hasBadEscape = false;

  constructor({ names = [], format }: Part, { ownColumns, offsets }: RecordBatch) {
    this.offsetsByName = new Map([...ownColumns.keys()].sort((left, right) => left - right).map((index) => [names[index], offsets[index]]));
    this.wanted = [...this.offsetsByName].map(([name, offset]) => ({ name: Slab.of(Buffer.from(name)), offset }));
    this.stop = format === 'jsonl' ? LINE_FEED : NO_BYTE;
  }

  abstract scan(window: TextWindow, batch: RecordBatch): void;
  abstract unfinished(window: TextWindow): string | undefined;

  protected passSpace({ bytes, limit }: TextWindow, at: number): number {
    for (let byte = bytes[at]; byte <= SPACE; byte = bytes[++at]) {
      if (byte !== SPACE && byte !== TAB && byte !== CARRIAGE_RETURN && (byte !== LINE_FEED || byte === this.stop || at >= limit)) break;
    }
    return at;
  }

  /** Fills the batch's next record, without counting it. It returns a place as the functions of json-values.ts do. */
  protected readRecord(window: TextWindow, batch: RecordBatch, at: number): number {
    const { bytes } = window;
    const { starts, ends, count } = batch;
    const { wanted } = this;
    const opening = bytes[at];
    if (opening !== OPEN_OBJECT && opening !== OPEN_ARRAY) return ~at;
    for (let index = 0; index < wanted.length; index++) {
      starts[wanted[index].offset + count] = NULL_START;
      ends[wanted[index].offset + count] = NULL_END;
    }
    this.hasBadEscape = false;
    at = this.passSpace(window, at + 1);
    if (bytes[at] === opening + TO_CLOSING) return at + 1;
    for (let position = 1; ; position++) {
      let offset: number;
      if (opening === OPEN_OBJECT) {
        if (bytes[at] !== QUOTE) return ~at;
        if ((at = this.readString(window, at + 1, true)) < 0) return at;
        offset = this.offsetOfName(window.view);
        if (bytes[at] !== COLON && bytes[(at = this.passSpace(window, at))] !== COLON) return ~at;
        at = this.passSpace(window, at + 1);
      } else offset = this.offsetsByName.get(String(position)) ?? -1;
      const name = this.onMember && (opening === OPEN_OBJECT ? bytes.toString('utf8', this.start, this.end) : String(position));
      if ((at = this.readValue(window, at, offset >= 0 || name !== undefined)) < 0) return at;
      if (offset >= 0) {
        starts[offset + count] = this.start;
        ends[offset + count] = this.end;
      }
      if (name !== undefined) this.onMember!(name, bytes.toString('utf8', this.start, this.end));
      at = this.passSpace(window, at);
      if (bytes[at] !== COMMA) return bytes[at] === opening + TO_CLOSING ? at + 1 : ~at;
      at = this.passSpace(window, at + 1);
    }
  }

  /** Counts the record that was just read. */
  protected accept(window: TextWindow, batch: RecordBatch, start: number, end: number): void {
    if (this.hasBadEscape && !this.onMember) window.refuse(batch, window.line, start, end, 'a string has an unknown escape or half a surrogate pair');
    else batch.add(window.line, start, end);
  }

  protected faultAt({ bytes, view }: TextWindow, at: number): string {
    const rest = bytes.toString('utf8', at, Math.min(at + 20, findEither(view, at, LINE_FEEDS, LINE_FEEDS))).trimEnd();
    return rest === '' ? 'the JSON record is not complete at the end of its line' : `the JSON is not valid at ${shown(rest)}`;
  }

  private offsetOfName(view: DataView): number {
    const { wanted, start } = this;
    const length = this.end - start;
    for (let tries = wanted.length, index = this.nextWanted; tries > 0; tries--) {
      const { name, offset } = wanted[index];
      if (++index === wanted.length) index = 0;
      if (name.length !== length || sharedLength(view, start, name.view, 0, length) !== length) continue;
      this.nextWanted = index;
      return offset;
    }
    return -1;
  }

  private readValue(window: TextWindow, at: number, isWanted: boolean): number {
    const byte = window.bytes[at];
    if (byte === QUOTE) return this.readString(window, at + 1, isWanted);
    const end = byte === OPEN_OBJECT || byte === OPEN_ARRAY ? passNested(window, at, this.stop) : passScalar(window.bytes, at);
    this.start = byte === LETTER_N ? NULL_START : at;
    this.end = byte === LETTER_N ? NULL_END : end;
    return end;
  }

  private readString(window: TextWindow, start: number, isWanted: boolean): number {
    const stop = findStringStop(window.view, start);
    this.start = start;
    this.end = stop;
    return window.bytes[stop] === QUOTE ? stop + 1 : this.readEscaped(window, start, isWanted);
  }

  private readEscaped(window: TextWindow, start: number, isWanted: boolean): number {
    const after = passString(window, start);
    if (after < 0 || !isWanted) return after;
    this.start = window.scratch;
    if (!unescapeString(window, start, after - 1)) this.hasBadEscape = true;
    this.end = window.scratch;
    return after;
  }
}

export class JsonLinesScanner extends JsonScanner {
  scan(window: TextWindow, batch: RecordBatch): void {
    const { bytes, view, limit } = window;
    while (!batch.isFull) {
      const start = window.position;
      const after = this.readRecord(window, batch, this.passSpace(window, start));
      const at = after < 0 ? ~after : this.passSpace(window, after);
      const lineFeed = bytes[at] === LINE_FEED ? at : findEither(view, at, LINE_FEEDS, LINE_FEEDS);
      if (lineFeed >= limit) return;
      if (after >= 0 && at === lineFeed) this.accept(window, batch, start, lineFeed);
      else window.refuse(batch, window.line, start, lineFeed, `${this.faultAt(window, at)}. Give one object a line, or one array of objects`);
      window.line++;
      window.position = lineFeed + 1;
    }
  }

  unfinished(): undefined {
    return undefined;
  }
}

/** Nothing tells where the record after a fault in the syntax starts, so such a fault ends the read. */
export class JsonArrayScanner extends JsonScanner {
  private expected: 'opening' | 'first record' | 'comma' | 'record' | 'nothing' = 'opening';

  scan(window: TextWindow, batch: RecordBatch): void {
    const { bytes, limit } = window;
    while (!batch.isFull) {
      const start = this.passSpace(window, window.position);
      this.moveTo(window, start);
      if (start >= limit) return;
      const mayBeRecord = this.expected === 'record' || this.expected === 'first record';
      const end = this.readPunctuation(bytes[start]) ? start + 1 : mayBeRecord ? this.readRecord(window, batch, start) : ~start;
      if (end < 0) {
        // The records before a fault go first, as one of them may be bad too.
        if (~end >= limit || batch.count > 0 || batch.badRecords.length > 0) return;
        this.moveTo(window, ~end);
        throw new UnreadableBytes(this.faultAt(window, ~end));
      }
      if (end > start + 1) {
        this.accept(window, batch, start, end);
        this.expected = 'comma';
      }
      this.moveTo(window, end);
    }
  }

  unfinished(): string | undefined {
    return this.expected === 'nothing' || this.expected === 'opening' ? undefined : 'the JSON array is cut short';
  }

  private readPunctuation(byte: number): boolean {
    const { expected } = this;
    if (byte === COMMA && expected === 'comma') this.expected = 'record';
    else if (byte === OPEN_ARRAY && expected === 'opening') this.expected = 'first record';
    else if (byte === OPEN_ARRAY + TO_CLOSING && (expected === 'comma' || expected === 'first record')) this.expected = 'nothing';
    return this.expected !== expected;
  }

  private moveTo(window: TextWindow, position: number): void {
    window.line += countLines(window.view, window.position, position);
    window.position = position;
  }
}
