// What all exports share: their options, one snapshot, and a file that appears whole or not at all.
import { chmodSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { DiskFile, removePath, renameFile, statIfFound, syncFolder } from '../base/disk.js';
import { StoreError } from '../base/errors.js';
import { randomName } from '../base/names.js';
import { checkOptions, checkPath, describe, isBoolean, JOB_CHECKS, type JobOptions, type OptionCheck, progressCounter } from '../base/options.js';
import type { TaskContext } from '../base/tasks.js';
import { inlineContext } from '../base/threads.js';
import type { Cell } from '../query/cell.js';
import { SCAN_CHECKS, type ScanOptions } from '../query/scan-options.js';
import { knownTable } from '../store/known.js';
import type { TableInfo } from '../store/stats.js';
import { Store } from '../store/store.js';

/** An export has the newest version of each column, since a load can give it only one. */
export interface CommonExportOptions extends Omit<ScanOptions, 'versions'>, JobOptions {
  /** Replace the file if there is one. */
  overwrite?: boolean;
}

export interface ExportReceipt {
  cells: number;
  bytes: number;
  /** Set if a plain CSV has text that a spreadsheet would run as a formula. */
  hasFormulas?: true;
}

export interface Selection {
  /** With only the families that are exported. */
  table: TableInfo;
  /** The same cells each time. */
  scan(): IterableIterator<Cell>;
  context: TaskContext;
}

const SELECTING_CHECKS = Object.fromEntries(Object.entries(SCAN_CHECKS).filter(([name]) => name !== 'versions'));

export async function withSelection<Result>(
  store: Store,
  name: string,
  options: CommonExportOptions,
  ownChecks: Record<string, OptionCheck>,
  work: (selection: Selection) => Promise<Result>,
): Promise<Result> {
  if (!(store instanceof Store)) throw new TypeError(`An export takes a store that open gave, not ${describe(store)}.`);
  checkOptions('An export', options, { ...SELECTING_CHECKS, ...JOB_CHECKS, overwrite: isBoolean, ...ownChecks });
  options.signal?.throwIfAborted();
  const scanOptions = Object.fromEntries(Object.entries(options).filter(([option]) => Object.hasOwn(SELECTING_CHECKS, option)));
  const snapshot = store.snapshot();
  try {
    const reader = snapshot.table(name);
    const context = inlineContext({ signal: options.signal, advance: progressCounter(options, 'export', undefined) });
    return await work({ table: knownTable(snapshot.tables(), name, options.columns), scan: () => reader.scan(scanOptions), context });
  } finally {
    snapshot.close();
  }
}

/** `write` makes the file at another path. Loads pass over a name that starts with a dot, so one that is left by a kill is not taken for data. */
export async function writeWhole<Result>(path: string, overwrite: boolean | undefined, write: (workPath: string) => Promise<Result>): Promise<Result> {
  checkPath(path, 'An export');
  const existing = statIfFound(path);
  if (existing && !existing.isFile()) throw new StoreError('BAD_INPUT', `${path} is not a plain file. Name a file to export into.`);
  if (existing && !overwrite) throw new StoreError('BAD_INPUT', `${path} exists. To replace it, give --overwrite, or { overwrite: true }.`);
  const target = existing ? realpathSync(path) : resolve(path);
  if (!statIfFound(dirname(target))) throw new StoreError('NOT_FOUND', `Cannot write ${path}: there is no folder ${dirname(path)}.`);
  const workPath = join(dirname(target), `.${basename(target).slice(0, 40)}-${randomName()}`);
  const file = new DiskFile(workPath, 'wx');
  try {
    if (existing) chmodSync(workPath, existing.mode | 0o600);
    const result = await write(workPath);
    await file.sync();
    file.close();
    renameFile(workPath, target);
    await syncFolder(dirname(target));
    return result;
  } finally {
    file.close();
    await removePath(workPath);
  }
}
