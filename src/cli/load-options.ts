// The options of the commands that read input or commit a load. Each `add` declares a group, and each `Of` picks it out for the library.
import { type Command, Option } from 'commander';
import { MAX_SCALE } from '../base/limits.js';
import { shellWord } from '../base/names.js';
import type { InputOptions, LoadOptions } from '../index.js';
import { FORMATS, INPUT_CHECKS } from '../input/options.js';
import { byteSize, commaList, days, wholeNumber } from './parsers.js';

export type IdFlags = Pick<LoadOptions, 'id' | 'replace' | 'again' | 'dryRun'>;

export const INPUTS = ['<input...>', "a file, a job's output folder, or - for stdin"] as const;

/** How records become cells. */
export function addMappingOptions(command: Command): Command {
  return command
    .optionsGroup('Fields (a header name, or a position from 1):')
    .option('--row <fields>', 'the row key; several fields, with commas, make a tuple', commaList)
    .option('--value <fields>', 'the deltas; the name of each is its qualifier', commaList)
    .option('--count', 'add 1 for each record')
    .option('--qualifier <field>', 'take the qualifier from this field')
    .option('--column <family:qualifier>', 'one constant column')
    .option('--family <name>', 'the family (default: c)')
    .option('--scale <places>', 'read exact decimals with this many places', wholeNumber(0, MAX_SCALE))
    .option('--put', 'set the values, where the default is to add them');
}

/** How files are found and split into records. */
export function addRecordOptions(command: Command): Command {
  return command
    .optionsGroup('Input:')
    .addOption(new Option('--format <format>', 'by default, from the first bytes and the extension').choices(FORMATS))
    .option('--sep <text>', 'what separates fields; \\t and \\x01 may be spelled out')
    .option('--escape <character>', 'what escapes a quote inside quotes')
    .option('--encoding <name>', 'such as latin1 or utf-16le (default: utf-8)')
    .option('--header', 'each part starts with a header')
    .option('--no-header', 'no part has a header')
    .option('--recursive', 'take the subfolders of a folder that also has data files')
    .option('--no-recursive', 'leave them out')
    .option('--max-bad <count>', 'leave out up to this many bad records (default: 0)', wholeNumber(0))
    .option('--rejects <file>', 'write the bad records to this file');
}

export function addIdOptions(command: Command): Command {
  return command
    .optionsGroup('Counting once:')
    .option('--id <id>', 'the load is applied once under this id; a pipe needs one')
    .option('--replace', 'take back the load that has this id, in the same commit')
    .option('--again', 'with a new id, count files that the table already has')
    .option('--dry-run', 'read and check everything, show what would be loaded, and write nothing');
}

export function addMemoryOption(command: Command): Command {
  return command.optionsGroup('Resources:').option('--memory <size>', 'for sorting, before it spills to disk (default: 128M)', byteSize);
}

export function addUndoOption(command: Command): Command {
  return command.optionsGroup('Resources:').option('--undo-days <days>', 'how long loads can be taken back; the store remembers it (at first: 45)', days);
}

export function addWriterOptions(command: Command): Command {
  return addUndoOption(addMemoryOption(command));
}

/** The mapping and record options that were given. */
export function inputOptionsOf(flags: InputOptions): InputOptions {
  return Object.fromEntries(Object.entries(flags).filter(([name]) => Object.hasOwn(INPUT_CHECKS, name)));
}

/** The id options, and the command line without them, so that a conflict can suggest whole commands. */
export function idOptionsOf(command: Command): IdFlags & { command: string } {
  const { id, replace, again, dryRun } = command.opts<IdFlags>();
  const words = process.argv.slice(2);
  const kept: string[] = [];
  while (words.length > 0 && words[0] !== '--') {
    const option = command.options.find(({ long, short }) => words[0] === long || words[0] === short);
    const taken = words.splice(0, option?.required ? 2 : 1);
    if (!/^--(id(=|$)|replace$|again$)/.test(taken[0])) kept.push(...taken);
  }
  // Options can follow only if the `--` goes.
  const paths = words.slice(1).map((word) => (/^-./.test(word) ? `./${word}` : word));
  return { id, replace, again, dryRun, command: ['sumstone', ...kept, ...paths].map(shellWord).join(' ') };
}
