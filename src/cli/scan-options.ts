// The options that select cells, and keys as arguments.
import { type Command, InvalidArgumentError, Option } from 'commander';
import { MAX_VERSIONS } from '../base/limits.js';
import { withinParts } from '../export/cell-keys.js';
import { unescapeText } from '../export/text.js';
import type { CellOptions, ScanOptions, Store, TableInfo } from '../index.js';
import { knownTable } from '../store/known.js';
import { STORE } from './frame.js';
import { repeated, time, wholeNumber } from './parsers.js';
import { isDecimal, valueFilter } from './value-filter.js';

export interface KeyFlags {
  escaped?: boolean;
}

export interface CellFlags extends KeyFlags {
  column?: string[];
  from?: string;
  to?: string;
  versions?: number;
  since?: number;
  until?: number;
  min?: string;
  max?: string;
  load?: string;
}

export interface RowFlags extends KeyFlags {
  prefix?: string;
  start?: string[];
  stop?: string[];
}

export interface ScanFlags extends CellFlags, RowFlags {
  reverse?: boolean;
  limit?: number;
}

export const ROW_KEY = ['<keypart...>', 'the row key, or each part of a tuple'] as const;

function decimal(text: string): string {
  if (isDecimal(text)) return text;
  throw new InvalidArgumentError('Give a number such as 100 or -2.50.');
}

export function addEscapedOption(command: Command): Command {
  return command.option('--escaped', 'read \\\\, \\t, \\n, \\r and \\xNN in keys and columns, as the output spells them');
}

export function addCellOptions(command: Command): Command {
  // The library's name for the option, and that of `load` and `export`, work too.
  const addColumns = (columns: string[]): Command => command.setOptionValue('column', [...(command.opts<CellFlags>().column ?? []), ...columns]);
  return addEscapedOption(command)
    .optionsGroup('Cells:')
    .option('--column <column>', 'a family:qualifier, or a whole family; repeat it for more', repeated)
    .addOption(new Option('--columns <list>').hideHelp())
    .addOption(new Option('--family <name>').hideHelp())
    .on('option:columns', (list: string) => addColumns(list.split(',')))
    .on('option:family', (name: string) => addColumns([name]))
    .option('--from <qualifier>', 'the least qualifier')
    .option('--to <qualifier>', 'the greatest qualifier, and all that start with it')
    .option('--min <number>', 'only values of at least this', decimal)
    .option('--max <number>', 'only values of at most this', decimal)
    .option('--since <time>', 'only cells last written at this time or later', time)
    .option('--until <time>', 'only cells last written before this time', time)
    .option('--versions <count>', 'how many versions of each column, newest first (default: 1)', wholeNumber(1, MAX_VERSIONS))
    .option('--load <id>', 'what this load added, in place of the totals');
}

export function addRowOptions(command: Command): Command {
  return command
    .optionsGroup('Rows:')
    .option('--prefix <text>', 'rows that start with this text; after key parts, the next part does')
    .option('--start <part>', 'the least row; repeat it for each part of a tuple', repeated)
    .option('--stop <part>', 'the first row to leave out; likewise', repeated);
}

/** STORE TABLE [KEYPART...] and every scan option. */
export function addScanArguments(command: Command): Command {
  return addRowOptions(addCellOptions(command))
    .argument(...STORE)
    .argument('<table>')
    .argument('[keypart...]', 'only rows whose key starts with these whole parts')
    .option('--reverse', 'last first')
    .option('--limit <count>', 'at most this many cells', wholeNumber(0));
}

/** Takes a scan option out of a command's help. The command refuses it, and says what to use. */
export function hideOption(command: Command, name: string): void {
  command.options.find(({ long }) => long === name)!.hideHelp();
}

export function bytesOf(text: string, { escaped }: KeyFlags): Buffer {
  return escaped ? unescapeText(text) : Buffer.from(text);
}

/** The key that has these parts. */
export function keyOf(parts: string[], flags: KeyFlags): Buffer {
  return bytesOf(parts.join('\0'), flags);
}

export function columnsOf(flags: CellFlags): Buffer[] | undefined {
  return flags.column?.map((column) => bytesOf(column, flags));
}

export function cellOptionsOf(flags: CellFlags): CellOptions {
  const { from, to, versions, since, until, min, max, load } = flags;
  return {
    columns: columnsOf(flags),
    from: from === undefined ? undefined : bytesOf(from, flags),
    to: to === undefined ? undefined : bytesOf(to, flags),
    versions,
    timeRange: since === undefined && until === undefined ? undefined : [since ?? -Infinity, until ?? Infinity],
    filter: min === undefined && max === undefined ? undefined : valueFilter(min, max),
    load,
  };
}

export function rowOptionsOf(parts: string[], flags: RowFlags): Pick<ScanOptions, 'prefix' | 'start' | 'stop'> {
  const [start, stop] = [flags.start, flags.stop].map((bound) => bound && keyOf(bound, flags));
  if (flags.prefix !== undefined) return { prefix: keyOf([...parts, flags.prefix], flags), start, stop };
  return parts.length === 0 ? { start, stop } : withinParts(keyOf(parts, flags), start, stop);
}

/** The table and the options that a scan's arguments come to. Throws if the table or a family is unknown. */
export function selectionOf(store: Store, name: string, parts: string[], flags: ScanFlags): { table: TableInfo; options: ScanOptions } {
  const table = knownTable(store.tables(), name, columnsOf(flags));
  return { table, options: { ...rowOptionsOf(parts, flags), ...cellOptionsOf(flags), reverse: flags.reverse, limit: flags.limit } };
}
