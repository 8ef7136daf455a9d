// Reads a column of a batch as exact units.
import { isUtf8 } from 'node:buffer';
import { MAX_VALUE_BYTES } from '../base/limits.js';
import { parseUnits } from '../cell/amount.js';
import type { RareValue } from '../cell/loose-cells.js';
import { packValue } from '../cell/value.js';
import { shown } from './messages.js';
import { isNullMeasure, readNumber } from './numbers.js';
import type { FieldColumn, RecordBatch } from './record-batch.js';

const MINUS = 0x2d;
const DOT = 0x2e;
const ZERO = 0x30;
/** The most that msgpack adds to text. */
const PACKING_BYTES = 5;
/** Any number of this many digits is a safe integer. */
const SAFE_DIGITS = 15;
const POWERS_OF_TEN = Float64Array.from({ length: SAFE_DIGITS + 1 }, (_, power) => Number(`1e${power}`));

export class Measures {
  /** Safe integers. NaN means a value in `rare`, or else no cell: a null, an empty field or a rejected record. */
  readonly units: Float64Array;
  readonly rare = new Map<number, RareValue>();
  /** Whether `units` has any NaN. */
  hasGaps = false;
  serial = -1;
  scale = 0;

  constructor(capacity: number) {
    this.units = new Float64Array(capacity);
  }
}

const measuresByColumn = new WeakMap<FieldColumn, Measures>();

/**
 * Rejects each record whose field is no number at this scale, unless it is a Put's and so `mayBeText`.
 * Asking again for the same batch costs nothing.
 */
export function measuresOf(batch: RecordBatch, columnIndex: number, scale: number, mayBeText = false): Measures {
  const column = batch.columns[columnIndex];
  let measures = measuresByColumn.get(column);
  if (!measures) measuresByColumn.set(column, (measures = new Measures(batch.capacity)));
  if (measures.serial === batch.serial && measures.scale === scale) return measures;
  const { units, rare } = measures;
  rare.clear();
  Object.assign(measures, { serial: batch.serial, scale, hasGaps: false });
  if (readPlainNumbers(column, batch.count, scale, units) && !mayBeText) return measures;
  for (let record = 0; record < batch.count; record++) {
    if (!Number.isNaN(units[record]) && !(mayBeText && hasLeadingZero(column, record))) continue;
    const isAbsent = column.starts[record] === column.ends[record] || column.isNull(record);
    const value = isAbsent ? undefined : readRare(batch, columnIndex, record, scale, mayBeText);
    units[record] = typeof value === 'number' ? value : NaN;
    if (typeof value === 'number') continue;
    measures.hasGaps = true;
    if (value !== undefined) rare.set(record, value);
  }
  return measures;
}

/** A Put of a code such as 007 keeps it as text. */
function hasLeadingZero({ bytes, starts, ends }: FieldColumn, record: number): boolean {
  const start = starts[record];
  return ends[record] - start > 1 && bytes[start] === ZERO && bytes[start + 1] !== DOT;
}

function readRare(batch: RecordBatch, columnIndex: number, record: number, scale: number, mayBeText: boolean): number | RareValue | undefined {
  const column = batch.columns[columnIndex];
  const text = column.text(record);
  if (isNullMeasure(text)) return undefined;
  if (mayBeText && (hasLeadingZero(column, record) || parseUnits(text, scale) === 'syntax')) {
    const bytes = column.bytes.subarray(column.starts[record], column.ends[record]);
    if (bytes.length + PACKING_BYTES <= MAX_VALUE_BYTES) return packValue(isUtf8(bytes) ? text : bytes);
    batch.reject(record, `${batch.describe(columnIndex)} is longer than a value may be`);
    return undefined;
  }
  const units = readNumber(text, scale, batch.part.separator === ';');
  if (typeof units !== 'object') return units;
  const mayBeHeader = batch.lineOf(record) === 1 && batch.linesBefore() === 0 && !batch.part.names && /\p{L}/u.test(text);
  const advice = mayBeHeader ? '. If this is a header, use --header' : '';
  batch.reject(record, `${batch.describe(columnIndex)} is ${shown(text)}, ${units.fault}${advice}`);
  return undefined;
}

/** Reads -12 and 12.50 from their bytes, and leaves NaN for all else. Every step is exact. Returns whether it read them all. */
function readPlainNumbers({ bytes, view, starts, ends }: FieldColumn, count: number, scale: number, units: Float64Array): boolean {
  let isComplete = true;
  for (let record = 0; record < count; record++) {
    const end = ends[record];
    let at = starts[record];
    const short = scale === 0 ? shortNumber(view, at, (end - at) | 0) : -1;
    if (short >= 0) {
      units[record] = short;
      continue;
    }
    const isNegative = bytes[at] === MINUS;
    if (isNegative) at++;
    const first = at;
    let value = 0;
    for (; at < end; at++) {
      const digit = bytes[at] - ZERO;
      if (digit >>> 0 > 9) break;
      value = value * 10 + digit;
    }
    if (at === first || at - first + scale > SAFE_DIGITS) value = NaN;
    else if (at < end) value = withFraction(value, bytes, at, end, scale);
    else if (scale > 0) value *= POWERS_OF_TEN[scale];
    if (Number.isNaN(value)) isComplete = false;
    units[record] = isNegative ? 0 - value : value;
  }
  return isComplete;
}

/** One to four digits, read as one word since a loop over them would be mispredicted. Anything else gives -1. */
function shortNumber(view: DataView, start: number, length: number): number {
  const digits = (view.getInt32(start, true) ^ 0x30303030) << (32 - (length << 3));
  if ((((length - 1) & ~3) | ((digits | (digits + 0x06060606)) & 0xf0f0f0f0)) !== 0) return -1;
  const pairs = (Math.imul(digits, 10) + (digits >>> 8)) & 0x00ff00ff;
  return (Math.imul(pairs & 0xff, 100) + (pairs >>> 16)) | 0;
}

function withFraction(value: number, bytes: Buffer, dot: number, end: number, scale: number): number {
  const places = end - dot - 1;
  // The dot of 1.000 may be a thousands separator.
  if (bytes[dot] !== DOT || (places === 3 && scale < 3)) return NaN;
  for (let place = 1; place <= places; place++) {
    const digit = bytes[dot + place] - ZERO;
    if (digit >>> 0 > (place <= scale ? 9 : 0)) return NaN;
    if (place <= scale) value = value * 10 + digit;
  }
  return places < scale ? value * POWERS_OF_TEN[scale - places] : value;
}
