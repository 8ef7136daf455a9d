import { NO_BYTES, Slab, viewOf } from '../base/bytes.js';
import { MAX_QUALIFIER_BYTES, MAX_ROW_BYTES } from '../base/limits.js';
import { nameOf } from './find.js';
import { isBinary } from './options.js';
import type { Part } from './part.js';

/** Every format gives a null as this text, which is also the key of a null. */
export const NULL_TEXT = '\\N';

/** Not a power of two, so that the columns of one record fall into different sets of the processor's cache. */
export const MAX_BATCH_RECORDS = 4000;
const MAX_BATCH_FIELDS = 64_000;
/** No field of a record this short can be past the limit of a key or a qualifier. */
export const SHORT_RECORD_BYTES = Math.min(MAX_ROW_BYTES, MAX_QUALIFIER_BYTES);

/** One field of every record of a batch, as slices of memory that has slack. Numbers and dates are text too. */
export class FieldColumn {
  bytes: Buffer = NO_BYTES;
  view: DataView = viewOf(NO_BYTES);
  readonly starts: Int32Array;
  readonly ends: Int32Array;

  constructor(starts: Int32Array, ends: Int32Array) {
    this.starts = starts;
    this.ends = ends;
  }

  static constant(text: string, capacity: number): FieldColumn {
    const slab = Slab.of(Buffer.from(text));
    const column = new FieldColumn(new Int32Array(capacity), new Int32Array(capacity).fill(slab.length));
    column.pointAt(slab);
    return column;
  }

  pointAt({ bytes, view }: { bytes: Buffer; view: DataView }): void {
    this.bytes = bytes;
    this.view = view;
  }

  text(record: number): string {
    return this.bytes.toString('utf8', this.starts[record], this.ends[record]);
  }

  isNull(record: number): boolean {
    const start = this.starts[record];
    return this.ends[record] - start === 2 && this.bytes[start] === 0x5c && this.bytes[start + 1] === 0x4e;
  }
}

export interface BadRecord {
  /** As RecordBatch.lineOf gives it. */
  line: number;
  reason: string;
  raw: Buffer;
}

/** A few thousand records of one part, column by column. The reader reuses it and its memory once the visit is over. */
export class RecordBatch {
  readonly part: Part;
  readonly capacity: number;
  count = 0;
  /** One for each field of the plan. */
  readonly columns: FieldColumn[];
  /** Nonzero for each record that `reject` was called on. A visit starts with none. */
  readonly rejected: Uint8Array;
  rejectedCount = 0;
  /** Counts the batches, so that what is computed from one can be kept until the next. */
  serial = 0;
  /** Whether the text of every record is known to be short, which spares a look at the length of each key. */
  isShort = false;

  // The rest is for the formats, which fill the batch.
  /** The columns that the format fills, by the index of their field in the part. */
  readonly ownColumns = new Map<number, FieldColumn>();
  /** The slices of all own columns end to end, and then a spare column for the fields that nobody wants. */
  readonly starts: Int32Array;
  readonly ends: Int32Array;
  /** For each field of the part, where its column begins in `starts` and `ends`. One more entry gives the spare column. */
  readonly offsets: Int32Array;
  /** Each record's line, or in a binary format its number, less `lineBase`. */
  readonly lines: Int32Array;
  lineBase = 0;
  /** The lines of the file before the split. Counting them takes a read, so it waits until a message needs it. */
  linesBefore: () => number = () => 0;
  /** Each record's own text, in a text format. */
  readonly raw: FieldColumn;
  badRecords: BadRecord[] = [];

  constructor(part: Part, mostRecords = MAX_BATCH_RECORDS) {
    const wanted = new Set(part.sources.filter((source) => typeof source === 'number'));
    const capacity = Math.min(mostRecords, Math.ceil(MAX_BATCH_FIELDS / (part.sources.length + 1)));
    this.part = part;
    this.capacity = capacity;
    this.rejected = new Uint8Array(capacity);
    this.lines = new Int32Array(capacity);
    this.raw = new FieldColumn(new Int32Array(capacity), new Int32Array(capacity));
    this.starts = new Int32Array((wanted.size + 1) * capacity);
    this.ends = new Int32Array(this.starts.length);
    this.offsets = new Int32Array(part.mostFields + 1).fill(wanted.size * capacity);
    for (const index of wanted) {
      const offset = (this.offsets[index] = this.ownColumns.size * capacity);
      this.ownColumns.set(index, new FieldColumn(this.starts.subarray(offset, offset + capacity), this.ends.subarray(offset, offset + capacity)));
    }
    this.columns = part.sources.map((source) => (typeof source === 'number' ? this.ownColumns.get(source)! : FieldColumn.constant(source, capacity)));
  }

  /** Bad records count too, or a file of nothing else would pile them up. */
  get isFull(): boolean {
    return this.count + this.badRecords.length >= this.capacity;
  }

  /** Counts the record whose slices were just set. */
  add(line: number, rawStart: number, rawEnd: number): void {
    this.raw.starts[this.count] = rawStart;
    this.raw.ends[this.count] = rawEnd;
    this.lines[this.count++] = line;
    if (rawEnd - rawStart > SHORT_RECORD_BYTES) this.isShort = false;
  }

  /** The record's `file:line`. */
  locate(record: number): string {
    return this.locateLine(this.lineOf(record));
  }

  /** Counted from the start of the split. */
  lineOf(record: number): number {
    return this.lineBase + this.lines[record];
  }

  locateLine(line: number): string {
    return `${nameOf(this.part.file)}:${this.linesBefore() + line}`;
  }

  /** What a message calls a column, such as `field 3 (bytes)`. */
  describe(column: number): string {
    const source = this.part.sources[column];
    if (typeof source !== 'number') return 'a field from the path';
    const name = this.part.names?.[source];
    return `field ${source + 1}${name ? ` (${name})` : ''}`;
  }

  /** Marks a record as bad. After the visit it counts against `maxBad`, or fails the read. The reason is a sentence in lower case. */
  reject(record: number, reason: string): void {
    if (this.rejected[record]) return;
    this.rejected[record] = 1;
    this.rejectedCount++;
    const { raw } = this;
    const bytes = isBinary(this.part.format)
      ? this.columns.map((column) => column.text(record)).join('\t')
      : raw.bytes.subarray(raw.starts[record], raw.ends[record]);
    this.badRecords.push({ line: this.lineOf(record), reason, raw: Buffer.from(bytes) });
  }

  /** Closes up the records that the format itself rejected, so that no visitor sees them. */
  dropRejected(): void {
    if (this.rejectedCount === 0) return;
    const arrays = [this.lines, ...[this.raw, ...this.ownColumns.values()].flatMap(({ starts, ends }) => [starts, ends])];
    for (const array of arrays) {
      for (let record = 0, kept = 0; record < this.count; record++) if (!this.rejected[record]) array[kept++] = array[record];
    }
    this.count -= this.rejectedCount;
    this.rejected.fill(0);
    this.rejectedCount = 0;
  }

  clear(): void {
    if (this.rejectedCount > 0) this.rejected.fill(0);
    this.count = this.rejectedCount = 0;
    this.badRecords = [];
    this.isShort = !isBinary(this.part.format);
    this.serial++;
  }
}
