// Sink taps: where a flow's records go. None of them changes until every step has succeeded.
import { extname } from 'node:path';
import { checkOptions, describe, expecting } from '../base/options.js';
import { INPUT_CHECKS } from '../input/options.js';
import { givenMapping } from '../input/plan.js';
import type { Store } from '../store/store.js';
import { isFields, isName, isOneOf } from './checks.js';
import { LINE_FORMATS, type LineFormat } from './step/lines.js';

/** An open store, or the path of one. */
export type StoreReference = Store | string;

export const isStore = expecting('a store or its path', (value) =>
  (typeof value === 'string' && value !== '') || (value instanceof Object && 'table' in value));

export function pathOfStore(store: StoreReference): string {
  return typeof store === 'string' ? store : store.path;
}

type Fields<Row> = (keyof Row & string) | readonly (keyof Row & string)[];

/** As the options of a load, over the fields of the tail. */
export interface TableOptions<Row = Record<string, unknown>> {
  row: Fields<Row>;
  value?: Fields<Row>;
  count?: boolean;
  qualifier?: keyof Row & string;
  column?: string;
  family?: string;
  scale?: number;
  put?: boolean;
}

export interface CellMapping {
  row: string[];
  /** One without a field adds 1 for each record. Each has a constant qualifier unless the mapping has a field for it. */
  values: { field?: string; qualifier?: string }[];
  qualifier?: string;
  put: boolean;
}

abstract class SinkTap {
  abstract readonly label: string;
  /** The fields that its tail must have. */
  reads: readonly string[] = [];
}

export class TableSink extends SinkTap {
  readonly kind = 'table';
  readonly label: string;
  readonly store: StoreReference;
  readonly table: string;
  /** Undefined leaves these two to the table. */
  readonly family: string | undefined;
  readonly scale: number | undefined;
  readonly mapping: CellMapping;

  /** @internal */
  constructor(store: StoreReference, table: string, options: TableOptions) {
    super();
    const { row, values, qualifier, family, put } = givenMapping(options as never);
    if (row.length === 0 || values.length === 0) throw new TypeError(`The sink for the table ${describe(table)} needs "row", and "value" or "count".`);
    this.label = `table ${table}`;
    this.store = store;
    this.table = table;
    this.family = family ?? options.family;
    this.scale = options.scale;
    const named = values.map((value) => ({ field: value.field?.toString(), qualifier: value.qualifier }));
    this.mapping = { row: row.map(String), values: named, qualifier: qualifier?.toString(), put };
    this.reads = [...this.mapping.row, this.mapping.qualifier, ...named.map(({ field }) => field)].filter((field) => field !== undefined);
  }
}

export interface FileSinkOptions {
  /** By default it comes from the extension. */
  format?: LineFormat;
  /** With `keep`, the default, a file that is there stays, and the flow refuses to run. */
  mode?: 'keep' | 'replace';
  /** Which fields to write, and in which order. The default is all. */
  fields?: readonly string[];
}

export class FileSink extends SinkTap {
  readonly kind = 'file';
  readonly label: string;
  readonly path: string;
  readonly format: LineFormat;
  readonly mode: 'keep' | 'replace';

  /** @internal */
  constructor(path: string, { format, mode = 'keep', fields = [] }: FileSinkOptions) {
    super();
    format ??= LINE_FORMATS.find((known) => extname(path).toLowerCase() === `.${known}`);
    if (!format) throw new TypeError(`The extension of ${describe(path)} names no format. Give "format": one of ${LINE_FORMATS.join(', ')}.`);
    this.label = this.path = path;
    this.format = format;
    this.mode = mode;
    this.reads = [...fields];
  }

  /** @internal */
  fieldsFrom(tailFields: readonly string[]): readonly string[] {
    return this.reads.length > 0 ? this.reads : tailFields;
  }
}

export class MemorySink<Row = Record<string, unknown>> extends SinkTap {
  readonly kind = 'memory';
  readonly label = 'memory';
  /** Those of the last run that succeeded, in no promised order. */
  records: Row[] = [];
}

export type Sink = TableSink | FileSink | MemorySink<unknown>;

export const isSink = expecting('a sink tap', (value) => value instanceof SinkTap);

/** Turns records into Increments, or Puts. All table sinks of a flow land in one store, as one load. */
export function tableSink<Row = Record<string, unknown>>(store: StoreReference, table: string, options: TableOptions<NoInfer<Row>>): TableSink {
  isStore(store, 'The first argument of tableSink');
  isName(table, 'The name of a table');
  const { row, value, count, qualifier, column, family, scale, put } = INPUT_CHECKS;
  checkOptions('tableSink', options, { row, value, count, qualifier, column, family, scale, put });
  return new TableSink(store, table, options as TableOptions);
}

export function fileSink(path: string, options: FileSinkOptions = {}): FileSink {
  isName(path, 'The path of fileSink');
  checkOptions('fileSink', options, { format: isOneOf(LINE_FORMATS), mode: isOneOf(['keep', 'replace']), fields: isFields });
  return new FileSink(path, options);
}

export function memorySink<Row = Record<string, unknown>>(): MemorySink<Row> {
  return new MemorySink();
}
