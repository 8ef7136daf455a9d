// Writes the values of binary formats as text, so that one field mapping serves every format.
import type { Slab } from '../../base/bytes.js';
import { formatUnits } from '../../cell/amount.js';

const ZERO = 0x30;
const DOT = 0x2e;
const MINUS = 0x2d;
const BILLION = 1e9;
const MOST_QUICK_PLACES = 6;
const SECONDS_PER_DAY = 86_400;

/** A whole number below 2^31, padded with zeros to `leastDigits`. */
function appendSmall(slab: Slab, value: number, leastDigits: number): void {
  let digits = 1;
  for (let bound = 10; bound <= value; bound *= 10) digits++;
  const start = slab.length;
  const end = (slab.length = start + Math.max(digits, leastDigits));
  slab.reserve(end);
  const { bytes } = slab;
  for (let at = end - 1, rest = value | 0; at >= start; at--) {
    const tens = (rest / 10) | 0;
    bytes[at] = ZERO + rest - tens * 10;
    rest = tens;
  }
}

/** A safe integer of units, with `scale` decimal places. */
export function appendDecimal(slab: Slab, units: number, scale: number): void {
  if (units < 0) slab.appendByte(MINUS);
  const size = Math.abs(units);
  if (size < BILLION) appendSmall(slab, size, scale + 1);
  else {
    // Far quicker than % on doubles. The quotient is below 2^24, so rounding cannot carry it up to the next whole number.
    const high = Math.floor(size / BILLION);
    appendSmall(slab, high, scale + 1 - 9);
    appendSmall(slab, size - high * BILLION, 9);
  }
  if (scale === 0) return;
  slab.appendByte(0);
  const { bytes, length } = slab;
  for (let at = length - 1; at >= length - scale; at--) bytes[at] = bytes[at - 1];
  bytes[length - 1 - scale] = DOT;
}

/** A signed 64-bit integer of units. Only one past 2^53 takes a BigInt. */
export function appendLong(slab: Slab, view: DataView, at: number, isLittleEndian: boolean, scale: number): void {
  const high = view.getInt32(isLittleEndian ? at + 4 : at, isLittleEndian);
  const units = high * 2 ** 32 + view.getUint32(isLittleEndian ? at : at + 4, isLittleEndian);
  if (Math.abs(units) <= Number.MAX_SAFE_INTEGER) appendDecimal(slab, units, scale);
  else slab.appendText(formatUnits(view.getBigInt64(at, isLittleEndian), scale));
}

/** The shortest decimal that reads back as the same float: what the writer would have printed. */
export function appendFloat(slab: Slab, value: number, isSingle: boolean): void {
  const isSame = (other: number): boolean => (isSingle ? Math.fround(other) : other) === value;
  for (let places = 0, power = 1; places <= MOST_QUICK_PLACES; places++, power *= 10) {
    const units = Math.round(value * power);
    if (Math.abs(units) < (places === 0 ? 2 ** 53 : 1e15) && isSame(units / power)) return appendDecimal(slab, units, places);
  }
  let digits = isSingle && Number.isFinite(value) ? 1 : 17;
  while (digits < 17 && !isSame(Number(value.toPrecision(digits)))) digits++;
  slab.appendText(String(digits < 17 ? Number(value.toPrecision(digits)) : value));
}

/** Days since 1970 as 2027-01-02. It counts in eras of 400 years that start in March, which puts leap days last. */
export function appendDate(slab: Slab, days: number): void {
  const era = Math.floor((days + 719_468) / 146_097);
  const dayOfEra = days + 719_468 - era * 146_097;
  const yearOfEra = Math.floor((dayOfEra - Math.floor(dayOfEra / 1460) + Math.floor(dayOfEra / 36_524) - Math.floor(dayOfEra / 146_096)) / 365);
  const dayOfYear = dayOfEra - (365 * yearOfEra + Math.floor(yearOfEra / 4) - Math.floor(yearOfEra / 100));
  const monthsFromMarch = Math.floor((5 * dayOfYear + 2) / 153);
  const year = era * 400 + yearOfEra + (monthsFromMarch >= 10 ? 1 : 0);
  if (year < 0) slab.appendByte(MINUS);
  appendSmall(slab, Math.abs(year), 4);
  slab.appendByte(MINUS);
  appendSmall(slab, ((monthsFromMarch + 2) % 12) + 1, 2);
  slab.appendByte(MINUS);
  appendSmall(slab, dayOfYear - Math.floor((153 * monthsFromMarch + 2) / 5) + 1, 2);
}

/** 13:05:00, with 3, 6 or 9 decimal places where it needs them. */
export function appendTime(slab: Slab, secondOfDay: number, nanoseconds: number): void {
  appendSmall(slab, Math.floor(secondOfDay / 3600), 2);
  slab.appendText(':');
  appendSmall(slab, Math.floor(secondOfDay / 60) % 60, 2);
  slab.appendText(':');
  appendSmall(slab, secondOfDay % 60, 2);
  if (nanoseconds === 0) return;
  slab.appendByte(DOT);
  appendSmall(slab, nanoseconds, 9);
  slab.length -= nanoseconds % 1e6 === 0 ? 6 : nanoseconds % 1e3 === 0 ? 3 : 0;
}

/** ISO 8601, from seconds since 1970. */
export function appendTimestamp(slab: Slab, seconds: number, nanoseconds: number, isUtc: boolean): void {
  const days = Math.floor(seconds / SECONDS_PER_DAY);
  appendDate(slab, days);
  slab.appendText('T');
  appendTime(slab, seconds - days * SECONDS_PER_DAY, nanoseconds);
  if (isUtc) slab.appendText('Z');
}
