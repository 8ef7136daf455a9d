import type { Amount } from '../cell/amount.js';
import type { TableInfo } from '../store/stats.js';

const DECIMAL = /^-?\d+\.\d+$/;

/** Whether a value that was read from a family of this scale is a counter. There, decimal text can be nothing else. */
export function isAmount(value: unknown, scale: number): value is Amount {
  return scale === 0 ? Number.isSafeInteger(value) || typeof value === 'bigint' : typeof value === 'string' && DECIMAL.test(value);
}

export function unitsOf(amount: Amount): bigint {
  return BigInt(typeof amount === 'string' ? amount.replace('.', '') : amount);
}

export function scalesOf({ families }: TableInfo): Map<string, number> {
  return new Map(families.map(({ name, scale }) => [name, scale]));
}
