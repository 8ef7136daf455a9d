// One key part of a roll-up. Each record's value becomes a small integer once, and every projection groups by those.
import { ByteTable } from '../../base/byte-table.js';
import { Slab } from '../../base/bytes.js';
import { FieldColumn, MAX_BATCH_RECORDS, NULL_TEXT, type RecordBatch } from '../../input/index.js';
import { shown } from '../../input/messages.js';
import type { KeyPart } from './spec.js';
import { labelOf, TIME_FORMS, type TimeUnit, type WallClock } from './time-buckets.js';

const NULL_KEY = Slab.of(Buffer.from(NULL_TEXT));
const SHORT_BYTES = 12;
const CACHE_BITS = 12;
/** Three words of a value, and then its id above its length. */
const CACHE_WIDTH = 4;
const LENGTH_BITS = 4;
const LENGTH_MASK = (1 << LENGTH_BITS) - 1;
/** Keeps the first N bytes of a word, for N from -8 up, so that a value's three words need no branch. */
const WORD_MASKS = Int32Array.from({ length: 9 + SHORT_BYTES }, (_, index) => (index >= 12 ? -1 : index <= 8 ? 0 : (1 << (8 * (index - 8))) - 1));

export class KeyColumn {
  readonly values = new ByteTable();
  /** Of the current batch's records. */
  readonly ids = new Int32Array(MAX_BATCH_RECORDS);
  /** Of all values so far. They tell when no key needs a closer look. */
  longestBytes = 0;
  hasNul = false;
  private readonly part: KeyPart;
  private readonly clock: WallClock;
  /** Most dimensions have few and short values. This finds those in one probe, by comparing whole words. */
  private readonly cache = new Int32Array(CACHE_WIDTH << CACHE_BITS).fill(-1);
  private readonly idsByHour = new Map<number, number>();

  constructor(part: KeyPart, clock: WallClock) {
    this.part = part;
    this.clock = clock;
  }

  /** Counts the slots, the offsets and the arrays of a sort as well. */
  get sizeBytes(): number {
    return this.values.slab.capacity + 48 * this.values.count + 64 * this.idsByHour.size;
  }

  read(batch: RecordBatch): void {
    const { values, part } = this;
    const known = values.count;
    if (part.unit) this.readTimes(batch, part.unit);
    else this.readBytes(batch.columns[part.column], batch.count);
    for (let id = known; id < values.count; id++) this.longestBytes = Math.max(this.longestBytes, values.offsets[id + 1] - values.offsets[id]);
    this.hasNul ||= values.slab.bytes.subarray(values.offsets[known], values.slab.length).includes(0);
  }

  /** The batch's values as text, with times as their buckets. */
  asField(count: number): FieldColumn {
    const { offsets, slab } = this.values;
    const ids = this.ids.subarray(0, count);
    const column = new FieldColumn(ids.map((id) => offsets[id]), ids.map((id) => offsets[id + 1]));
    column.pointAt(slab);
    return column;
  }

  private readBytes({ view, starts, ends }: FieldColumn, count: number): void {
    const { ids, values, cache } = this;
    if (values.count > 1 << CACHE_BITS) return values.internAll(view, starts, ends, ids, count);
    for (let record = 0; record < count; record++) {
      const start = starts[record];
      const length = ends[record] - start;
      if (length > SHORT_BYTES) {
        ids[record] = values.intern(view, start, start + length);
        continue;
      }
      const first = view.getInt32(start, true) & WORD_MASKS[length + 8];
      const second = view.getInt32(start + 4, true) & WORD_MASKS[length + 4];
      const third = length > 8 ? view.getInt32(start + 8, true) & WORD_MASKS[length] : 0;
      const mixed = Math.imul(first, 0x9e3779b1) ^ Math.imul(second, 0x85ebca6b) ^ Math.imul(third, 0xc2b2ae35);
      const at = (mixed >>> (32 - CACHE_BITS)) * CACHE_WIDTH;
      if (cache[at] !== first || cache[at + 1] !== second || cache[at + 2] !== third || (cache[at + 3] & LENGTH_MASK) !== length) {
        cache[at] = first;
        cache[at + 1] = second;
        cache[at + 2] = third;
        cache[at + 3] = (values.intern(view, start, start + length) << LENGTH_BITS) | length;
      }
      ids[record] = cache[at + 3] >>> LENGTH_BITS;
    }
  }

  private readTimes(batch: RecordBatch, unit: TimeUnit): void {
    const column = batch.columns[this.part.column];
    const { bytes, starts, ends } = column;
    let [lastHour, id] = [NaN, 0];
    for (let record = 0; record < batch.count; record++) {
      const hour = this.clock.hourOf(bytes, starts[record], ends[record]);
      if (hour !== lastHour) id = Number.isNaN(hour) ? this.idOfNoTime(batch, column, record) : this.idOfHour(hour, unit);
      lastHour = hour;
      this.ids[record] = id;
    }
  }

  private idOfHour(hour: number, unit: TimeUnit): number {
    if (!this.idsByHour.has(hour)) this.idsByHour.set(hour, this.idOfText(labelOf(hour, unit)));
    return this.idsByHour.get(hour)!;
  }

  /** A missing time falls in the bucket of the null key. */
  private idOfNoTime(batch: RecordBatch, column: FieldColumn, record: number): number {
    if (!column.isNull(record) && column.ends[record] > column.starts[record]) {
      batch.reject(record, `${batch.describe(this.part.column)} is ${shown(column.text(record))}, not a time. Times are ${TIME_FORMS}`);
    }
    return this.values.intern(NULL_KEY.view, 0, NULL_KEY.length);
  }

  private idOfText(text: string): number {
    const { view, length } = Slab.of(Buffer.from(text));
    return this.values.intern(view, 0, length);
  }
}
