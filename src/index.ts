// The public API of `sumstone`. What only some programs need is imported when it is first called.
import type { Writable } from 'node:stream';
import type { JobOptions } from './base/options.js';
import type { ExportOptions } from './export/export-table.js';
import type { ExportReceipt } from './export/frame.js';
import type { BuildOptions, BuildReceipt } from './load/build.js';
import type { LoadInput } from './load/input-source.js';
import type { Store } from './store/store.js';
import type { VerifyReport } from './store/verify.js';

export { StoreError, type ErrorCode } from './base/errors.js';
export { Cell, type Value } from './query/cell.js';
export { Row } from './query/row.js';
export { Batch } from './store/batch.js';
export { inspect, type InspectOptions, type RawCell } from './store/inspect.js';
export { Snapshot } from './store/snapshot.js';
export { open, Store, type CompactOptions } from './store/store.js';
export { Table, type ConfigureOptions } from './store/table.js';
export { TableReader } from './store/table-reader.js';

export type { JobOptions, Progress } from './base/options.js';
export type { Amount, Integer } from './cell/amount.js';
export type { FamilyOptions } from './cell/family-options.js';
export type { ColumnName, RowKey } from './cell/keys.js';
export type { ExportOptions } from './export/export-table.js';
export type { ExportReceipt } from './export/frame.js';
export type { InputOptions } from './input/options.js';
export type { BuildOptions, BuildReceipt } from './load/build.js';
export type { LoadInput, LoadOptions } from './load/input-source.js';
export type { LoadCell } from './load/iterable-source.js';
export type { Receipt } from './load/options.js';
export type { CellOptions, ScanOptions } from './query/scan-options.js';
export type { ColumnTotal, RowTotal, TotalOptions } from './query/totals.js';
export type { Logger } from './read/ignored-log.js';
export type { BackupReceipt } from './store/backup.js';
export type { OpenOptions } from './store/options.js';
export type { Figures, LoadInfo, Stats, TableInfo } from './store/stats.js';
export type { Damage, VerifyReport } from './store/verify.js';
export type { StoreEvents } from './writer/events.js';

/** Writes store files into a new folder with no store at hand, as a reducer would. `load` takes that folder as it is. */
export async function build(folder: string, input: LoadInput, options?: BuildOptions): Promise<BuildReceipt> {
  return (await import('./load/build.js')).build(folder, input, options);
}

/** Reads every byte of a store, and reports each damaged file. It takes no lock, so a writer may go on. */
export async function verify(folder: string, options?: JobOptions): Promise<VerifyReport> {
  return (await import('./store/verify.js')).verify(folder, options);
}

/** Writes one snapshot of a table as TSV, CSV or JSON Lines, which `load` takes back. A stream is left open. */
export async function exportTable(store: Store, table: string, destination: string | Writable, options?: ExportOptions): Promise<ExportReceipt> {
  return (await import('./export/export-table.js')).exportTable(store, table, destination, options);
}
