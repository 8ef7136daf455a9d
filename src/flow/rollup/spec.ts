// A roll-up as plain data, and the flow that it stands for.
import { describe } from '../../base/options.js';
import { fieldList, givenMapping, type Field, type InputOptions } from '../../input/index.js';
import { badInput, UnknownField } from '../../input/messages.js';
import { pipe } from '../pipe.js';
import type { FlowDefinition } from '../plan/plan.js';
import { TableSink, type StoreReference } from '../sinks.js';
import { labelOfPaths, Source, type TypedColumn } from '../sources.js';
import { TIME_UNITS, WallClock, type TimeUnit } from './time-buckets.js';

export interface RollupOptions extends Omit<InputOptions, 'row'> {
  /** For each table, the fields of its row key. `time:day` is the day of the field `time`; hour and month work alike. */
  by: Readonly<Record<string, Field | Field[]>> | ReadonlyMap<string, Field | Field[]>;
  /** The IANA time zone of the buckets. The default is UTC. */
  zone?: string;
}

export interface KeyPart {
  /** An index into the columns of a batch. */
  column: number;
  unit?: TimeUnit;
}

export interface RollupSpec {
  /** Each different key part once. Projections and the qualifier are indexes into it. */
  parts: KeyPart[];
  projections: { table: string; row: number[] }[];
  qualifier?: number;
  measures: { column?: number; qualifier?: string }[];
  put: boolean;
  zone?: string;
}

/** Adds the item unless the list has an equal one, and returns its index. */
function indexIn<Item>(list: Item[], item: Item): number {
  const index = list.findIndex((other) => JSON.stringify(other) === JSON.stringify(item));
  return index >= 0 ? index : list.push(item) - 1;
}

/** A field's name may have a colon, so only an input that lacks the name shows that a bucket was meant. */
export function withBucketAdvice(error: unknown): unknown {
  if (!(error instanceof UnknownField) || !error.field.includes(':')) return error;
  return badInput(`${error.message} The time buckets are ${TIME_UNITS.map((unit) => `FIELD:${unit}`).join(', ')}.`);
}

export function rollupDefinition(store: StoreReference, paths: string[], options: RollupOptions): FlowDefinition {
  const { by, zone, value, count, qualifier, column, family, scale, put = false, ...recordOptions } = options;
  const { values } = givenMapping({ value, count, qualifier, column, family });
  if (values.length === 0) throw new TypeError('A roll-up needs something to add up. Give --count, --value or both.');
  const fields: Field[] = [];
  const parts: KeyPart[] = [];
  const partOf = (text: Field): number => {
    const unit = TIME_UNITS.find((known) => String(text).endsWith(`:${known}`));
    const [field] = fieldList(unit ? String(text).slice(0, -unit.length - 1) : text);
    return indexIn(parts, { column: indexIn(fields, field), unit });
  };
  const rows = (by instanceof Map ? [...by] : Object.entries(by)).map(([table, row]) => ({ table, row: fieldList(row) }));
  const rollup: RollupSpec = {
    parts,
    projections: rows.map(({ table, row }) => ({ table, row: row.map(partOf) })),
    qualifier: qualifier === undefined ? undefined : partOf(qualifier),
    measures: values.map((measure) => ({ column: measure.field === undefined ? undefined : indexIn(fields, measure.field), qualifier: measure.qualifier })),
    put,
    zone,
  };
  new WallClock(zone);
  if (zone !== undefined && !parts.some(({ unit }) => unit)) throw new TypeError(`The zone ${describe(zone)} has no time bucket to act on, such as time:day.`);

  const sinks = rows.map(({ table, row }) => new TableSink(store, table, { row, value, count, qualifier, column, family, scale, put } as never));
  const columns = fields.map((from, index): TypedColumn => {
    const type = rollup.measures.some((measure) => measure.column === index) ? 'integer' : 'string';
    return { name: String(from), from, type, isNullable: true };
  });
  const reading = { kind: 'files', paths, options: recordOptions, columns, isLookup: false, rollup } as const;
  const events = pipe('events');
  return {
    name: 'rollup',
    sources: { events: new Source(labelOfPaths(paths), [...new Set(sinks.flatMap((sink) => sink.reads))], reading) },
    sinks: Object.fromEntries(sinks.map((sink) => [sink.table, sink])),
    tails: sinks.map((sink) => events.branch(sink.table)),
  };
}
