// How each Parquet type reads as text.
import type { SchemaElement } from 'hyparquet';
import type { Slab } from '../../base/bytes.js';
import { formatUnits } from '../../cell/amount.js';
import { appendDate, appendDecimal, appendFloat, appendLong, appendTime, appendTimestamp } from '../formats/value-text.js';

/** Writes the value that has `length` bytes at `at`. */
export type AppendValue = (slab: Slab, view: DataView, at: number, length: number) => void;

const BILLION = 1e9;
const JULIAN_DAY_OF_1970 = 2_440_588;
const MAX_DECIMAL_DIGITS = 80;
const TICKS_PER_SECOND = { MILLIS: 1e3, MICROS: 1e6, NANOS: 1e9 };
const WIDTHS: Record<string, number> = { INT32: 4, FLOAT: 4, INT64: 8, DOUBLE: 8, INT96: 12 };

/** The bytes of each value, or undefined where each has a length before it. */
export function widthOf({ type, type_length: length }: SchemaElement): number | undefined {
  return type === 'FIXED_LEN_BYTE_ARRAY' ? length : WIDTHS[type!];
}

/** Undefined for strings and other bytes, which are taken as they are. */
export function appenderOf(element: SchemaElement): AppendValue | undefined {
  const { type, logical_type: logical, converted_type: converted = '' } = element;
  const isDecimal = logical?.type === 'DECIMAL' || converted === 'DECIMAL';
  const scale = (logical?.type === 'DECIMAL' ? logical.scale : isDecimal ? element.scale : 0) ?? 0;
  if (!(scale >= 0 && scale <= MAX_DECIMAL_DIGITS)) throw new RangeError('a decimal has an impossible scale');
  const isUnsigned = (logical?.type === 'INTEGER' && !logical.isSigned) || converted.startsWith('UINT');
  if (type === 'FLOAT') return (slab, view, at) => appendFloat(slab, view.getFloat32(at, true), true);
  if (type === 'DOUBLE') return (slab, view, at) => appendFloat(slab, view.getFloat64(at, true), false);
  if (type === 'INT96') return appendLegacyTimestamp;
  if (logical?.type === 'DATE' || converted === 'DATE') return (slab, view, at) => appendDate(slab, view.getInt32(at, true));
  if (logical?.type === 'TIME' || logical?.type === 'TIMESTAMP') {
    return clockAppender(logical.type, TICKS_PER_SECOND[logical.unit], logical.isAdjustedToUTC);
  }
  if (converted.startsWith('TIME')) return clockAppender(converted.split('_')[0], converted.endsWith('MILLIS') ? 1e3 : 1e6, true);
  if (type === 'INT32') return (slab, view, at) => appendDecimal(slab, isUnsigned ? view.getUint32(at, true) : view.getInt32(at, true), scale);
  if (type === 'INT64') return isUnsigned ? appendUnsignedLong : (slab, view, at) => appendLong(slab, view, at, true, scale);
  if (isDecimal) return (slab, view, at, length) => appendWideDecimal(slab, view, at, length, scale);
  return logical?.type === 'UUID' ? appendUuid : undefined;
}

function appendUnsignedLong(slab: Slab, view: DataView, at: number): void {
  if (view.getInt8(at + 7) < 0) slab.appendText(String(view.getBigUint64(at, true)));
  else appendLong(slab, view, at, true, 0);
}

/** Splits ticks into whole seconds and nanoseconds. */
function withSeconds(view: DataView, at: number, length: number, perSecond: number, use: (seconds: number, nanoseconds: number) => void): void {
  const ticks = length === 4 ? view.getInt32(at, true) : view.getInt32(at + 4, true) * 2 ** 32 + view.getUint32(at, true);
  const isSafe = Number.isSafeInteger(ticks);
  const rest = isSafe ? ticks % perSecond : Number(view.getBigInt64(at, true) % BigInt(perSecond));
  const seconds = isSafe ? (ticks - rest) / perSecond : Number(view.getBigInt64(at, true) / BigInt(perSecond));
  use(rest < 0 ? seconds - 1 : seconds, (rest < 0 ? rest + perSecond : rest) * (BILLION / perSecond));
}

function clockAppender(kind: string, perSecond: number, isUtc: boolean): AppendValue {
  const append = kind === 'TIME' ? appendTime : appendTimestamp;
  return (slab, view, at, length) => withSeconds(view, at, length, perSecond, (seconds, nanoseconds) => append(slab, seconds, nanoseconds, isUtc));
}

/** Spark's and Hive's default: nanoseconds of the day, then the Julian day. */
function appendLegacyTimestamp(slab: Slab, view: DataView, at: number): void {
  const dayStart = (view.getInt32(at + 8, true) - JULIAN_DAY_OF_1970) * 86_400;
  withSeconds(view, at, 8, BILLION, (seconds, nanoseconds) => appendTimestamp(slab, dayStart + seconds, nanoseconds, true));
}

/** Big-endian two's complement of any length. A double holds it exactly as long as it stays a safe integer. */
function appendWideDecimal(slab: Slab, view: DataView, start: number, length: number, scale: number): void {
  if (length > MAX_DECIMAL_DIGITS) throw new RangeError('a decimal is impossibly long');
  let units = view.getInt8(start);
  for (let at = start + 1; at < start + length; at++) units = units * 256 + view.getUint8(at);
  if (Math.abs(units) < 2 ** 52) return appendDecimal(slab, units, scale);
  slab.appendText(formatUnits(BigInt.asIntN(length * 8, BigInt(`0x${hexOf(view, start, length)}`)), scale));
}

function appendUuid(slab: Slab, view: DataView, at: number, length: number): void {
  slab.appendText(hexOf(view, at, length).replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'));
}

function hexOf(view: DataView, at: number, length: number): string {
  return Buffer.from(view.buffer, view.byteOffset + at, length).toString('hex');
}
