// Checks of what callers pass. Misuse is a TypeError or a RangeError, thrown before anything is done.
import { inspect } from 'node:util';

export type OptionCheck = (value: unknown, name: string) => void;

export function describe(value: unknown): string {
  return inspect(value, { depth: 1, maxStringLength: 60, maxArrayLength: 5, breakLength: Infinity });
}

export function expecting(what: string, accepts: (value: unknown) => boolean): OptionCheck {
  return (value, name) => {
    if (!accepts(value)) throw new TypeError(`${name} must be ${what}, not ${describe(value)}.`);
  };
}

export const isBoolean = expecting('true or false', (value) => typeof value === 'boolean');
export const isString = expecting('a string', (value) => typeof value === 'string');
export const isFunction = expecting('a function', (value) => typeof value === 'function');
export const isSignal = expecting('an AbortSignal', (value) => value instanceof AbortSignal);

export function isWholeNumber(least: number, most: number = Number.MAX_SAFE_INTEGER): OptionCheck {
  const isNumber = expecting('a number', (value) => typeof value === 'number');
  return (value, name) => {
    isNumber(value, name);
    if (Number.isInteger(value) && (value as number) >= least && (value as number) <= most) return;
    const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
    throw new RangeError(`${name} must be a whole number ${range}, not ${describe(value)}.`);
  };
}

/** Refuses an unknown option and runs the check of each known one. An option that is undefined counts as left out. */
export function checkOptions(caller: string, options: unknown, checks: Record<string, OptionCheck>): void {
  if (typeof options !== 'object' || options === null || Array.isArray(options)) {
    throw new TypeError(`The options of ${caller} must be an object, not ${describe(options)}.`);
  }
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(checks, name)) throw new TypeError(`${caller} has no option "${name}". It has: ${Object.keys(checks).join(', ')}.`);
    if (value !== undefined) checks[name](value, name);
  }
}

/** Reads `256M`, `1.5GB`, `64KiB`, or bytes, and gives NaN for anything else. All units are powers of 1024. */
export function parseByteSize(text: string): number {
  const [, number, unit = ''] = /^(\d+(?:\.\d+)?) ?(?:([kmgt])i?)?b?$/i.exec(text) ?? [];
  return Math.round(Number(number) * 1024 ** (unit ? 'kmgt'.indexOf(unit.toLowerCase()) + 1 : 0));
}

export interface Progress {
  /** What is being done now, such as "read" or "merge". */
  phase: string;
  doneBytes: number;
  /** Undefined where it cannot be known, as with a pipe. */
  totalBytes: number | undefined;
}

/** What every long operation takes. */
export interface JobOptions {
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

export const JOB_CHECKS = { signal: isSignal, onProgress: isFunction };

/** Returns a function that adds bytes to one phase's progress and reports the sum. */
export function progressCounter({ onProgress }: JobOptions, phase: string, totalBytes: number | undefined): (bytes: number) => void {
  let doneBytes = 0;
  return (bytes) => {
    doneBytes += bytes;
    onProgress?.({ phase, doneBytes: Math.min(doneBytes, totalBytes ?? Infinity), totalBytes });
  };
}

export function checkPath(path: unknown, caller: string): void {
  if (typeof path !== 'string' || path === '') throw new TypeError(`${caller} needs a path, not ${describe(path)}.`);
}
