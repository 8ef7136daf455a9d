// Row keys and columns as callers give them, and as messages show them.
import { isUtf8 } from 'node:buffer';
import { asBuffer, Slab } from '../base/bytes.js';
import { StoreError } from '../base/errors.js';
import { MAX_QUALIFIER_BYTES, MAX_ROW_BYTES } from '../base/limits.js';
import { checkFamilyName } from '../base/names.js';
import { describe } from '../base/options.js';

/** Text, bytes, or a tuple of texts, which is stored joined by NUL. */
export type RowKey = string | Uint8Array | readonly string[];

/** `family:qualifier`, split at the first colon. Bytes serve a qualifier that is not text. */
export type ColumnName = string | Uint8Array;

const COLON = 0x3a;
const scratch = new Slab();

/** Appends the key's bytes. If it throws, the slab may hold a part of them. */
export function appendRow(slab: Slab, row: RowKey): void {
  const start = slab.length;
  if (typeof row === 'string') slab.appendText(row.length > MAX_ROW_BYTES ? tooLong('row key', Buffer.byteLength(row), MAX_ROW_BYTES) : row);
  else if (row instanceof Uint8Array) slab.appendBytes(row.length > MAX_ROW_BYTES ? tooLong('row key', row.length, MAX_ROW_BYTES) : row);
  else appendTuple(slab, row);
  if (slab.length - start > MAX_ROW_BYTES) tooLong('row key', slab.length - start, MAX_ROW_BYTES);
}

function appendTuple(slab: Slab, parts: readonly string[]): void {
  if (!Array.isArray(parts) || !parts.every((part) => typeof part === 'string')) {
    throw new TypeError(`A row key must be a string, a Uint8Array or an array of strings, not ${describe(parts)}.`);
  }
  parts.forEach((part, index) => {
    if (part.includes('\0')) throw new RangeError(`The key part ${describe(part)} has a NUL, which separates the parts of a key.`);
    if (index > 0) slab.appendByte(0);
    slab.appendText(part);
  });
}

function tooLong(what: string, bytes: number, mostBytes: number): never {
  throw new RangeError(`A ${what} may have ${mostBytes} bytes, and this one has ${bytes}.`);
}

export function rowBytes(row: RowKey): Buffer {
  scratch.length = 0;
  appendRow(scratch, row);
  return scratch.copy();
}

export function qualifierBytes(qualifier: string | Uint8Array): Buffer {
  if (typeof qualifier === 'string' && !qualifier.isWellFormed()) throw new TypeError(`${describe(qualifier)} has a lone surrogate, which UTF-8 cannot hold.`);
  const bytes = Buffer.from(qualifier);
  return bytes.length > MAX_QUALIFIER_BYTES ? tooLong('qualifier', bytes.length, MAX_QUALIFIER_BYTES) : bytes;
}

/** Splits a column. A bare family gives no qualifier. */
export function splitColumn(column: ColumnName): { family: string; qualifier: Buffer | undefined } {
  const isText = typeof column === 'string';
  if (!isText && !(column instanceof Uint8Array)) throw new TypeError(`A column must be a string such as "c:views", not ${describe(column)}.`);
  const colon = isText ? column.indexOf(':') : column.indexOf(COLON);
  const head = colon < 0 ? column : column.slice(0, colon);
  const family = typeof head === 'string' ? head : asBuffer(head).toString();
  checkFamilyName(family);
  return { family, qualifier: colon < 0 ? undefined : qualifierBytes(column.slice(colon + 1)) };
}

export function splitWholeColumn(column: ColumnName): { family: string; qualifier: Buffer } {
  const { family, qualifier } = splitColumn(column);
  if (!qualifier) throw new TypeError(`A column is "family:qualifier", and ${describe(column)} has no colon. Did you mean "c:${family}"?`);
  return { family, qualifier };
}

/** A key for a message: quoted text, a list of parts, or hexadecimal. */
export function showKey(key: Uint8Array): string {
  if (!isUtf8(key)) return `0x${asBuffer(key).toString('hex')}`;
  const parts = asBuffer(key).toString().split('\0');
  return JSON.stringify(parts.length > 1 ? parts : parts[0]);
}

export function conflictingPuts(row: Uint8Array, qualifier: Uint8Array): StoreError {
  return new StoreError(
    'BAD_INPUT',
    `Row ${showKey(row)}, qualifier ${showKey(qualifier)} has a Put and a different cell in one load, and a load has no order. ` +
      'Give each column one Put, or only increments. Nothing was loaded.',
  );
}
