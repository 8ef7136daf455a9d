// Merges a key range of some runs on disk into new files.
import { join } from 'node:path';
import { Slab } from '../base/bytes.js';
import { MAX_OPEN_FILES_IN_WORKER } from '../base/limits.js';
import type { Task } from '../base/tasks.js';
import type { FoldRules } from '../cell/fold.js';
import type { FileInfo, Label, WrittenFile } from '../storefile/footer.js';
import type { OpenRun } from '../storefile/run-cursor.js';
import { RunWriter } from '../storefile/run-writer.js';
import { DescriptorPool } from '../storefile/sources.js';
import { StoreFile } from '../storefile/store-file.js';
import { type IgnoredIncrements, noneIgnored, noteIgnored } from './ignored.js';
import { Merge } from './merge.js';

/** A run as plain data. */
export interface StoredRun {
  folder: string;
  files: FileInfo[];
  time: number;
  hidesBefore?: Uint8Array;
}

export interface MergeRequest {
  /** Oldest first. */
  runs: StoredRun[];
  rules: FoldRules;
  /** Where the new files go. Its owner removes what a failure leaves. */
  folder: string;
  label?: Label;
}

export interface MergeResult {
  files: WrittenFile[];
  ignored: IgnoredIncrements;
}

/** Opens a run to be read once. */
export function openStoredRun({ folder, files, time, hidesBefore }: StoredRun, descriptors: DescriptorPool): OpenRun {
  return { files: files.map((info) => new StoreFile(descriptors.source(join(folder, info.name)), info)), time, hidesBefore: hidesBefore && Slab.of(hidesBefore) };
}

export const mergeTask: Task<MergeRequest & { start: Uint8Array; stop: Uint8Array | undefined }, MergeResult> = {
  name: 'merge',
  async run({ runs, rules, folder, label, start, stop }, context) {
    const descriptors = new DescriptorPool(MAX_OPEN_FILES_IN_WORKER);
    const ignored = noneIgnored();
    const onIgnored = (row: Buffer, qualifier: Buffer): void => noteIgnored(ignored, row, qualifier);
    const family = { runs: runs.map((run) => openStoredRun(run, descriptors)), rules, isStored: true, onIgnored };
    const merge = new Merge([family], { start: Slab.of(start), stop: stop && Slab.of(stop) });
    const writer = new RunWriter(folder, label);
    try {
      for (let batch = merge.next(); batch; batch = merge.next()) {
        writer.add(batch);
        context.advance(merge.takePassedBytes());
        const pause = context.pause();
        if (pause) await pause;
      }
      return { files: writer.finish(), ignored };
    } finally {
      merge.close();
      writer.close();
      descriptors.close();
    }
  },
};
