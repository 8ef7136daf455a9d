import type { Amount } from '../cell/amount.js';
import type { Cell } from '../query/cell.js';
import type { TableInfo } from '../store/stats.js';

const DECIMAL = /^-?\d+\.\d+$/;

/** Whether a value that was read from a family of this scale is a counter. There, decimal text can be nothing else. */
export function isAmount(value: unknown, scale: number): boolean {
  return scale === 0 ? Number.isSafeInteger(value) || typeof value === 'bigint' : typeof value === 'string' && DECIMAL.test(value);
}

export function unitsOf(amount: Amount): bigint {
  return BigInt(typeof amount === 'string' ? amount.replace('.', '') : amount);
}

/** Finds a cell's scale, with no look-up where all families have the same. */
export function scaleFinder({ families }: TableInfo): (cell: Cell) => number {
  const scales = new Map(families.map(({ name, scale }) => [name, scale]));
  const [first, ...others] = new Set(scales.values());
  return others.length === 0 ? () => first : (cell) => scales.get(cell.family)!;
}
