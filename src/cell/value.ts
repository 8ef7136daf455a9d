// Values as callers give and get them, and as the store keeps them.
import { asBuffer } from '../base/bytes.js';
import { MAX_VALUE_BYTES } from '../base/limits.js';
import { describe } from '../base/options.js';
import { createPacker } from '../base/pack.js';
import { type Integer, narrow, parseUnits, toAmount } from './amount.js';

/** An integer in units, or any other value packed with msgpackr. */
export type StoredValue = Integer | Uint8Array;

const values = createPacker({ moreTypes: true, copyBuffers: true });
const SHORT_STRING_MARKER = 0xd9;
const LONG_STRING_MARKER = 0xdb;

/** The units of an increment. At a scale above 0 it may also be decimal text. */
export function toUnits(amount: unknown, scale: number): Integer {
  if (scale === 0 && Number.isSafeInteger(amount)) return (amount as number) + 0;
  const places = scale === 0 ? 'an integer' : `a number with at most ${scale} decimal places`;
  const isNumeric = typeof amount === 'number' || typeof amount === 'bigint' || (scale > 0 && typeof amount === 'string');
  if (!isNumeric) throw new TypeError(`A delta must be ${places}, not ${describe(amount)}.`);
  if (typeof amount === 'number' && Number.isInteger(amount) && !Number.isSafeInteger(amount)) {
    throw new RangeError(`The number ${amount} is past 2^53 and may have been rounded. Pass a bigint.`);
  }
  const units = parseUnits(String(amount), scale);
  if (units === 'range') throw new RangeError(`${describe(amount)} lies outside signed 64 bits${scale > 0 ? ` at scale ${scale}` : ''}.`);
  if (typeof units === 'string') throw new RangeError(`An amount in this family must be ${places}, not ${describe(amount)}.`);
  return units;
}

/** What a Put of this value stores. */
export function toStoredValue(value: unknown, scale: number): StoredValue {
  if (value instanceof Uint8Array && value.length === 8) return toUnits(narrow(asBuffer(value).readBigInt64BE()), scale);
  if (typeof value === 'bigint' || Number.isSafeInteger(value)) return toUnits(value, scale);
  const isDecimal = scale > 0 && (typeof value === 'number' || typeof value === 'string') && parseUnits(String(value), scale) !== 'syntax';
  return isDecimal ? toUnits(value, scale) : packValue(value);
}

export function packValue(value: unknown): Buffer {
  if (value === undefined) throw new TypeError('A value cannot be undefined. Use delete to remove a column.');
  checkPackable(value, 0);
  const packed = values.pack(value);
  if (packed.length > MAX_VALUE_BYTES) throw new RangeError(`A value may have ${MAX_VALUE_BYTES} bytes, and this one has ${packed.length}.`);
  return Buffer.from(packed);
}

const MAX_DEPTH = 200;

/** Refuses what msgpackr would silently hand back changed. */
function checkPackable(value: unknown, depth: number): void {
  if (typeof value === 'function' || typeof value === 'symbol') throw new TypeError(`A value cannot hold ${describe(value)}.`);
  if (typeof value === 'string' && (!value.isWellFormed() || (depth > 0 && value.startsWith('\ufeff')))) {
    throw new TypeError(`The text ${describe(value)} has a lone surrogate or a leading U+FEFF, and would not read back the same. Store it as bytes.`);
  }
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return;
  const keepsItsContents = !(Symbol.toStringTag in value) || value instanceof Map || value instanceof Set || value instanceof ArrayBuffer;
  if (!keepsItsContents) throw new TypeError(`A value cannot hold a ${String(value[Symbol.toStringTag])}, which would not read back the same.`);
  if (depth > MAX_DEPTH) throw new RangeError(`A value may be nested ${MAX_DEPTH} deep, and cannot hold itself.`);
  if (Object.hasOwn(value, '__proto__')) throw new TypeError('A value cannot have a property named __proto__. Use a Map.');
  const members = Array.isArray(value) || value instanceof Map || value instanceof Set ? value : Object.entries(value);
  for (const member of members) checkPackable(member, depth + 1);
}

/** What a read returns. */
export function fromStoredValue(value: StoredValue, scale: number): unknown {
  if (typeof value !== 'object') return toAmount(value, scale);
  const marker = value[0];
  if (marker < SHORT_STRING_MARKER || marker > LONG_STRING_MARKER) return values.unpack(value);
  // msgpackr drops a leading U+FEFF from a long string. Its length takes 1, 2 or 4 bytes.
  return asBuffer(value).toString('utf8', 1 + (1 << (marker - SHORT_STRING_MARKER)));
}
