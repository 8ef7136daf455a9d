// Times to the hour, day or month that they fall in, read straight from the input's bytes.
import { isOneOf } from '../checks.js';

export const TIME_UNITS = ['hour', 'day', 'month'] as const;
export type TimeUnit = (typeof TIME_UNITS)[number];

export const TIME_FORMS = 'ISO 8601 (2027-01-02T13:45:00Z), a web log\'s 02/Jan/2027:13:45:00 +0000, or Unix time from 2001 on, in seconds or finer';

/** What follows a label in an ISO time. Counted from the end, since a zone can carry the year 9999 into +010000. */
const SUFFIX_LENGTHS = { hour: 11, day: 14, month: 17 };
const MONTHS = 'JanFebMarAprMayJunJulAugSepOctNovDec';
const DAY_SECONDS = 86_400;
const [ZERO, SPACE, PLUS, COMMA, MINUS, DOT, SLASH, COLON, LOWER_T, LOWER_Z] = Buffer.from('0 +,-./:tz');
const LOWER_CASE = 0x20;
/** In the year 2096. */
const LAST_EPOCH_SECONDS = 4e9;
const MAX_CACHED_OFFSETS = 1 << 16;

/** The label of the bucket of an hour since 1970: 2027-01-02T13, 2027-01-02 or 2027-01. */
export function labelOf(hour: number, unit: TimeUnit): string {
  return new Date(hour * 3_600_000).toISOString().slice(0, -SUFFIX_LENGTHS[unit]);
}

/** The value of `count` digits, or NaN. */
function digits(bytes: Uint8Array, at: number, count: number): number {
  let value = 0;
  for (const end = at + count; at < end; at++) {
    const digit = bytes[at] - ZERO;
    if (!(digit >= 0 && digit <= 9)) return NaN;
    value = value * 10 + digit;
  }
  return value;
}

function skipDigits(bytes: Uint8Array, at: number, end: number): number {
  while (at < end && bytes[at] >= ZERO && bytes[at] <= ZERO + 9) at++;
  return at;
}

/** Reads times as the clock of one zone shows them. A time that names no offset is taken to be on that clock already. */
export class WallClock {
  private readonly format: Intl.DateTimeFormat | undefined;
  /** By hour since 1970: the zone's offset in seconds, or NaN where it changes within the hour. */
  private readonly offsets = new Map<number, number>();
  /** Neighbouring events mostly share their date. */
  private lastDate = -1;
  private lastDateSeconds = NaN;

  /** Throws a RangeError on an unknown zone. */
  constructor(zone: string | undefined) {
    if (zone === undefined || zone === 'UTC') return;
    try {
      this.format = new Intl.DateTimeFormat('en-US', { timeZone: zone, timeZoneName: 'longOffset' });
    } catch {
      throw new RangeError(`There is no time zone ${JSON.stringify(zone)}. Give a name such as Europe/Berlin or America/New_York.`);
    }
  }

  /** The hour since 1970 on this clock, or NaN if the bytes are no time. */
  hourOf(bytes: Uint8Array, start: number, end: number): number {
    let seconds: number;
    if (end - start >= 10 && bytes[start + 4] === MINUS && bytes[start + 7] === MINUS) {
      seconds = this.dateSeconds(digits(bytes, start, 4), digits(bytes, start + 5, 2), digits(bytes, start + 8, 2));
      if (end > start + 10) seconds = (bytes[start + 10] | LOWER_CASE) === LOWER_T || bytes[start + 10] === SPACE ? this.withTime(seconds, bytes, start + 11, end) : NaN;
    } else if (end - start >= 20 && bytes[start + 2] === SLASH && bytes[start + 6] === SLASH && bytes[start + 11] === COLON) {
      const month = MONTHS.indexOf(String.fromCharCode(bytes[start + 3], bytes[start + 4], bytes[start + 5])) / 3 + 1;
      const date = Number.isInteger(month) ? this.dateSeconds(digits(bytes, start + 7, 4), month, digits(bytes, start, 2)) : NaN;
      seconds = this.withTime(date, bytes, start + 12, end);
    } else {
      seconds = this.sinceEpoch(bytes, start, end);
    }
    return Math.floor(seconds / 3600);
  }

  /** Seconds have ten digits from September 2001, and finer units three more each. Other numbers, such as 20270102, are no times. */
  private sinceEpoch(bytes: Uint8Array, start: number, end: number): number {
    const wholeEnd = skipDigits(bytes, start, end);
    if (wholeEnd < end && (bytes[wholeEnd] !== DOT || skipDigits(bytes, wholeEnd + 1, end) < end)) return NaN;
    const count = wholeEnd - start;
    const seconds = count >= 10 && count <= 19 && count % 3 === 1 ? digits(bytes, start, 10) : NaN;
    return seconds < LAST_EPOCH_SECONDS ? this.onClock(seconds) : NaN;
  }

  private dateSeconds(year: number, month: number, day: number): number {
    const date = year * 10_000 + month * 100 + day;
    if (date !== this.lastDate) {
      const milliseconds = Date.UTC(year, month - 1, day);
      const exists = year >= 100 && month >= 1 && month <= 12 && day >= 1 && milliseconds < Date.UTC(year, month, 1);
      this.lastDate = date;
      this.lastDateSeconds = exists ? milliseconds / 1000 : NaN;
    }
    return this.lastDateSeconds;
  }

  /** Reads HH[:MM[:SS[.fraction]]], and then nothing, Z, UTC or an offset. */
  private withTime(dateSeconds: number, bytes: Uint8Array, at: number, end: number): number {
    const hour = digits(bytes, at, 2);
    let [minute, second] = [0, 0];
    at += 2;
    if (at < end && bytes[at] === COLON) minute = digits(bytes, (at += 3) - 2, 2);
    if (at < end && bytes[at] === COLON) second = digits(bytes, (at += 3) - 2, 2);
    if (at < end && (bytes[at] === DOT || bytes[at] === COMMA)) at = skipDigits(bytes, at + 1, end);
    if (at > end || !(hour < 24 && minute < 60 && second <= 60)) return NaN;
    // A leap second belongs to the minute that it ends.
    const seconds = dateSeconds + hour * 3600 + minute * 60 + Math.min(second, 59);
    if (at === end) return seconds;
    return this.onClock(seconds - offsetSeconds(bytes, bytes[at] === SPACE ? at + 1 : at, end));
  }

  private onClock(utcSeconds: number): number {
    if (!this.format || Number.isNaN(utcSeconds)) return utcSeconds;
    const hour = Math.floor(utcSeconds / 3600);
    let offset = this.offsets.get(hour);
    if (offset === undefined) {
      if (this.offsets.size === MAX_CACHED_OFFSETS) this.offsets.clear();
      const first = this.offsetAt(hour * 3600);
      this.offsets.set(hour, (offset = first === this.offsetAt(hour * 3600 + 3599) ? first : NaN));
    }
    return utcSeconds + (Number.isNaN(offset) ? this.offsetAt(utcSeconds) : offset);
  }

  private offsetAt(utcSeconds: number): number {
    const [, sign, hours = 0, minutes = 0, seconds = 0] = /GMT([+-])(\d\d):(\d\d)(?::(\d\d))?/.exec(this.format!.format(utcSeconds * 1000)) ?? [];
    return (sign === '-' ? -1 : 1) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
  }
}

/** Reads Z, UTC, +HH, +HHMM or +HH:MM. */
function offsetSeconds(bytes: Uint8Array, at: number, end: number): number {
  const length = end - at;
  if (length === 1) return (bytes[at] | LOWER_CASE) === LOWER_Z ? 0 : NaN;
  if (bytes[at] !== PLUS && bytes[at] !== MINUS) return length === 3 && String.fromCharCode(bytes[at], bytes[at + 1], bytes[at + 2]) === 'UTC' ? 0 : NaN;
  const minutes = length === 3 ? 0 : length === 5 || (length === 6 && bytes[at + 3] === COLON) ? digits(bytes, end - 2, 2) : NaN;
  const seconds = digits(bytes, at + 1, 2) * 3600 + minutes * 60;
  return minutes < 60 && seconds < DAY_SECONDS ? (bytes[at] === MINUS ? -seconds : seconds) : NaN;
}

/** For operations: a function that gives a time's bucket as a roll-up would, or null for what is no time. */
export function timeBucket(unit: TimeUnit, zone?: string): (time: string | number) => string | null {
  isOneOf(TIME_UNITS)(unit, 'The unit of timeBucket');
  const clock = new WallClock(zone);
  let [lastHour, label] = [NaN, ''];
  return (time) => {
    const bytes = Buffer.from(String(time));
    const hour = clock.hourOf(bytes, 0, bytes.length);
    if (Number.isNaN(hour)) return null;
    if (hour !== lastHour) [lastHour, label] = [hour, labelOf(hour, unit)];
    return label;
  };
}
