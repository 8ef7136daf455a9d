// Undo. A merged run names the runs that went into it, its history, for as long as one of them is a load that can
// be undone. Unloading puts that history back in the run's place, without the load: nothing is subtracted, so Puts,
// versions and expiry come out as if the load had never been made.
import { join } from 'node:path';
import { readNeededFile, removePath, writeDurably } from '../base/disk.js';
import { hasCode } from '../base/errors.js';
import { randomName } from '../base/names.js';
import { DAY_MILLISECONDS, type FamilyRecord, type HistoryInfo, type LoadStamp, type Manifest, type Run, sizeOfRuns } from './manifest.js';
import { decodeSealed, encodeSealed } from './sealed-file.js';

export const HISTORY_SUFFIX = '.history';

/** Loads committed at or before this time are past undoing. */
export function undoExpiredUntil(manifest: Manifest, now: number): number {
  return Math.max(manifest.undoExpiredUntil, now - manifest.undoDays * DAY_MILLISECONDS);
}

export function canUndo(load: LoadStamp | undefined, family: FamilyRecord, expiredUntil: number): load is LoadStamp {
  return load !== undefined && load.time > expiredUntil && load.serial > family.rewrittenThroughLoad;
}

/** Whether the run is or holds a load that can be undone. The newest is the last to expire. */
export function holdsUndoableLoad(run: Run, family: FamilyRecord, expiredUntil: number): boolean {
  return canUndo(run.load ?? run.history?.newestLoad, family, expiredUntil);
}

/** Reads and writes the files that list histories. */
export class Histories {
  private readonly folder: string;
  private readonly known = new WeakMap<HistoryInfo, Run[]>();

  constructor(folder: string) {
    this.folder = folder;
  }

  /** The run's history, or the run itself if it has none. No run in a history has a history. */
  partsOf(run: Run): Run[] {
    if (!run.history) return [run];
    const path = join(this.folder, run.history.name);
    const parts = this.known.get(run.history) ?? decodeSealed<Run[]>(readNeededFile(path).contents, path);
    this.known.set(run.history, parts);
    return parts;
  }

  /** One of the parts must be a load. */
  async write(parts: Run[]): Promise<HistoryInfo> {
    const info = { name: randomName() + HISTORY_SUFFIX, newestLoad: parts.findLast(({ load }) => load)!.load!, sizeBytes: sizeOfRuns(parts) };
    const path = join(this.folder, info.name);
    await writeDurably(path, encodeSealed(parts)).catch((error: unknown) => removePath(path).finally(() => Promise.reject(error)));
    this.known.set(info, parts);
    return info;
  }

  /** Only undo needs a history, so one that is damaged must not stop every write. */
  isReadable(run: Run): boolean {
    try {
      this.partsOf(run);
      return true;
    } catch (error) {
      if (hasCode(error, 'CORRUPT')) return false;
      throw error;
    }
  }

  /** The names of all the files that these runs need, for reads and for undo, but for those that a damaged history lists. */
  fileNamesOf(runs: Run[]): string[] {
    return runs.flatMap((run) => {
      const names = [run, ...(run.history && this.isReadable(run) ? this.partsOf(run) : [])].flatMap(({ files }) => files.map(({ name }) => name));
      return run.history ? [run.history.name, ...names] : names;
    });
  }
}
