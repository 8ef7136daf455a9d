// The raw cells of store files: the only place where an Increment or a delete can be seen.
import { statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { diskError } from '../base/disk.js';
import { MAX_OPEN_FILES } from '../base/limits.js';
import { checkPath, isString } from '../base/options.js';
import { Column, COMMIT_TIME, COMPOUND } from '../cell/column.js';
import { fromStoredValue } from '../cell/value.js';
import { checkStoreFolder, listStoreFolder } from '../manifest/folder.js';
import { decodeManifest, readManifestBytes } from '../manifest/manifest.js';
import { openStoredRun, type StoredRun } from '../merge/merge-task.js';
import type { Value } from '../query/cell.js';
import { parseQuery, SCAN_CHECKS, type ScanOptions } from '../query/scan-options.js';
import { readFooter, STORE_FILE_SUFFIX } from '../storefile/footer.js';
import type { KeyRange } from '../storefile/key-range.js';
import { RunCursor } from '../storefile/run-cursor.js';
import { DescriptorPool } from '../storefile/sources.js';

export interface InspectOptions extends Pick<ScanOptions, 'prefix' | 'start' | 'stop'> {
  /** Only this table of a store. */
  table?: string;
}

export interface RawCell {
  file: string;
  /** Undefined outside a store. */
  table: string | undefined;
  family: string | undefined;
  /** The run's place in its family, from 1 for the oldest. */
  run: number;
  scale: number;
  /** `Expire` hides the qualifiers below its own in all rows of the older runs. */
  type: 'Put' | 'Increment' | 'DeleteColumn' | 'DeleteFamily' | 'Expire';
  row: Buffer | undefined;
  qualifier: Buffer | undefined;
  value: Value;
  /** Undefined for a delete, and in a file that has not been loaded. */
  timestamp: number | undefined;
}

type InspectedRun = StoredRun & Pick<RawCell, 'table' | 'family' | 'run' | 'scale'>;

const READ_BYTES = 256 << 10;

/** The cells of a store's live files run by run, of a folder that `build` wrote, or of one store file. Writes that are only in the log are not shown. */
export function* inspect(path: string, options: InspectOptions = {}): Generator<RawCell> {
  checkPath(path, 'inspect');
  const { prefix, start, stop } = SCAN_CHECKS;
  const { rows } = parseQuery('inspect', options, { prefix, start, stop, table: isString });
  const descriptors = new DescriptorPool(MAX_OPEN_FILES);
  try {
    for (const run of runsAt(path, descriptors)) if (run.table === (options.table ?? run.table)) yield* cellsOf(run, rows, descriptors);
  } finally {
    descriptors.close();
  }
}

function runsAt(path: string, descriptors: DescriptorPool): InspectedRun[] {
  if (isFile(path)) return [runOfFile(path, 1, descriptors)];
  const built = listStoreFolder(path)!.filter((name) => name.startsWith('part-') && name.endsWith(STORE_FILE_SUFFIX)).sort();
  if (built.length > 0) return built.map((name, index) => runOfFile(join(path, name), index + 1, descriptors));
  checkStoreFolder(path, false);
  return decodeManifest(readManifestBytes(path)!, path).families.flatMap(({ table, family, options: { scale }, runs }) => {
    return runs.map((run, index) => ({ ...run, folder: path, table, family, scale, run: index + 1 }));
  });
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch (error) {
    throw diskError(error, 'read', path);
  }
}

function runOfFile(path: string, run: number, descriptors: DescriptorPool): InspectedRun {
  const { footer, sizeBytes, checksum } = readFooter(descriptors.source(path));
  const files = [{ ...footer, name: basename(path), sizeBytes, checksum }];
  return { folder: dirname(path), files, time: COMMIT_TIME, table: undefined, family: footer.label?.family, scale: footer.label?.scale ?? 0, run };
}

function* cellsOf(inspected: InspectedRun, rows: KeyRange, descriptors: DescriptorPool): Generator<RawCell> {
  const { table, family, run, scale, time, hidesBefore } = inspected;
  const blank = { file: '', table, family, run, scale, row: undefined, qualifier: undefined, value: undefined, timestamp: undefined };
  if (hidesBefore) yield { ...blank, type: 'Expire', qualifier: Buffer.from(hidesBefore) };
  for (const file of openStoredRun(inspected, descriptors).files) {
    const cursor = new RunCursor({ files: [file], time, hidesBefore: undefined }, rows, undefined, READ_BYTES);
    const { batch } = cursor;
    for (let isContinued = false; cursor.next(); isContinued = cursor.isRowOpen) {
      for (let index = 0; index < batch.rowCount; index++) {
        const inRow = { ...blank, file: file.info.name, row: batch.keyOf(index) };
        if (batch.cleared[index] && !(index === 0 && isContinued)) yield { ...inRow, type: 'DeleteFamily' };
        for (let cell = batch.cellOffsets[index]; cell < batch.cellOffsets[index + 1]; cell++) {
          const column = batch.kinds[cell] === COMPOUND ? batch.columns[batch.values[cell]] : Column.of(batch.kinds[cell], batch.values[cell], batch.times[cell]);
          for (const part of partsOf(column, scale)) yield { ...inRow, qualifier: batch.qualifiers.bytesOf(batch.ranks[cell]), ...part };
        }
      }
    }
    cursor.close();
  }
}

/** Oldest first. */
function partsOf({ covers, pending, versions }: Column, scale: number): (Pick<RawCell, 'type'> & Partial<RawCell>)[] {
  const written = [...(pending ? [{ type: 'Increment' as const, value: pending.delta, time: pending.time }] : []), ...versions.map((version) => ({ type: 'Put' as const, ...version }))];
  const parts = written.map(({ type, value, time }) => ({ type, value: fromStoredValue(value, scale), timestamp: time === COMMIT_TIME ? undefined : time }));
  return covers ? [{ type: 'DeleteColumn' }, ...parts] : parts;
}
