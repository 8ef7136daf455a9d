// A SQL query as a source, over a store or over files. It runs in the driver, and needs better-sqlite3 only then.
import { join } from 'node:path';
import type Sqlite from 'better-sqlite3';
import { StoreError } from '../base/errors.js';
import { randomName } from '../base/names.js';
import { checkOptions, describe, expecting, isBoolean, isString } from '../base/options.js';
import type { Task } from '../base/tasks.js';
import { narrow } from '../cell/amount.js';
import { readInput, readRecords, type RecordBatch, type Share } from '../input/index.js';
import { openDatabase, quoteName, type Database } from '../sql/driver.js';
import type { SqlValue } from '../sql/columns.js';
import { bindable, sql, type SqlParameters } from '../sql/query.js';
import { Store } from '../store/store.js';
import { isFields, listOf } from './checks.js';
import { planFiles } from './engine/flow-inputs.js';
import type { StoreReference } from './sinks.js';
import { Source, type FileReading, type ReadContext } from './sources.js';
import { TypedRecords } from './step/typed-records.js';
import { withStore } from './store-sources.js';

export interface SqlOptions<Field extends string> {
  /** The columns of the result that the flow uses. */
  fields: readonly Field[];
  parameters?: SqlParameters;
  lookup?: boolean;
}

type Statement = Sqlite.Statement<unknown[], SqlValue[]>;

const SQL_TYPES = { string: 'TEXT', integer: 'INTEGER', number: 'REAL' };
const isFileSource = (tap: unknown): boolean => tap instanceof Source && tap.reading.kind === 'files' && !tap.reading.job;

const isParameters = expecting('an array or an object', (value) => value instanceof Object);
const isData = expecting('a store, its path, or an object of file sources by table name', (value) =>
  typeof value === 'string' || value instanceof Store ||
  (value instanceof Object && Object.values(value).length > 0 && Object.values(value).every(isFileSource)));

export function sqlSource<const Field extends string>(
  data: StoreReference | Readonly<Record<string, Source>>, query: string, options: SqlOptions<Field>,
): Source<Record<Field, SqlValue>> {
  isData(data, 'The first argument of sqlSource');
  isString(query, 'The query of sqlSource');
  checkOptions('sqlSource', options, { fields: isFields, parameters: isParameters, lookup: isBoolean });
  isFields(options.fields, 'fields');
  const { fields, parameters = [], lookup = false } = options;
  function* queryStore(store: Store): Generator<object> {
    const result = sql(store, query, parameters);
    try {
      yield* recordsOf(result.columns, result.rows(), fields);
    } finally {
      result.close();
    }
  }
  const read = (context: ReadContext): AsyncIterable<Iterable<object>> =>
    typeof data === 'string' || data instanceof Store ? withStore(data, queryStore) : queryFiles(data, query, options, context);
  return new Source('SQL query', fields, { kind: 'driver', isLookup: lookup, read });
}

function* recordsOf(columns: string[], rows: Iterable<SqlValue[]>, fields: readonly string[]): Generator<object> {
  const places = fields.map((field) => columns.indexOf(field));
  const missing = fields[places.indexOf(-1)];
  if (missing !== undefined) throw new StoreError('BAD_QUERY', `The query gives no column ${describe(missing)}, only ${listOf(columns)}.`);
  for (const row of rows) {
    const record: Record<string, SqlValue> = {};
    for (let index = 0; index < fields.length; index++) {
      const value = row[places[index]];
      record[fields[index]] = typeof value === 'bigint' ? narrow(value) : value;
    }
    yield record;
  }
}

async function* queryFiles(
  tables: Readonly<Record<string, Source>>, query: string, { fields, parameters = [] }: SqlOptions<string>, { folder, signal }: ReadContext,
): AsyncGenerator<Iterable<object>> {
  const database = openDatabase(join(folder, `${randomName()}.sqlite`));
  const readings = Object.entries(tables).map(([name, source]) => ({ name: quoteName(name), reading: source.reading as FileReading }));
  const prepare = (): Statement => {
    // The file lasts only as long as the run.
    database.exec('PRAGMA synchronous = OFF; BEGIN');
    for (const { name, reading } of readings) {
      database.exec(`CREATE TABLE ${name} (${reading.columns.map((column) => `${quoteName(column.name)} ${SQL_TYPES[column.type]}`).join(', ')})`);
    }
    const statement = database.prepare<unknown[], SqlValue[]>(query);
    if (!statement.reader || !statement.readonly) throw new Error('it must be one SELECT');
    return statement.raw().bind(bindable(parameters));
  };
  function* rowsOf(statement: Statement): Generator<SqlValue[]> {
    try {
      yield* statement.iterate();
    } catch (error) {
      throw badQuery(error);
    }
  }
  try {
    // Before the files are copied, so that a mistake shows at once.
    const statement = await Promise.resolve().then(prepare).catch((error: unknown) => Promise.reject(badQuery(error)));
    for (const { name, reading } of readings) await copyFiles(database, name, reading, signal);
    yield recordsOf(statement.columns().map(({ name }) => name), rowsOf(statement), fields);
  } finally {
    database.close();
  }
}

function badQuery(cause: unknown): StoreError {
  return new StoreError('BAD_QUERY', `The query failed: ${(cause as Error).message}.`, { cause });
}

async function copyFiles(database: Database, table: string, reading: FileReading, signal: AbortSignal): Promise<void> {
  const { columns } = reading;
  const insert = database.prepare(`INSERT INTO ${table} VALUES (${columns.map(() => '?').join(', ')})`);
  const records = new TypedRecords(columns);
  const visit = (batch: RecordBatch): void => {
    records.read(batch);
    for (let index = 0; index < batch.count; index++) if (!batch.rejected[index]) insert.run(records.valuesAt(index));
  };
  const task: Task<Share, void> = { name: 'copy', run: (share, context) => readRecords(share, visit, context) };
  await readInput(await planFiles(reading, signal), task, (share) => share, { signal, threads: 0 });
}
