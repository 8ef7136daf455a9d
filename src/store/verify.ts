import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { StoreError } from '../base/errors.js';
import { checkOptions, checkPath, JOB_CHECKS, type JobOptions } from '../base/options.js';
import type { FamilyName } from '../cell/family-options.js';
import { checkStoreFolder } from '../manifest/folder.js';
import { Histories } from '../manifest/history.js';
import { Ledger } from '../manifest/ledger.js';
import { decodeManifest, type Manifest, MANIFEST_NAME, readManifestBytes } from '../manifest/manifest.js';
import { LOG_SUFFIX, logPath, readLog } from '../memstore/log.js';
import { checkFiles } from '../storefile/check-task.js';
import { type FileInfo, sizeOfFiles } from '../storefile/footer.js';

export interface Damage extends Partial<FamilyName> {
  path: string;
  message: string;
  /** For a store file: its rows, and whether reads use it or it is kept only for undo. */
  firstRow?: Buffer;
  lastRow?: Buffer;
  isLive?: boolean;
}

export interface VerifyReport {
  ok: boolean;
  /** The store files that were read. */
  files: number;
  bytes: number;
  damage: Damage[];
}

type Listed = FamilyName & { info: FileInfo; isLive: boolean };

/** Reads every byte of a store, and reports each damaged file. It takes no lock, so a writer may go on. */
export async function verify(folder: string, options: JobOptions = {}): Promise<VerifyReport> {
  checkPath(folder, 'verify');
  checkOptions('verify', options, JOB_CHECKS);
  checkStoreFolder(folder, false);
  const sound = new Set<string>();
  for (;;) {
    const bytes = readManifestBytes(folder)!;
    const damage: Damage[] = [];
    const manifest = noting(damage, join(folder, MANIFEST_NAME), () => decodeManifest(bytes, folder));
    const files = manifest ? checkMetadata(folder, manifest, damage) : [];
    const unchecked = files.filter(({ info }) => !sound.has(info.name));
    const outcomes = await checkFiles(unchecked.map(({ info }) => ({ info, path: join(folder, info.name) })), 'verify', options);
    unchecked.forEach(({ info: { name, firstRow, lastRow }, ...rest }, index) => {
      const outcome = outcomes[index];
      if (outcome instanceof Error) damage.push({ path: join(folder, name), message: outcome.message, firstRow: Buffer.from(firstRow), lastRow: Buffer.from(lastRow), ...rest });
      else sound.add(name);
    });
    // A file that a writer has flushed or compacted away meanwhile is no damage.
    const mayBeOutdated = damage.some(({ path }) => path.endsWith(LOG_SUFFIX) || !existsSync(path));
    if (mayBeOutdated && !readManifestBytes(folder)?.equals(bytes)) continue;
    return { ok: damage.length === 0, files: files.length, bytes: sizeOfFiles(files.map(({ info }) => info)), damage };
  }
}

function noting<Result>(damage: Damage[], path: string, read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof StoreError) || error.code === 'NEWER_FORMAT') throw error;
    damage.push({ path, message: error.message });
    return undefined;
  }
}

/** Checks the ledger, the logs and the histories, and returns the store files. */
function checkMetadata(folder: string, { ledger, flushedLog, families }: Manifest, damage: Damage[]): Listed[] {
  noting(damage, join(folder, ledger.name), () => new Ledger().catchUp(folder, ledger));
  const [olderPath, newerPath] = [logPath(folder, flushedLog + 1), logPath(folder, flushedLog + 2)];
  const newer = noting(damage, newerPath, () => readLog(newerPath, 0, false));
  noting(damage, olderPath, () => readLog(olderPath, 0, newer?.end !== 0));
  const histories = new Histories(folder);
  return families.flatMap(({ table, family, runs }) => runs.flatMap((run) => {
    const parts = (run.history && noting(damage, join(folder, run.history.name), () => histories.partsOf(run))) ?? [];
    return [run, ...parts].flatMap((each) => each.files.map((info) => ({ table, family, info, isLive: each === run })));
  }));
}
