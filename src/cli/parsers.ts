// Readers of option values, for commander.
import { InvalidArgumentError } from 'commander';
import { parseByteSize } from '../base/options.js';

export function wholeNumber(least: number, most: number = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number ${most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`}.`);
  };
}

export function days(text: string): number {
  if (/^\d+(\.\d+)?$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a number of days.');
}

export function byteSize(text: string): number {
  const bytes = parseByteSize(text);
  if (bytes >= 1024) return bytes;
  throw new InvalidArgumentError('Give a size of at least 1K, such as 256M or 2G.');
}

/** Milliseconds since 1970, or an ISO date, which is UTC unless it names an offset. */
export function time(text: string): number {
  if (/^\d{9,}$/.test(text)) return Number(text);
  const [, date, clock = 'T00:00', zone = 'Z'] = /^(\d{4}-\d\d-\d\d)(T\d\d:[\d:.]+)?(Z|[+-]\d\d:\d\d)?$/.exec(text) ?? [];
  const milliseconds = Date.parse(date + clock + zone);
  // Date.parse would take February 30 for a day in March.
  if (date && !Number.isNaN(milliseconds) && new Date(date).toJSON().startsWith(date)) return milliseconds;
  throw new InvalidArgumentError('Give a time such as 2027-01-02 or 2027-01-02T13:00Z, or milliseconds since 1970.');
}

/** For an option that may be given several times. */
export function repeated(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

/** Likewise, where each may also be a list with commas. */
export function commaList(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(',')];
}

const SECONDS_OF_UNIT = new Map([['', 1], ['s', 1], ['m', 60], ['h', 3600], ['d', 86_400]]);

/** `90`, `15m`, `12h` or `30d`. */
export function seconds(text: string): number {
  const [, count, unit] = /^([1-9]\d*)([smhd]?)$/.exec(text) ?? [];
  if (count) return Number(count) * SECONDS_OF_UNIT.get(unit)!;
  throw new InvalidArgumentError('Give seconds, or a time such as 15m, 12h or 30d.');
}
