import type { Statement } from 'better-sqlite3';
import { StoreError } from '../base/errors.js';
import { MAX_SCALE } from '../base/limits.js';
import { describe } from '../base/options.js';
import { formatUnits, narrow } from '../cell/amount.js';
import { unknownTable } from '../store/known.js';
import type { Snapshot } from '../store/snapshot.js';
import type { TableInfo } from '../store/stats.js';
import { Store } from '../store/store.js';
import { FAMILY_INDEX, type SqlValue } from './columns.js';
import { type Database, openDatabase } from './driver.js';
import { QueryNames } from './names.js';
import { OpenScans } from './open-scans.js';
import { usedColumnsOf } from './program.js';
import { addVirtualTable, type QueryState } from './virtual-table.js';

export type SqlParameters = readonly SqlValue[] | Readonly<Record<string, SqlValue>>;

export type SqlRow = Record<string, SqlValue>;

/** The rows of one query, which can be read once. It holds a snapshot until they are all read or it is closed. */
export class SqlResult implements Iterable<SqlRow> {
  /** The names of the result's columns. Where two are alike, the later gets `:2`, `:3` and so on. */
  readonly columns: string[];
  readonly #database: Database;
  readonly #snapshot: Snapshot;
  readonly #tables: TableInfo[];
  readonly #scans = new OpenScans();
  readonly #statement: Statement<unknown[], SqlValue[]>;
  #rows: IterableIterator<SqlValue[]> | undefined;

  /** @internal */
  constructor(store: Store, text: string, parameters: SqlParameters) {
    this.#database = openDatabase(':memory:');
    this.#snapshot = store.snapshot();
    this.#tables = this.#snapshot.tables();
    try {
      this.#statement = this.#prepare(text, bindable(parameters));
      this.columns = distinct(this.#statement.columns().map(({ name }) => name));
    } catch (error) {
      this.close();
      throw explained(error, this.#tables);
    }
  }

  #prepare(text: string, parameters: unknown): Statement<unknown[], SqlValue[]> {
    const database = this.#database;
    const names = new QueryNames(text);
    const tables = names.tablesAmong(this.#tables);
    const state: QueryState = { scans: this.#scans, partCount: names.partCount, usedColumns: undefined };
    for (const table of tables) addVirtualTable(database, this.#snapshot.table(table.name), table, state);
    database.function('amount', { deterministic: true }, amount);
    const statement = database.prepare<unknown[], SqlValue[]>(text);
    if (!statement.reader || !statement.readonly) throw new StoreError('BAD_QUERY', READ_ONLY);
    if (!names.isExplain) state.usedColumns = usedColumnsOf(database, text, [parameters], tables.map(({ name }) => name));
    if (state.usedColumns?.has(FAMILY_INDEX)) names.checkFamilies(tables);
    return statement.raw().bind(parameters);
  }

  /** Each row as an array, in the order of `columns`. An integer is a number while that is exact, and a bigint beyond. */
  *rows(): Generator<SqlValue[], void> {
    if (this.#rows || !this.#database.open) throw new StoreError('CLOSED', 'The result has been read or closed. Run the query again.');
    try {
      for (const row of (this.#rows = this.#statement.iterate())) yield row.map((value) => (typeof value === 'bigint' ? narrow(value) : value));
    } catch (error) {
      throw explained(error, this.#tables);
    } finally {
      this.close();
    }
  }

  /** Each row as an object. */
  *[Symbol.iterator](): Generator<SqlRow, void> {
    for (const row of this.rows()) yield Object.fromEntries(this.columns.map((name, index) => [name, row[index]]));
  }

  all(): SqlRow[] {
    return [...this];
  }

  /** Only needed for a result that is never read. Closing twice is harmless. */
  close(): void {
    this.#rows?.return?.();
    this.#database.close();
    this.#scans.close();
    this.#snapshot.close();
  }
}

/** Runs one read-only SQLite query over a snapshot of the store. Parameters fill `?`, or as an object `:name`. */
export function sql(store: Store, text: string, parameters: SqlParameters = []): SqlResult {
  Store.sessionOf(store).checkOpen();
  if (typeof text !== 'string') throw new TypeError(`A query must be a string, not ${describe(text)}.`);
  if (typeof parameters !== 'object' || parameters === null) throw new TypeError(`The parameters of sql must be an array or an object, not ${describe(parameters)}.`);
  return new SqlResult(store, text, parameters);
}

const READ_ONLY = 'SQL only reads. Give one SELECT, and write with load, put, increment or delete.';

/** A number would be bound as a REAL, and turn the integers that it meets into floats. */
export function bindable(parameters: SqlParameters): unknown {
  const exact = (value: SqlValue): SqlValue => (Number.isSafeInteger(value) ? BigInt(value as number) : value);
  return Array.isArray(parameters) ? parameters.map(exact) : Object.fromEntries(Object.entries(parameters).map(([name, value]) => [name, exact(value)]));
}

/** The SQL function `amount(units, scale)`: exact decimal text. */
function amount(units: unknown, scale: unknown): string | null {
  if (units === null) return null;
  if (typeof units === 'bigint' && typeof scale === 'bigint' && scale >= 0 && scale <= MAX_SCALE) return formatUnits(units, Number(scale));
  throw new StoreError('BAD_QUERY', `amount takes an integer and a scale, as in amount(sum(units), 2), not ${describe(units)} and ${describe(scale)}.`);
}

function distinct(names: string[]): string[] {
  const taken = new Set<string>();
  for (const name of names) {
    let count = 1;
    while (taken.has(count === 1 ? name : `${name}:${count}`)) count++;
    taken.add(count === 1 ? name : `${name}:${count}`);
  }
  return [...taken];
}

function explained(cause: unknown, tables: TableInfo[]): unknown {
  if (!(cause instanceof Error) || cause instanceof StoreError) return cause;
  const { message } = cause;
  const missing = /^no such table: ([^]*)/.exec(message)?.[1];
  if (missing !== undefined) return unknownTable(tables, missing);
  if (/^integer overflow$|bigint that was too big/.test(message)) {
    return new StoreError('INEXACT', 'A value or a sum lies past the 64 bits that SQL can hold. The commands scan, sum and top are exact at any size.', { cause });
  }
  if (/may not be (modified|altered|dropped)/.test(message)) return new StoreError('BAD_QUERY', READ_ONLY, { cause });
  const advice = message.startsWith('no such column') ? ' Tables have row, family, qualifier, value, units, scale, timestamp, and part1, part2 and so on.' : '';
  return new StoreError('BAD_QUERY', `The query failed: ${message.replace(/\.?$/, message.endsWith('?') ? '' : '.')}${advice}`, { cause });
}
