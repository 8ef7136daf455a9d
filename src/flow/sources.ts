// Source taps: where a flow's records come from. A tap only describes; nothing is read until the flow runs.
import { checkOptions, describe, expecting, isBoolean, isString } from '../base/options.js';
import type { Integer } from '../cell/amount.js';
import { FORMATS, INPUT_CHECKS, RECORD_CHECKS, type Field, type Format, type RecordOptions } from '../input/options.js';
import { isFields, isName, isOneOf, isStrings } from './checks.js';
import type { RollupSpec } from './rollup/spec.js';

const PLAIN_TYPES = ['string', 'integer', 'number'] as const;
const FIELD_TYPES = PLAIN_TYPES.flatMap((type) => [type, `${type}?` as const]);

/** With a question mark the field may be null. Otherwise a null makes the record bad. */
export type FieldType = (typeof FIELD_TYPES)[number];

/** A field's type, and its header name or position from 1 where that is not the field's own name. */
export type Schema = Readonly<Record<string, FieldType | { type: FieldType; from: Field }>>;

type ValueOf<Type> = Type extends { type: infer Inner } ? ValueOf<Inner>
  : Type extends `${infer Plain}?` ? ValueOf<Plain> | null
  : Type extends 'string' ? string : Type extends 'integer' ? Integer : number;

type RowOf<Fields extends Schema> = { -readonly [Name in keyof Fields]: ValueOf<Fields[Name]> };

export interface FileOptions<Fields extends Schema = Schema> extends Omit<RecordOptions, 'format'> {
  fields: Fields;
  /** Any format of a load, or `lines`: each line is a record with one field. */
  format?: Format | 'lines';
  /** A table to join with. Every run reads all of it, and the ledger does not count it as taken. */
  lookup?: boolean;
}

export interface TypedColumn {
  name: string;
  from: Field;
  type: (typeof PLAIN_TYPES)[number];
  isNullable: boolean;
}

export interface FileReading {
  kind: 'files';
  paths: string[];
  options: Omit<FileOptions, 'fields' | 'lookup'>;
  columns: TypedColumn[];
  isLookup: boolean;
  /** What makes the files. */
  job?: { command: string[]; cwd?: string; env?: NodeJS.ProcessEnv };
  /** If given, batches go to the tables of these projections as bytes, and never become records. */
  rollup?: RollupSpec;
}

export interface ReadContext {
  signal: AbortSignal;
  /** For temporary files. */
  folder: string;
}

/** Records that only the driver can get. */
export interface DriverReading {
  kind: 'driver';
  isLookup: boolean;
  /** In stretches, since waiting for each record would cost more than the work on it. */
  read(context: ReadContext): AsyncIterable<Iterable<object>>;
}

export class Source<Row extends object = object> {
  readonly label: string;
  readonly fields: readonly string[];
  /** @internal */
  readonly reading: FileReading | DriverReading;
  /** Only a type, for `RecordOf`. */
  declare readonly record?: Row;

  /** @internal */
  constructor(label: string, fields: readonly string[], reading: FileReading | DriverReading) {
    this.label = label;
    this.fields = [...fields];
    this.reading = reading;
  }
}

/** The type of a source's records, as in `pipe<RecordOf<typeof log>>('log')`. */
export type RecordOf<Tap> = Tap extends Source<infer Row> ? Row : never;

export const isSource = expecting('a source tap', (value) => value instanceof Source);

export const isPaths = expecting('a path, or an array of at least one', (value) =>
  [value].flat().length > 0 && [value].flat().every((path) => typeof path === 'string' && path !== ''));

const isSchema = expecting("an object such as { page: 'string', bytes: 'integer' }", (value) =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && Object.keys(value).length > 0);

const FILE_CHECKS = { ...RECORD_CHECKS, format: isOneOf([...FORMATS, 'lines']), fields: isSchema, lookup: isBoolean };

function columnsOf(schema: Schema, isLines: boolean): TypedColumn[] {
  isSchema(schema, 'fields');
  isFields(Object.keys(schema), 'fields');
  if (isLines && Object.keys(schema).length > 1) throw new TypeError('The format "lines" gives one field.');
  return Object.entries(schema).map(([name, given]) => {
    const { type, from = name } = typeof given === 'object' && given !== null ? given : { type: given, from: name };
    isOneOf(FIELD_TYPES)(type, `The type of the field ${describe(name)}`);
    INPUT_CHECKS.qualifier(from, `"from" of the field ${describe(name)}`);
    return { name, from: isLines ? 1 : from, type: type.replace('?', '') as TypedColumn['type'], isNullable: type.endsWith('?') };
  });
}

function fileReading(paths: string | readonly string[], { fields, lookup = false, ...options }: FileOptions): FileReading {
  if (Array.isArray(paths) && paths.length === 0) {
    throw new TypeError('A file source was given no input. Name a file, a folder or -, as in: sumstone run STORE MODULE INPUT...');
  }
  isPaths(paths, 'The input of a source');
  return { kind: 'files', paths: [paths].flat(), options, columns: columnsOf(fields, options.format === 'lines'), isLookup: lookup };
}

export function labelOfPaths([first, ...rest]: readonly string[]): string {
  return rest.length === 0 ? first : `${first} and ${rest.length} more`;
}

/** Files, jobs' output folders or `-`, in any format that a load reads. */
export function fileSource<const Fields extends Schema>(paths: string | readonly string[], options: FileOptions<Fields>): Source<RowOf<Fields>> {
  checkOptions('fileSource', options, FILE_CHECKS);
  const reading = fileReading(paths, options);
  return new Source(labelOfPaths(reading.paths), Object.keys(options.fields), reading);
}

/** Runs a program with these arguments, without a shell, and then reads the folder that it wrote. */
export function jobSource<const Fields extends Schema>(
  command: readonly string[], outputFolder: string, options: FileOptions<Fields> & { cwd?: string; env?: NodeJS.ProcessEnv },
): Source<RowOf<Fields>> {
  isStrings(command, 'The command of jobSource');
  isName(command[0], 'The program of jobSource');
  checkOptions('jobSource', options, { ...FILE_CHECKS, cwd: isString, env: expecting('an object', (value) => typeof value === 'object') });
  const { cwd, env, ...fileOptions } = options;
  const reading = { ...fileReading(outputFolder, fileOptions), job: { command: [...command], cwd, env } };
  return new Source(`job ${command[0]}, into ${outputFolder}`, Object.keys(options.fields), reading);
}

/** Records from an array or any (async) iterable. The fields of an array default to those of its first record. */
export function memorySource<Row extends object>(
  records: Iterable<Row> | AsyncIterable<Row>, options: { fields?: readonly (keyof Row & string)[]; lookup?: boolean } = {},
): Source<Row> {
  expecting('an iterable of records', (value) => value instanceof Object && (Symbol.iterator in value || Symbol.asyncIterator in value))(
    records, 'The first argument of memorySource');
  checkOptions('memorySource', options, { fields: isFields, lookup: isBoolean });
  const fields = options.fields ?? (Array.isArray(records) && records[0] instanceof Object ? Object.keys(records[0]) : undefined);
  if (!fields) throw new TypeError('memorySource needs the option "fields", unless its records are an array that has a first one.');
  isFields(fields, 'A record');
  let wasRead = false;
  async function* read(): AsyncGenerator<Iterable<Row>> {
    if (wasRead && 'next' in records) throw new TypeError('The records of this memorySource are an iterator, which an earlier run used up.');
    wasRead = true;
    if (Symbol.iterator in records) yield records;
    else for await (const record of records) yield [record];
  }
  return new Source('memory', fields, { kind: 'driver', isLookup: options.lookup ?? false, read });
}
