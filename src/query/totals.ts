// `sum` and `top` as callers see them.
import { StoreError } from '../base/errors.js';
import { expecting } from '../base/options.js';
import { type Amount, toAmount } from '../cell/amount.js';
import { type Group, groupsOf, sumAll, topRows } from './aggregate.js';
import type { BatchScan } from './batch-scan.js';
import { SCAN_CHECKS, type ScanOptions } from './scan-options.js';

export interface TotalOptions extends ScanOptions {
  /** A part of the row key, counted from 1, or 'column'. */
  by?: number | 'column';
}

export const TOTAL_CHECKS = {
  ...SCAN_CHECKS,
  by: expecting("a key part from 1, or 'column'", (value) => value === 'column' || (Number.isSafeInteger(value) && (value as number) >= 1)),
};

export interface RowTotal {
  /** The row, or the key part that was grouped by. */
  row: string;
  value: Amount;
  /** These two are not enumerable. */
  readonly parts: string[];
  readonly rowBytes: Buffer;
}

export interface ColumnTotal {
  column: string;
  value: Amount;
  /** Not enumerable. */
  readonly columnBytes: Buffer;
}

export function sum(scan: BatchScan, options: TotalOptions): Amount | RowTotal[] | ColumnTotal[] {
  const scale = commonScale(scan, options);
  return options.by === undefined ? toAmount(sumAll(scan), scale) : totalsOf(groupsOf(scan, options.by).inKeyOrder(), scale, options);
}

export function top(scan: BatchScan, count: number, options: TotalOptions): RowTotal[] | ColumnTotal[] {
  const scale = commonScale(scan, options);
  return totalsOf(options.by === undefined ? topRows(scan, count) : groupsOf(scan, options.by).top(count), scale, options);
}

/** Families count different things, so they are added together only when they are named, and then must have one scale. */
function commonScale(scan: BatchScan, { columns }: TotalOptions): number {
  const { families } = scan.view;
  const scales = new Set(families.map(({ options }) => options.scale));
  if (families.length <= 1 || (columns && scales.size === 1)) return families[0]?.options.scale ?? 0;
  scan.close();
  const names = families.map(({ family, options }) => JSON.stringify(family) + (columns ? ` (scale ${options.scale})` : '')).join(', ');
  const advice = columns ? 'which cannot be added together. Sum them apart' : 'which may count different things. Name those to add with --column, or `columns`';
  throw new StoreError('BAD_QUERY', `Table ${JSON.stringify(families[0].table)} has the families ${names}, ${advice}.`);
}

function totalsOf(groups: Group[], scale: number, { by }: TotalOptions): RowTotal[] | ColumnTotal[] {
  return groups.map(({ key, sum: units }) => {
    const [text, value] = [key.toString(), toAmount(units, scale)];
    if (by === 'column') return Object.defineProperty({ column: text, value }, 'columnBytes', { value: key });
    return Object.defineProperties({ row: text, value }, { parts: { value: text.split('\0') }, rowBytes: { value: key } });
  }) as RowTotal[] | ColumnTotal[];
}
