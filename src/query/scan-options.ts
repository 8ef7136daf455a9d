// Scan options as callers give them, and the ranges that they come to.
import { afterKey, afterPrefix, Slab } from '../base/bytes.js';
import { checkOptions, expecting, isBoolean, isFunction, isString, isWholeNumber, type OptionCheck } from '../base/options.js';
import { type ColumnName, qualifierBytes, rowBytes, type RowKey, splitColumn } from '../cell/keys.js';
import { ALL_KEYS, intersect, type KeyRange, limitRanges } from '../storefile/key-range.js';

/** Which cells of a row to take. */
export interface CellOptions {
  /** Whole columns, and bare families for all of theirs. */
  columns?: readonly ColumnName[];
  /** The least qualifier. */
  from?: string | Uint8Array;
  /** The greatest qualifier, and all that start with it. */
  to?: string | Uint8Array;
  /** How many versions of each column, newest first. The default is 1. */
  versions?: number;
  /** Only cells last written from the first time on and before the second, in milliseconds. */
  timeRange?: readonly [start: number | Date, stop: number | Date];
  /** Only cells whose resolved value it accepts. It is also given the scale of the cell's family. */
  // eslint-disable-next-line @typescript-eslint/no-explicit-any
  filter?: (value: any, scale: number) => boolean;
  /** What the load with this id added, in place of the totals. */
  load?: string;
}

export interface ScanOptions extends CellOptions {
  /** A tuple matches whole parts: `['en']` takes `['en', 'x']` and not `['en.m', 'x']`. */
  prefix?: RowKey;
  /** The least row. */
  start?: RowKey;
  /** The first row that is left out. */
  stop?: RowKey;
  /** The same cells, last first. */
  reverse?: boolean;
  /** The most cells, or for `rows`, the most rows. */
  limit?: number;
}

/** Checked options. */
export interface Query {
  rows: KeyRange;
  /** Each named family's qualifiers, or undefined for all families. */
  columns: Map<string, KeyRange[] | undefined> | undefined;
  qualifiers: KeyRange | undefined;
  isReverse: boolean;
  limit: number;
  versions: number;
  times: [start: number, stop: number] | undefined;
  filter: ((value: unknown, scale: number) => boolean) | undefined;
  loadId: string | undefined;
}

const isBytesOrText = (value: unknown): boolean => typeof value === 'string' || value instanceof Uint8Array;
const isKey = expecting('a string, a Uint8Array or an array of strings', (value) => isBytesOrText(value) || Array.isArray(value));
const isQualifier = expecting('a string or a Uint8Array', isBytesOrText);
const isTime = (value: unknown): boolean => (typeof value === 'number' || value instanceof Date) && !Number.isNaN(Number(value));
const isCount = (least: number): OptionCheck => (value, name) => void (value === Infinity || isWholeNumber(least)(value, name));

export const CELL_CHECKS: Record<keyof CellOptions, OptionCheck> = {
  columns: expecting('an array of columns or families', Array.isArray),
  from: isQualifier,
  to: isQualifier,
  versions: isCount(1),
  timeRange: expecting('[start, stop] in milliseconds or as Dates', (value) => Array.isArray(value) && value.length === 2 && value.every(isTime)),
  filter: isFunction,
  load: isString,
};

export const SCAN_CHECKS: Record<keyof ScanOptions, OptionCheck> = { prefix: isKey, start: isKey, stop: isKey, reverse: isBoolean, limit: isCount(0), ...CELL_CHECKS };

export function parseQuery(caller: string, options: ScanOptions, checks: Record<string, OptionCheck>): Query {
  checkOptions(caller, options, checks);
  const { prefix, start, stop, from, to, columns, timeRange } = options;
  const rows = rangeOf(start === undefined ? undefined : rowBytes(start), stop === undefined ? undefined : rowBytes(stop));
  const hasQualifiers = from !== undefined || to !== undefined;
  return {
    rows: prefix === undefined ? rows : intersect(rows, prefixRange(prefix)),
    columns: columns && groupColumns(columns),
    qualifiers: hasQualifiers ? rangeOf(qualifierBytes(from ?? ''), to === undefined ? undefined : afterPrefix(qualifierBytes(to))) : undefined,
    isReverse: options.reverse ?? false,
    limit: options.limit ?? Infinity,
    versions: options.versions ?? 1,
    times: timeRange && [Number(timeRange[0]), Number(timeRange[1])],
    filter: options.filter,
    loadId: options.load,
  };
}

export function rangeOf(start: Uint8Array | undefined, stop: Uint8Array | undefined): KeyRange {
  return { start: start ? Slab.of(start, true) : ALL_KEYS.start, stop: stop && Slab.of(stop, true) };
}

/** The range with this key and no other. */
export function onlyKey(key: Uint8Array): KeyRange {
  return rangeOf(key, afterKey(key));
}

function prefixRange(prefix: RowKey): KeyRange {
  const bytes = rowBytes(prefix);
  // After a tuple comes nothing or a NUL, so the first key past it has the byte 1 there.
  return rangeOf(bytes, Array.isArray(prefix) && prefix.length > 0 ? Buffer.concat([bytes, Buffer.of(1)]) : afterPrefix(bytes));
}

function groupColumns(columns: readonly ColumnName[]): Map<string, KeyRange[] | undefined> {
  const families = new Map<string, KeyRange[] | undefined>();
  for (const { family, qualifier } of columns.map(splitColumn)) {
    if (!qualifier || !families.has(family)) families.set(family, qualifier && []);
    if (qualifier) families.get(family)?.push(onlyKey(qualifier));
  }
  return families;
}

/** The qualifiers that the query wants of a family: undefined for all, and an empty list for none. */
export function wantedOf({ columns, qualifiers }: Query, family: string): KeyRange[] | undefined {
  if (columns && !columns.has(family)) return [];
  return qualifiers ? limitRanges(columns?.get(family), qualifiers) : columns?.get(family);
}
