import { basename, dirname, join, resolve } from 'node:path';
import { ifFound, listFolder, makeFolder, removePath, renameFile, syncFolder, writeDurably } from '../base/disk.js';
import { NO_BYTES } from '../base/bytes.js';
import { StoreError } from '../base/errors.js';
import { DEFAULT_MEMORY_BYTES, LEAST_MEMORY_BYTES } from '../base/limits.js';
import { randomName } from '../base/names.js';
import { checkPath, isWholeNumber, JOB_CHECKS, type JobOptions } from '../base/options.js';
import type { InputOptions } from '../input/options.js';
import { totalOf } from '../manifest/ledger.js';
import { STORE_FILE_SUFFIX } from '../storefile/footer.js';
import { syncFiles } from '../storefile/run-writer.js';
import { type LoadInput, sourceMaker } from './input-source.js';
import type { Receipt } from './options.js';
import { settleOutputs, summarize } from './settle.js';

export interface BuildOptions extends InputOptions, JobOptions {
  memoryBytes?: number;
}

export interface BuildReceipt extends Pick<Receipt, 'records' | 'cells' | 'total'> {
  files: string[];
  badRecords: number;
  assumed: string[];
}

/** Writes store files into a new or empty folder, which `load` then takes as it is. The folder appears whole or not at all. */
export async function build(folder: string, input: LoadInput, options: BuildOptions = {}): Promise<BuildReceipt> {
  checkPath(folder, 'build');
  const makeSource = sourceMaker('build', '', input, options, { memoryBytes: isWholeNumber(LEAST_MEMORY_BYTES), ...JOB_CHECKS });
  if (ifFound(() => listFolder(folder))?.length) throw new StoreError('BAD_INPUT', `${folder} is not empty. Build into a new folder, or remove this one.`);
  const source = await makeSource(new Map());
  // Loads pass over a name that starts with a dot, so a build that is killed cannot be taken for data.
  const workFolder = join(dirname(resolve(folder)), `.${basename(resolve(folder))}-${randomName()}`);
  try {
    makeFolder(workFolder);
    const workspace = { folder: workFolder, memoryBytes: options.memoryBytes ?? DEFAULT_MEMORY_BYTES, signal: options.signal, onProgress: options.onProgress };
    const { outputs, records, badRecords, assumed } = await source.produce(source.files, workspace);
    const runs = await settleOutputs(outputs, workspace);
    const files = runs.flatMap((run) => run.files);
    await syncFiles(workFolder, files);
    const names = files.map((_, index) => `part-${String(index).padStart(5, '0')}${STORE_FILE_SUFFIX}`);
    files.forEach(({ name }, index) => renameFile(join(workFolder, name), join(workFolder, names[index])));
    for (const name of listFolder(workFolder)) if (!names.includes(name)) await removePath(join(workFolder, name));
    // With no cells there is one empty part, as a job would leave.
    for (const name of files.length > 0 ? ['_SUCCESS'] : ['_SUCCESS', 'part-00000']) await writeDurably(join(workFolder, name), NO_BYTES);
    await syncFolder(workFolder);
    renameFile(workFolder, folder);
    await syncFolder(dirname(workFolder));
    const summary = summarize(runs, []);
    return { files: names.map((name) => join(folder, name)), records, badRecords, assumed, cells: summary.cells, total: totalOf(summary) };
  } finally {
    source.close?.();
    await removePath(workFolder);
  }
}
