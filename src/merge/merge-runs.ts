// Merges any number of runs of any size into one: by key ranges on all cores, and in passes if they are many.
import { join } from 'node:path';
import { NO_BYTES } from '../base/bytes.js';
import { removePath } from '../base/disk.js';
import { type JobOptions, progressCounter } from '../base/options.js';
import { runTasks, threadsFor } from '../base/threads.js';
import { COMMIT_TIME } from '../cell/column.js';
import { sizeOfFiles } from '../storefile/footer.js';
import { DescriptorPool } from '../storefile/sources.js';
import { addIgnored, type IgnoredIncrements } from './ignored.js';
import { type MergeRequest, type MergeResult, mergeTask, openStoredRun, type StoredRun } from './merge-task.js';

/** Each run in a merge costs a block and a read buffer. */
export const MAX_MERGED_RUNS = 64;
const LEAST_BYTES_PER_THREAD = 1 << 20;
const SAMPLES_PER_THREAD = 256;

export interface MergeOptions extends JobOptions {
  /** Whether to leave a core to the program that the store serves. */
  isBackground?: boolean;
  /** Whether to stay on the calling thread, as a task on a Spark executor must. */
  isInline?: boolean;
}

/** What the merge of these runs must go on hiding in older ones. */
export function combinedHiding(runs: { hidesBefore?: Uint8Array }[]): Uint8Array | undefined {
  return runs.flatMap(({ hidesBefore }) => (hidesBefore ? [hidesBefore] : [])).sort(Buffer.compare).at(-1);
}

/** The new files are not synced. Inputs that lie in the request's folder are spills, and are removed. */
export async function mergeRuns(request: MergeRequest, options: MergeOptions): Promise<MergeResult> {
  let { runs } = request;
  const ignored: IgnoredIncrements[] = [];
  while (runs.length > MAX_MERGED_RUNS) {
    const merged: StoredRun[] = [];
    for (let first = 0; first < runs.length; first += MAX_MERGED_RUNS) {
      const group = runs.slice(first, first + MAX_MERGED_RUNS);
      // Newer runs are left out of this pass, and may renew what looks expired.
      const rules = { ...request.rules, isBottom: request.rules.isBottom && first === 0, expiredUntil: -Infinity };
      const result = await mergeOnce({ ...request, runs: group, rules }, options);
      merged.push({ folder: request.folder, files: result.files, time: COMMIT_TIME, hidesBefore: combinedHiding(group) });
      ignored.push(result.ignored);
    }
    runs = merged;
  }
  const result = await mergeOnce({ ...request, runs }, options);
  return { files: result.files, ignored: addIgnored([...ignored, result.ignored]) };
}

async function mergeOnce(request: MergeRequest, options: MergeOptions): Promise<MergeResult> {
  const totalBytes = sizeOfFiles(request.runs.flatMap(({ files }) => files));
  const allThreads = options.isInline ? 0 : threadsFor(totalBytes, LEAST_BYTES_PER_THREAD);
  const threads = options.isBackground && allThreads > 1 ? allThreads - 1 : allThreads;
  const starts = [NO_BYTES, ...(threads > 1 ? splitRows(request.runs, totalBytes, threads) : [])];
  const inputs = starts.map((start, index) => ({ ...request, start, stop: starts.at(index + 1) }));
  const results = await runTasks(mergeTask, inputs, { inline: threads === 0, signal: options.signal, advance: progressCounter(options, 'merge', totalBytes) });
  for (const { folder, files } of request.runs) {
    if (folder === request.folder) await Promise.all(files.map(({ name }) => removePath(join(folder, name))));
  }
  return { files: results.flatMap(({ files }) => files), ignored: addIgnored(results.map(({ ignored }) => ignored)) };
}

/** Row keys that cut the runs into about equal parts, from a sample of their block indexes. */
function splitRows(runs: StoredRun[], totalBytes: number, parts: number): Buffer[] {
  const stepBytes = totalBytes / (parts * SAMPLES_PER_THREAD);
  const samples: Buffer[] = [];
  const descriptors = new DescriptorPool(1);
  let passedBytes = 0;
  try {
    for (const file of runs.flatMap((run) => openStoredRun(run, descriptors).files)) {
      const { index } = file.contents;
      for (let block = 0; block < index.blockCount; block++) {
        passedBytes += index.lengths[block];
        while (samples.length * stepBytes < passedBytes) samples.push(block === 0 ? file.firstRow.copy() : index.rowOf(block));
      }
      file.close();
    }
  } finally {
    descriptors.close();
  }
  samples.sort(Buffer.compare);
  const cuts = Array.from({ length: parts - 1 }, (_, cut) => samples[Math.floor(((cut + 1) * samples.length) / parts)]);
  return cuts.filter((row, cut) => !row.equals(cuts[cut - 1] ?? samples[0]));
}
