// Finds where JSON values end, without building them. Each function returns the place after what it passed, or for
// text that is not JSON the complement (~) of the place of the fault. A fault at the window's limit means "not yet whole".
import { BACKSLASH, firstMarked, isDigit, QUOTE, SPACE, type TextWindow } from './text-window.js';

export const OPEN_OBJECT = 0x7b;
export const OPEN_ARRAY = 0x5b;
/** In ASCII each closing bracket comes two after its opening one. */
export const TO_CLOSING = 2;
const MINUS = 0x2d;
const PLUS = 0x2b;
const DOT = 0x2e;
const LETTER_E = 0x65;
const LOWER_CASE = 0x20;

/** Python writes the last three. They are read as text, and so are refused where a number is needed. */
const WORDS = ['true', 'false', 'null', 'NaN', 'Infinity', '-Infinity'].map((word) => Buffer.from(word));

/** The first quote, backslash or control character from `at`, four bytes at a time as in findEither. */
export function findStringStop(view: DataView, at: number): number {
  for (; ; at = (at + 4) | 0) {
    const word = view.getInt32(at, true);
    const marks = (((word ^ 0x22222222) - 0x01010101) | ((word ^ 0x5c5c5c5c) - 0x01010101) | (word - 0x20202020)) & ~word & 0x80808080;
    if (marks !== 0) return firstMarked(at, marks);
  }
}

/** Starts anywhere inside a string but within an escape. */
export function passString({ bytes, view }: TextWindow, at: number): number {
  for (;;) {
    at = findStringStop(view, at);
    if (bytes[at] === QUOTE) return at + 1;
    if (bytes[at] !== BACKSLASH || bytes[at + 1] < SPACE) return ~(bytes[at] === BACKSLASH ? at + 1 : at);
    at += 2;
  }
}

function passDigits(bytes: Buffer, start: number): number {
  let at = start;
  while (isDigit(bytes[at])) at++;
  return at > start ? at : ~at;
}

/** A number, true, false or null. */
export function passScalar(bytes: Buffer, start: number): number {
  let at = passDigits(bytes, bytes[start] === MINUS ? start + 1 : start);
  if (at < 0) return passWord(bytes, start);
  if (bytes[at] === DOT) at = passDigits(bytes, at + 1);
  if (at < 0 || (bytes[at] | LOWER_CASE) !== LETTER_E) return at;
  return passDigits(bytes, bytes[at + 1] === MINUS || bytes[at + 1] === PLUS ? at + 2 : at + 1);
}

function passWord(bytes: Buffer, start: number): number {
  let longest = 0;
  for (const word of WORDS) {
    let length = 0;
    while (length < word.length && bytes[start + length] === word[length]) length++;
    if (length === word.length) return start + length;
    longest = Math.max(longest, length);
  }
  return ~(start + longest);
}

/** An object or array inside a record, which is taken as its text. It must end before a byte `stop` or the limit. */
export function passNested(window: TextWindow, at: number, stop: number): number {
  const { bytes, limit } = window;
  for (let depth = 0; at < limit && bytes[at] !== stop; ) {
    const byte = bytes[at++];
    if (byte === QUOTE) at = passString(window, at);
    else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) depth++;
    else if ((byte === OPEN_OBJECT + TO_CLOSING || byte === OPEN_ARRAY + TO_CLOSING) && --depth === 0) return at;
    if (at < 0) return at;
  }
  return ~at;
}
