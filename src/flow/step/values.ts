// Checks of the values that user code puts in records, at the places where the engine depends on them.
import { describe } from '../../base/options.js';
import { narrow, parseSum, type Integer } from '../../cell/amount.js';
import type { KeyValue } from '../shuffle/entries.js';

/** What is wrong with a record. Whoever catches it adds the step, the record and its origin. */
export class RecordProblem extends Error {}

const isUnsafeInteger = (value: unknown): boolean => Number.isInteger(value) && !Number.isSafeInteger(value);

/** Equal numbers are one key: 1n and 1, -0 and 0, 2 ** 53 and 2n ** 53n. */
export function toKey(value: unknown, field: string): KeyValue {
  if (typeof value === 'string' || typeof value === 'boolean' || value === null) return value;
  if (typeof value === 'number' && !Number.isNaN(value)) return isUnsafeInteger(value) ? BigInt(value) : value + 0;
  if (typeof value === 'bigint') return narrow(value);
  throw new RecordProblem(`the key field ${describe(field)} is ${describe(value)}, but a key must be text, a number, a boolean or null`);
}

/** An amount in units of 10^-scale, of any size, since it may be a group's sum. Null and empty text add nothing. */
export function toUnits(value: unknown, field: string, scale: number): Integer | null {
  if (scale === 0 && Number.isSafeInteger(value)) return value as number;
  if (value === null || value === '') return null;
  if (scale === 0 && typeof value === 'bigint') return narrow(value);
  const rounded = isUnsafeInteger(value);
  const units = !rounded && ['string', 'number', 'bigint'].includes(typeof value) ? parseSum(String(value), scale) : 'syntax';
  if (typeof units !== 'string') return units;
  const reasons = {
    syntax: rounded ? 'which a double may have rounded. Use a bigint' : 'not a number',
    places: `which has more than ${scale} decimal places. Round it, or give a larger scale`,
    range: 'whose exponent is too large. Write its digits out',
  };
  throw new RecordProblem(`the field ${describe(field)} is ${describe(value)}, ${reasons[units]}`);
}

export function checkRecord(record: unknown, fields: readonly string[]): void {
  if (typeof record !== 'object' || record === null) throw new RecordProblem(`${describe(record)} is not a record. To drop records, use filter or flatMap`);
  for (let index = 0; index < fields.length; index++) {
    if ((record as Record<string, unknown>)[fields[index]] !== undefined) continue;
    throw new RecordProblem(`the record ${describe(record)} lacks the field ${describe(fields[index])}. Use null for a missing value`);
  }
}

export function isTrue(result: unknown): boolean {
  if (typeof result === 'boolean') return result;
  if (result instanceof Promise) throw new RecordProblem('its function returned a promise, but operations must be synchronous');
  return Boolean(result);
}
