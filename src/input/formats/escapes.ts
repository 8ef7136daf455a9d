// Backslash escapes, as JSON and Python write them.
import { BACKSLASH, type TextWindow } from './text-window.js';

const SIMPLE = new Uint8Array(256);
for (const [letter, meaning] of ['b\b', 'f\f', 'n\n', 'r\r', 't\t', '""', "''", '//', '\\\\']) SIMPLE[letter.charCodeAt(0)] = meaning.charCodeAt(0);

const HEX_DIGITS_AFTER = new Uint8Array(256);
HEX_DIGITS_AFTER['x'.charCodeAt(0)] = 2;
HEX_DIGITS_AFTER['u'.charCodeAt(0)] = 4;
HEX_DIGITS_AFTER['U'.charCodeAt(0)] = 8;

const HEX_VALUES = Float64Array.from({ length: 256 }, (_, byte) => parseInt(String.fromCharCode(byte), 16));

/** NaN unless all the digits are hexadecimal. The quote after a string is not, so this never reads past it. */
function hexAt(bytes: Buffer, at: number, digits: number): number {
  let value = 0;
  for (let index = 0; index < digits; index++) value = value * 16 + HEX_VALUES[bytes[at + index]];
  return value;
}

function writeUtf8(bytes: Buffer, at: number, codePoint: number): number {
  const following = codePoint < 0x80 ? 0 : codePoint < 0x800 ? 1 : codePoint < 0x10000 ? 2 : 3;
  bytes[at++] = following === 0 ? codePoint : (0xff80 >> following) | (codePoint >> (6 * following));
  for (let shift = 6 * (following - 1); shift >= 0; shift -= 6) bytes[at++] = 0x80 | ((codePoint >> shift) & 0x3f);
  return at;
}

/**
 * Writes a string's contents at the window's `scratch` and moves that past them. Returns false at an unknown escape or
 * a lone surrogate. In a string of bytes, \xe9 is that byte and not a character.
 */
export function unescapeString(window: TextWindow, start: number, end: number, isBytes = false): boolean {
  const { bytes } = window;
  let target = window.scratch;
  for (let at = start; at < end; ) {
    const byte = bytes[at++];
    if (byte !== BACKSLASH) {
      bytes[target++] = byte;
      continue;
    }
    const letter = bytes[at++];
    const digits = HEX_DIGITS_AFTER[letter];
    let codePoint = digits > 0 ? hexAt(bytes, at, digits) : SIMPLE[letter] || NaN;
    at += digits;
    if (codePoint >= 0xd800 && codePoint < 0xdc00 && bytes[at] === BACKSLASH && HEX_DIGITS_AFTER[bytes[at + 1]] === 4) {
      const low = hexAt(bytes, at + 2, 4) - 0xdc00;
      codePoint = low >= 0 && low < 0x400 ? 0x10000 + ((codePoint - 0xd800) << 10) + low : NaN;
      at += 6;
    }
    if (!(codePoint <= 0x10ffff) || (codePoint >= 0xd800 && codePoint < 0xe000) || at > end) return false;
    if (isBytes) bytes[target++] = codePoint;
    else target = writeUtf8(bytes, target, codePoint);
  }
  window.scratch = target;
  return true;
}
