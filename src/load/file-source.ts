import { prepareWorkers, threadsFor } from '../base/threads.js';
import type { JobOptions } from '../base/options.js';
import { closeInputs, findInputs, givenMapping, type InputFile, type InputOptions, type InputPlan, planInput, previewInput, type ReadSummary, type RecordOptions } from '../input/index.js';
import { isExport } from './export-sniff.js';
import { isPrepared, preparedSource } from './prepared-source.js';
import { sortInput } from './sort-input.js';
import type { FamilyScales, LoadSource, Produced } from './source.js';
import { chooseFamily, chooseScale } from './target.js';

const PREVIEW_CELLS = 10;
/** An input this large is sure to get workers, so they can start while it is planned. */
const EARLY_BYTES_PER_THREAD = 4 << 20;

export function producedFrom({ records, badRecords, checksums, sizes, recordCounts }: ReadSummary, assumed: string[]): Omit<Produced, 'outputs'> {
  return { records, badRecords, assumed, files: checksums.map((checksum, index) => ({ checksum, sizeBytes: sizes[index], records: recordCounts[index] })) };
}

/** The options by which one file can give other records. */
export function readingSettings({ format, sep, escape, encoding, header }: Omit<RecordOptions, 'format'> & { format?: string }): unknown {
  return { format, sep, escape, encoding, header };
}

/** The source for paths: text and Parquet in any format, or store files that `build` prepared. */
export async function pathSource(
  table: string,
  paths: string | readonly string[],
  options: InputOptions & JobOptions & { replace?: boolean },
  known: FamilyScales,
): Promise<LoadSource> {
  const files = findInputs(paths, options);
  if (files.some(isPrepared)) return preparedSource(table, files, options, known);
  if (await isExport(files, options)) {
    const [{ exportSource }, { readTextExport }] = await Promise.all([import('./export-source.js'), import('./export-records.js')]);
    return exportSource(table, files, readTextExport, options, known);
  }
  const family = chooseFamily(table, options.family ?? givenMapping(options).family, known);
  const scale = chooseScale({ table, family }, options, known);
  prepareWorkers(threadsFor(files.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0), EARLY_BYTES_PER_THREAD));
  const wholePlan = await planInput(files, { ...options, scale });
  // The files that are left keep the plan of them all, in which the others may have told a header from data.
  const planOf = (taken: InputFile[]): InputPlan => ({ ...wholePlan, parts: wholePlan.parts.filter(takenFrom(taken)) });
  return {
    tables: [table],
    files,
    mapping: { ...wholePlan.mapping, family },
    settings: [readingSettings(options), scale],
    preview: async () => ({ format: wholePlan.format, firstCells: await previewInput(wholePlan, PREVIEW_CELLS) }),
    async produce(taken, workspace) {
      const { runs, summary } = await sortInput(planOf(taken), { family, scale }, workspace);
      return { ...producedFrom(summary, wholePlan.assumed), outputs: [{ table, family, scale, runs }] };
    },
    close: () => closeInputs(files),
  };
}

function takenFrom(files: InputFile[]): (part: { file: InputFile }) => boolean {
  const paths = new Set(files.map(({ realPath }) => realPath));
  return ({ file }) => paths.has(file.realPath);
}
