// Keys and values as text that cannot be mistaken for others: backslash escapes, and JSON with exact digits.
import { isUtf8 } from 'node:buffer';
import { asBuffer } from '../base/bytes.js';

/** An amount's exact digits, which JSON shows as a number. */
export class Digits {
  constructor(readonly text: string) {}
}

/** A row key, which may have several parts. */
export class Key {
  /** Bytes only if it is not UTF-8, and likewise each part. */
  readonly whole: string | Buffer;

  constructor(source: string | Buffer) {
    this.whole = typeof source === 'string' ? source : textOrBytes(source);
  }

  get isTuple(): boolean {
    return this.whole.includes('\0');
  }

  get parts(): (string | Buffer)[] {
    const { whole } = this;
    return typeof whole === 'string' ? whole.split('\0') : whole.toString('latin1').split('\0').map((part) => textOrBytes(Buffer.from(part, 'latin1')));
  }
}

/** Text where the bytes are UTF-8, and otherwise the bytes. */
export function textOrBytes(bytes: Buffer): string | Buffer {
  return isUtf8(bytes) ? bytes.toString() : bytes;
}

/** What would break a line, drive a terminal or turn the text round. */
const CONTROL = /[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu;
/** Most text needs no escape of any kind, and this finds that out quickest. */
const PLAIN = /^[ !#-[\]-~\u00a0-\u2027\u2070-\ud7ff]*$/;
const SHORT_ESCAPES = new Map([['\t', 't'], ['\n', 'n'], ['\r', 'r'], ['\\', '\\']]);
const MAX_CHARACTER_BYTES = 4;

function hexEscapes(bytes: Buffer): string {
  return bytes.toString('hex').replace(/../g, '\\x$&');
}

export function escapeControls(text: string): string {
  return text.replace(CONTROL, (found) => (SHORT_ESCAPES.has(found) ? `\\${SHORT_ESCAPES.get(found)}` : hexEscapes(Buffer.from(found))));
}

/** Spells out `\\`, `\t`, `\n`, `\r`, and as `\xNN` the bytes of other controls and of whatever is not UTF-8. */
export function escapeText(source: string | Buffer): string {
  if (typeof source === 'string' && PLAIN.test(source)) return source;
  if (typeof source === 'string' || isUtf8(source)) return escapeControls(source.toString().replaceAll('\\', '\\\\'));
  let text = '';
  for (let start = 0; start < source.length; ) {
    let length = 1;
    while (length <= MAX_CHARACTER_BYTES && !isUtf8(source.subarray(start, start + length))) length++;
    const isCharacter = length <= MAX_CHARACTER_BYTES;
    const piece = source.subarray(start, (start += isCharacter ? length : 1));
    text += isCharacter ? escapeText(piece) : hexEscapes(piece);
  }
  return text;
}

/** The reverse of `escapeText`. */
export function unescapeText(text: string): Buffer {
  const latin1 = Buffer.from(text).toString('latin1').replace(/\\(?:x([\da-fA-F]{2})|(.?))/gs, (_, hex?: string, letter?: string) => {
    const character = hex ? String.fromCharCode(parseInt(hex, 16)) : [...SHORT_ESCAPES].find(([, each]) => each === letter)?.[0];
    if (character === undefined) throw new RangeError(`${JSON.stringify(text)} has an unknown escape. There are \\\\, \\t, \\n, \\r and \\xNN.`);
    return character;
  });
  return Buffer.from(latin1, 'latin1');
}

function jsonString(text: string): string {
  if (PLAIN.test(text)) return `"${text}"`;
  return JSON.stringify(text).replace(CONTROL, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** JSON in which integers and amounts keep every digit. Bytes become `{"hex":"ff"}`, a Set an array, and a Map an array of pairs. */
export function toJson(value: unknown): string {
  if (typeof value === 'string') return jsonString(value);
  if (typeof value === 'bigint') return String(value);
  if (typeof value === 'number') return Number.isFinite(value) ? String(value) : `"${value}"`;
  if (typeof value !== 'object' || value === null || value instanceof Date) return JSON.stringify(value ?? null);
  if (value instanceof Digits) return value.text;
  if (value instanceof Key) return toJson(value.isTuple ? value.parts : value.whole);
  if (value instanceof Uint8Array) return `{"hex":"${asBuffer(value).toString('hex')}"}`;
  if (value instanceof RegExp || value instanceof Error) return jsonString(String(value));
  if (Array.isArray(value)) return `[${value.map(toJson).join(',')}]`;
  if (Symbol.iterator in value) return toJson([...(value as Iterable<unknown>)]);
  return jsonObject(Object.entries(value));
}

/** A member that is undefined is left out. */
export function jsonObject(members: [name: string, value: unknown][]): string {
  return `{${members.flatMap(([name, value]) => (value === undefined ? [] : `${jsonString(name)}:${toJson(value)}`)).join(',')}}`;
}

/** A value as it stands, not yet escaped: text as it is, and all else as JSON. */
export function bareValue(value: unknown): string {
  return typeof value === 'string' ? value : toJson(value);
}

/** One field of a line. A key gives a field for each of its parts, and null an empty one. */
export function toField(value: unknown): string {
  if (value instanceof Key) return value.isTuple ? value.parts.map(escapeText).join('\t') : escapeText(value.whole);
  if (value === undefined || value === null) return '';
  if (value instanceof Date) return value.toJSON() ?? '';
  return escapeText(value instanceof Uint8Array ? asBuffer(value) : bareValue(value));
}
