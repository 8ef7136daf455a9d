import { MAX_SCALE } from '../base/limits.js';
import { describe, expecting, isBoolean, isString, isWholeNumber, type OptionCheck } from '../base/options.js';

export const FORMATS = ['tsv', 'csv', 'jsonl', 'json', 'parquet', 'sequencefile', 'pairs', 'tuples', 'uniq'] as const;
export type Format = (typeof FORMATS)[number];

export function isBinary(format: Format): boolean {
  return format === 'parquet' || format === 'sequencefile';
}

/** A header name, or a position from 1. Text made only of digits is a position too. */
export type Field = string | number;

/** How files are found and split into records. */
export interface RecordOptions {
  /** By default it comes from the first bytes, then the extension, and is otherwise `tsv`. */
  format?: Format;
  /** What separates fields. `\t`, `\x01` and `\001` may be spelled out. */
  sep?: string;
  /** What escapes a quote inside quotes, such as Spark's backslash. */
  escape?: string;
  /** Any label that TextDecoder knows. The default is UTF-8. */
  encoding?: string;
  /** Whether each part starts with a header. */
  header?: boolean;
  /** Whether to take the subfolders of a folder that also has data files. */
  recursive?: boolean;
  /** How many bad records to leave out before the load fails. The default is 0. */
  maxBad?: number;
  /** A file that receives the bad records. */
  rejects?: string;
}

/** How records become cells. */
export interface InputOptions extends RecordOptions {
  /** The row key. Several fields make a tuple. */
  row?: Field | Field[];
  /** The deltas. Each one's name is its qualifier, and a lone position is `count`. */
  value?: Field | Field[];
  /** Add 1 for each record, under the qualifier `count`. */
  count?: boolean;
  /** Take the qualifier from this field. */
  qualifier?: Field;
  /** One constant `family:qualifier`. */
  column?: string;
  family?: string;
  /** Read exact decimals with this many places. */
  scale?: number;
  /** Load Puts, not Increments. */
  put?: boolean;
}

function isField(value: unknown): boolean {
  if (typeof value !== 'string' && typeof value !== 'number') return false;
  const field = normalField(value);
  return typeof field === 'string' ? field !== '' : Number.isSafeInteger(field) && field >= 1;
}

const isFields = expecting('a field name, a position from 1, or a list of them', (value) =>
  Array.isArray(value) ? value.length > 0 && value.every(isField) : isField(value),
);

const isEncoding: OptionCheck = (value, name) => {
  isString(value, name);
  try {
    new TextDecoder(value as string);
  } catch {
    throw new RangeError(`${name} must be a known encoding, such as utf-8, latin1 or utf-16le, not ${describe(value)}.`);
  }
};

export const RECORD_CHECKS: Record<keyof RecordOptions, OptionCheck> = {
  format: expecting(`one of ${FORMATS.join(', ')}`, (value) => FORMATS.includes(value as Format)),
  sep: expecting('text without a line break', (value) => typeof value === 'string' && /^[^\r\n]+$/.test(spelledOut(value))),
  escape: expecting('one ASCII character', (value) => typeof value === 'string' && /^[ -~]$/.test(value)),
  encoding: isEncoding,
  header: isBoolean,
  recursive: isBoolean,
  maxBad: isWholeNumber(0),
  rejects: expecting('a path', (value) => typeof value === 'string' && value !== ''),
};

export const INPUT_CHECKS: Record<keyof InputOptions, OptionCheck> = {
  row: isFields,
  value: isFields,
  count: isBoolean,
  qualifier: expecting('a field name or a position from 1', isField),
  column: expecting('family:qualifier', (value) => typeof value === 'string' && value.indexOf(':') > 0),
  family: isString,
  scale: isWholeNumber(0, MAX_SCALE),
  put: isBoolean,
  ...RECORD_CHECKS,
};

export function normalField(field: Field): Field {
  return typeof field === 'string' && /^\d+$/.test(field) ? Number(field) : field;
}

export function fieldList(fields: Field | Field[] | undefined): Field[] {
  return [fields ?? []].flat().map(normalField);
}

/** Turns the spellings of separators that are hard to type in a shell into the characters. */
export function spelledOut(separator: string): string {
  if (separator === '\\t' || separator === 'tab') return '\t';
  const [, hex, octal] = /^\\(?:(?:x|u00)([0-7][\da-f])|([01]?[0-7]{1,2}))$/i.exec(separator) ?? [];
  return hex || octal ? String.fromCharCode(hex ? parseInt(hex, 16) : parseInt(octal, 8)) : separator;
}
