// The store files that a handle has open, and who still needs them.
import { join } from 'node:path';
import { Slab } from '../base/bytes.js';
import type { Run } from '../manifest/manifest.js';
import type { BlockCache, CacheCounts } from '../storefile/block-cache.js';
import type { OpenRun } from '../storefile/run-cursor.js';
import type { DescriptorPool } from '../storefile/sources.js';
import { StoreFile } from '../storefile/store-file.js';

interface Use {
  file: StoreFile;
  users: number;
  whenUnused: (() => void) | undefined;
}

export class OpenFiles {
  private readonly folder: string;
  private readonly descriptors: DescriptorPool;
  private readonly cache: BlockCache;
  private readonly uses = new Map<string, Use>();

  constructor(folder: string, descriptors: DescriptorPool, cache: BlockCache) {
    this.folder = folder;
    this.descriptors = descriptors;
    this.cache = cache;
  }

  /** Keeps the runs' files until the result is released. */
  hold(runs: Run[], counts?: CacheCounts): HeldRuns {
    const open = ({ files, time, hidesBefore }: Run): OpenRun => ({
      files: files.map((info) => {
        const use = this.uses.get(info.name)
          ?? { file: new StoreFile(this.descriptors.source(join(this.folder, info.name)), info, this.cache, counts), users: 0, whenUnused: undefined };
        this.uses.set(info.name, use);
        use.users++;
        return use.file;
      }),
      time,
      hidesBefore: hidesBefore && Slab.of(hidesBefore),
    });
    return new HeldRuns(runs.map(open), () => runs.forEach(({ files }) => files.forEach(({ name }) => this.release(name))));
  }

  private release(name: string): void {
    const use = this.uses.get(name);
    if (use && --use.users === 0) this.forget(name, use);
  }

  private forget(name: string, { file, whenUnused }: Use): void {
    this.uses.delete(name);
    file.close();
    whenUnused?.();
  }

  /** Calls back once no scan, snapshot or compaction has the file, which may be at once. */
  whenUnused(name: string, callback: () => void): void {
    const use = this.uses.get(name);
    if (use) use.whenUnused = callback;
    else callback();
  }

  close(): void {
    for (const [name, use] of this.uses) this.forget(name, use);
    this.descriptors.close();
  }
}

/** A list of runs with a count of its users, so that a scan can hold any number of files in one step. */
export class HeldRuns {
  /** Oldest first. */
  readonly runs: OpenRun[];
  private users = 1;
  private readonly onUnused: () => void;

  constructor(runs: OpenRun[], onUnused: () => void) {
    this.runs = runs;
    this.onUnused = onUnused;
  }

  retain(): this {
    this.users++;
    return this;
  }

  release(): void {
    if (--this.users === 0) this.onUnused();
  }
}
