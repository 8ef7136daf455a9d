// What `put` and `increment` share: TABLE KEYPART... COLUMN VALUE, in the order of the library's arguments.
import type { Command } from 'commander';
import { MAX_SCALE } from '../base/limits.js';
import { formatUnits, parseUnits } from '../cell/amount.js';
import type { Store } from '../index.js';
import { wrongScale } from '../load/target.js';
import { type JsonFlag, NEW_STORE } from './frame.js';
import { write } from './output.js';
import { wholeNumber } from './parsers.js';
import { addEscapedOption, bytesOf, type KeyFlags, keyOf } from './scan-options.js';
import { quoted } from './words.js';

export interface OneCellFlags extends KeyFlags, JsonFlag {
  column?: string;
  scale?: number;
}

export interface OneCell {
  row: Buffer;
  column: Buffer;
  family: string;
  /** The last argument. */
  text: string;
}

export function addOneCellArguments(command: Command, last: string, meaning: string): Command {
  return addEscapedOption(command)
    .usage(`[options] <store> <table> <keypart...> <family:qualifier> <${last}>`)
    .argument(...NEW_STORE)
    .argument('<table>', 'the table, which is created if need be')
    .argument('<keypart...>', `the row key or each of its parts, then the column, then ${meaning}`)
    .option('--column <family:qualifier>', 'the column, in place of the argument')
    .option('--scale <places>', 'the decimal places of a new family', wholeNumber(0, MAX_SCALE));
}

export function oneCellOf(words: string[], flags: OneCellFlags, last: string): OneCell {
  const parts = words.slice(0, -1);
  const name = flags.column ?? parts.pop();
  if (parts.length === 0 || !name?.includes(':')) throw new TypeError(`After the table give the row key, then a column such as c:count, then the ${last}.`);
  const column = bytesOf(name, flags);
  return { row: keyOf(parts, flags), column, family: column.toString('utf8', 0, column.indexOf(':')), text: words.at(-1)! };
}

/** The scale that the write will have, and what must be done first if that is a new family's. */
export function planScale(store: Store, table: string, family: string, given: number | undefined): { scale: number; prepare(): Promise<void> } {
  const fixed = store.tables().find(({ name }) => name === table)?.families.find(({ name }) => name === family)?.scale;
  if (fixed !== undefined && fixed !== (given ?? fixed)) throw wrongScale({ table, family }, fixed, given!);
  return { scale: fixed ?? given ?? 0, prepare: async () => (fixed === undefined && given ? store.table(table).configure(family, { scale: given }) : undefined) };
}

/** Prints nothing unless asked for JSON, as is the way of commands that do one small thing. */
export function acknowledge({ json }: JsonFlag): Promise<void> | undefined {
  return json ? write('{"applied":true}\n') : undefined;
}

/** Decimal text as the library takes an amount. Throws unless the scale and 64 bits can hold it. */
export function amountOf(text: string, scale: number, advice: string): bigint | string {
  const units = parseUnits(text, scale);
  if (units === 'syntax') throw new TypeError(`${quoted(text)} is not a number.`);
  if (units === 'range') throw new RangeError(`${text} lies outside signed 64 bits.${advice}`);
  if (units === 'places') throw new RangeError(`${text} ${scale === 0 ? 'is not an integer' : `has more than ${scale} decimal places`}. A new family takes decimals with --scale.${advice}`);
  return scale === 0 ? BigInt(units) : formatUnits(units, scale);
}
