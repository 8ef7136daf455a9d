// A table as a SQLite file, and the way back. The file has the columns that SQL sees, and `packed`: the exact bytes of a
// value that is neither a counter nor text. A counter past 64 bits is text, in `value` and in `units`.
import { createReadStream, statSync } from 'node:fs';
import type { Statement } from 'better-sqlite3';
import { hasCode, StoreError } from '../base/errors.js';
import { MAX_VALUE_BYTES } from '../base/limits.js';
import { checkOptions, isBoolean } from '../base/options.js';
import { fitsSigned64, formatUnits } from '../cell/amount.js';
import { packValue } from '../cell/value.js';
import { scaleFinder } from '../export/amounts.js';
import { type CommonExportOptions, type ExportReceipt, type Selection, withSelection, writeWhole } from '../export/frame.js';
import type { Checksum } from '../input/checksum.js';
import { findInputs, type InputFile } from '../input/find.js';
import { type ExportBatch, type ExportedCell, exportSource } from '../load/export-source.js';
import { COMMIT_CHECKS, type CommitOptions, type Receipt } from '../load/options.js';
import { Store } from '../store/store.js';
import { columnsWith, type SqlValue } from './columns.js';
import { type Database, MAX_PART_COLUMNS, openDatabase, quoteName } from './driver.js';

/** "SUMS", in the header field that SQLite keeps for telling whose file it is. */
const APPLICATION_ID = 0x53554d53;
/** Calls into SQLite cost more than the rows do, so each statement inserts many. */
const VALUES_PER_INSERT = 1024;
const ROWS_PER_READ = 4096;
const TYPES = new Map([['family', 'TEXT'], ['scale', 'INTEGER'], ['timestamp', 'INTEGER']]);

/** Writes a new SQLite file with one table, of the same name unless SQLite reserves that. */
export function exportSqlite(store: Store, table: string, path: string, options: CommonExportOptions = {}): Promise<ExportReceipt> {
  return withSelection(store, table, options, {}, (selection) =>
    writeWhole(path, options.overwrite, async (workPath) => {
      const database = openDatabase(workPath);
      try {
        // The file gets its name only when it is whole and synced.
        database.unsafeMode().exec(`PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA application_id = ${APPLICATION_ID}; BEGIN`);
        const cells = await insertCells(database, selection, await partCountOf(selection));
        database.exec('COMMIT');
        return { cells, bytes: statSync(workPath).size };
      } catch (error) {
        throw hasCode(error, 'SQLITE_FULL') ? new StoreError('DISK_FULL', `Cannot write ${path}: the disk is full. Free some space and try again.`) : error;
      } finally {
        database.close();
      }
    }),
  );
}

/** 0 if no key is a tuple. */
async function partCountOf({ scan, context }: Selection): Promise<number> {
  let [most, count, row] = [0, 0, ''];
  for (const cell of scan()) {
    if (cell.row !== row && (row = cell.row).includes('\0')) most = Math.max(most, cell.parts.length);
    if (++count % ROWS_PER_READ === 0) await context.pause();
  }
  return Math.min(most, MAX_PART_COLUMNS);
}

async function insertCells(database: Database, { table, scan, context }: Selection, partCount: number): Promise<number> {
  const name = quoteName(/^sqlite_|\0/i.test(table.name) ? 'cells' : table.name);
  const columns = columnsWith(partCount);
  const names = [...columns.map(([column]) => column), 'packed'];
  const [valueAt, unitsAt] = [names.indexOf('value'), names.indexOf('units')];
  database.exec(`CREATE TABLE ${name} (${names.map((column) => `${quoteName(column)} ${TYPES.get(column) ?? ''}`.trim()).join(', ')})`);
  const insertOf = (count: number): Statement => database.prepare(`INSERT INTO ${name} VALUES ${new Array(count).fill(`(${names.map(() => '?')})`)}`);
  const rowsPerInsert = Math.ceil(VALUES_PER_INSERT / names.length);
  const insert = insertOf(rowsPerInsert);
  const scaleOf = scaleFinder(table);
  let values: SqlValue[] = [];
  let count = 0;
  for (const cell of scan()) {
    const [start, scale] = [values.length, scaleOf(cell)];
    for (const [, read] of columns) values.push(read(cell, scale));
    const units = values[start + unitsAt] as bigint | null;
    values.push(units !== null || typeof cell.value === 'string' ? null : packValue(cell.value));
    if (units !== null && !fitsSigned64(units)) [values[start + valueAt], values[start + unitsAt]] = [String(cell.value), String(units)];
    if (++count % rowsPerInsert !== 0) continue;
    insert.run(...values);
    values = [];
    await context.pause();
  }
  if (values.length > 0) insertOf(values.length / names.length).run(...values);
  return count;
}

/** Loads a file that `exportSqlite` wrote, as `load` does the other formats: counters are added, and other values put. */
export async function loadSqlite(store: Store, table: string, path: string, options: CommitOptions & { put?: boolean } = {}): Promise<Receipt> {
  checkOptions('loadSqlite', options, { ...COMMIT_CHECKS, put: isBoolean });
  const { name } = store.table(table);
  const session = Store.sessionOf(store);
  return session.load(() => exportSource(name, findInputs(path), readSqlite, options, session.scalesOf(name)), options);
}

type StoredRow = [row: string | Buffer, family: string, qualifier: string | Buffer, scale: bigint, units: bigint | string | null, packed: Buffer | null, value: SqlValue];

async function* readSqlite(file: InputFile, checksum: Checksum): AsyncGenerator<ExportBatch> {
  let database: Database | undefined;
  try {
    database = openDatabase(file.realPath, { readonly: true });
    const name = database.prepare<[], string>("SELECT name FROM sqlite_schema WHERE type = 'table'").pluck().get();
    if (name === undefined || database.pragma('application_id', { simple: true }) !== BigInt(APPLICATION_ID)) {
      throw new StoreError('BAD_INPUT', `${file.path} is not a SQLite file that "sumstone export" wrote. Pipe a query's result in as CSV instead.`);
    }
    for await (const chunk of createReadStream(file.realPath)) checksum.add(chunk as Buffer);
    const select = `SELECT row, family, qualifier, scale, units, packed, CASE WHEN units IS NULL AND packed IS NULL THEN value END FROM ${quoteName(name)}`;
    yield* batchesOf(database.prepare<[], StoredRow>(select).raw().iterate(), file.path);
  } catch (cause) {
    throw cause instanceof StoreError ? cause : new StoreError('BAD_INPUT', `Cannot read ${file.path}: ${(cause as Error).message}.`, { cause });
  } finally {
    database?.close();
  }
}

function* batchesOf(rows: Iterable<StoredRow>, path: string): Generator<ExportBatch> {
  let held: StoredRow[] = [];
  let [before, heldBytes] = [0, 0];
  const batch = (): ExportBatch => ({ count: held.length, cellAt: (index) => cellOf(held[index]), locate: (index) => `${path}, row ${before + index + 1}` });
  for (const row of rows) {
    heldBytes += (row[5] ?? (row[6] as string | null))?.length ?? 0;
    if (held.push(row) < ROWS_PER_READ && heldBytes < MAX_VALUE_BYTES) continue;
    yield batch();
    [before, held, heldBytes] = [before + held.length, [], 0];
  }
  yield batch();
}

function cellOf([row, family, qualifier, scale, units, packed, value]: StoredRow): ExportedCell {
  const amount = units === null ? undefined : formatUnits(BigInt(units), Number(scale));
  return { row, family, qualifier, scale: Number(scale), amount, packed: packed ?? undefined, text: value as string };
}
