import { MAX_NAME_BYTES } from './limits.js';
import { describe } from './options.js';

/** A name that no other file of any store has, so that threads, processes and backups need not agree on numbers. */
export function randomName(): string {
  return Buffer.from(crypto.getRandomValues(new Uint8Array(8))).toString('hex');
}

/** Only names that Sumstone could have made are ever removed as litter. */
export function isOwnName(name: string, ...suffixes: string[]): boolean {
  return suffixes.includes(/^(?:[\da-f]{16}|\d{8,})(\.\w+)$/.exec(name)?.[1] ?? '');
}

/** Checks a table name, a family name or a load id. */
export function checkName(name: unknown, what: string): asserts name is string {
  if (typeof name !== 'string') throw new TypeError(`${what} must be a string, not ${describe(name)}.`);
  if (name === '' || Buffer.byteLength(name) > MAX_NAME_BYTES) {
    throw new RangeError(`${what} must have 1 to ${MAX_NAME_BYTES} bytes, and ${describe(name)} has ${Buffer.byteLength(name)}.`);
  }
  // msgpackr would alter either one on its way through the manifest.
  if (!name.isWellFormed() || name.startsWith('\ufeff')) throw new RangeError(`${what} cannot have a lone surrogate or start with U+FEFF.`);
}

export function checkFamilyName(name: unknown): asserts name is string {
  checkName(name, 'A family name');
  if (name.includes(':')) throw new RangeError(`A family name cannot have a colon, and ${describe(name)} has one.`);
}

/** Orders names as their UTF-8 bytes, which JavaScript's `<` does not. */
export function compareNames(left: string, right: string): number {
  return Buffer.compare(Buffer.from(left), Buffer.from(right));
}

/** A word that a POSIX shell reads back as this text, for commands that messages suggest. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
