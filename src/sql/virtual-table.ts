// A table of a snapshot as a virtual table of SQLite. Its hidden columns are the arguments of the scan.
import { scaleFinder } from '../export/amounts.js';
import { withinParts } from '../export/cell-keys.js';
import type { ScanOptions } from '../query/scan-options.js';
import { knownTable } from '../store/known.js';
import type { TableInfo } from '../store/stats.js';
import type { TableReader } from '../store/table-reader.js';
import { columnsWith, type SqlValue } from './columns.js';
import { type Database, MAX_PART_COLUMNS } from './driver.js';
import { type OpenScans, ResumableScan } from './open-scans.js';

/** A bare `prefix` would capture `GROUP BY prefix` from a result column of that name, and silently make one group. */
export const PARAMETERS = ['scan_prefix', 'scan_start', 'scan_stop', 'scan_from', 'scan_to', 'scan_column', 'scan_load', 'scan_key'];

/** What the tables of one query share. */
export interface QueryState {
  scans: OpenScans;
  /** The key parts that the query names. */
  partCount: number;
  /** The indexes of the columns that it reads, once that is known. No others are made. */
  usedColumns: Set<number> | undefined;
}

export function addVirtualTable(database: Database, reader: TableReader, info: TableInfo, state: QueryState): void {
  const [first] = reader.scan({ limit: 1 });
  const firstParts = first?.parts.length ?? 1;
  const columns = columnsWith(Math.min(MAX_PART_COLUMNS, Math.max(state.partCount, firstParts > 1 ? firstParts : 0)));
  const scaleOf = scaleFinder(info);
  database.table(info.name, {
    columns: columns.map(([name]) => name),
    parameters: PARAMETERS,
    *rows(...given: unknown[]) {
      const scan = new ResumableScan(state.scans, reader, scanOptionsOf(given, info));
      const used = [...columns.keys()].filter((index) => state.usedColumns?.has(index) ?? true);
      // better-sqlite3 copies each row, so one array serves them all.
      const row = new Array<SqlValue>(columns.length).fill(null);
      for (let cell = scan.next(); cell; cell = scan.next()) {
        const scale = scaleOf(cell);
        for (let index = 0; index < used.length; index++) row[used[index]] = columns[used[index]][1](cell, scale);
        yield row;
      }
    },
  });
}

/** An empty argument is one that is left out, so that a later one can be given by position. Only the key may be empty. */
function scanOptionsOf(given: unknown[], info: TableInfo): ScanOptions {
  const bytes = given.map((value) => (value === undefined || Buffer.isBuffer(value) ? value : Buffer.from(String(value))));
  const [prefix, start, stop, from, to, column, load] = bytes.map((each) => (each?.length ? each : undefined));
  const key = bytes.at(-1);
  const columns = column && [column];
  knownTable([info], info.name, columns);
  const options = { prefix, start, stop, from, to, columns, load: load?.toString() };
  return key ? { ...options, ...withinParts(key, start, stop) } : options;
}
