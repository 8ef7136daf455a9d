// Store files that `build` or a reducer wrote. They are copied and checked, and not encoded again.
import { join } from 'node:path';
import { CHECKSUM_BYTES, isSealed } from '../base/checksum.js';
import { DiskFile } from '../base/disk.js';
import { StoreError } from '../base/errors.js';
import { randomName } from '../base/names.js';
import { type InputFile, type InputOptions, refuseIfChanged } from '../input/index.js';
import { checkFiles } from '../storefile/check-task.js';
import { MAGIC, readFooter, STORE_FILE_SUFFIX, toFileInfo, type WrittenFile } from '../storefile/footer.js';
import type { FamilyScales, LoadSource, Output, Produced, Workspace } from './source.js';
import { chooseScale } from './target.js';

export function isPrepared({ path, isStream, sizeBytes }: InputFile): boolean {
  if (isStream || sizeBytes === 0) return false;
  if (path.endsWith(STORE_FILE_SUFFIX)) return true;
  const file = new DiskFile(path, 'r');
  const head = Buffer.alloc(MAGIC.length + CHECKSUM_BYTES);
  try {
    file.readSome(head, 0);
  } finally {
    file.close();
  }
  return head.subarray(0, MAGIC.length).equals(MAGIC) && isSealed(head, 0, head.length, 0);
}

/** Reads what a prepared file says of itself, under a new name. */
function describePrepared(path: string): WrittenFile {
  const file = new DiskFile(path, 'r');
  try {
    const { footer, sizeBytes, checksum } = readFooter(file);
    const { label, tally } = footer;
    if (!label || !tally) throw new StoreError('BAD_INPUT', `${path} is a part of some store, and not the output of "sumstone build". Use "sumstone export" on that store.`);
    return { ...toFileInfo({ ...footer, name: randomName() + STORE_FILE_SUFFIX, sizeBytes, checksum }), label, tally };
  } finally {
    file.close();
  }
}

/** Copies prepared files into the workspace and checks every byte. Returns an output and a CRC-32 for each. */
export async function takePrepared(table: string, paths: string[], workspace: Workspace): Promise<{ output: Output; checksum: number }[]> {
  const requests = paths.map((path) => ({ path, info: describePrepared(path) })).map((each) => ({ ...each, copyPath: join(workspace.folder, each.info.name) }));
  return (await checkFiles(requests, 'check', workspace)).map((checksum, index) => {
    if (checksum instanceof Error) throw checksum;
    const { info } = requests[index];
    return { output: { table, ...info.label!, runs: [[info]] }, checksum };
  });
}

const MAPPING_OPTIONS = ['row', 'value', 'count', 'qualifier', 'column', 'put', 'format', 'sep', 'escape', 'encoding', 'header'] as const;

export function preparedSource(table: string, files: InputFile[], options: InputOptions & { replace?: boolean }, known: FamilyScales): LoadSource {
  const other = files.find((file) => (file.isStream || file.sizeBytes > 0) && !isPrepared(file));
  if (other) throw new StoreError('BAD_INPUT', `${other.path} is not a store file, but other inputs are. Load the two kinds apart.`);
  const misplaced = MAPPING_OPTIONS.find((name) => options[name] !== undefined);
  if (misplaced) throw new StoreError('BAD_INPUT', `The input is store files, whose cells are already made, so --${misplaced} has no use. Give it to "sumstone build".`);
  return {
    tables: [table],
    files,
    mapping: { prepared: true, family: options.family },
    settings: null,
    async produce(taken, workspace): Promise<Produced> {
      const full = taken.filter(({ sizeBytes }) => sizeBytes > 0);
      const copies = await takePrepared(table, full.map(({ path }) => path), workspace).finally(() => taken.forEach(refuseIfChanged));
      const outputs = copies.map(({ output }) => ({ ...output, family: options.family ?? output.family }));
      for (const output of outputs) {
        if (output.scale !== (options.scale ?? output.scale)) throw new StoreError('BAD_INPUT', `The store files were built at scale ${output.scale}, not ${options.scale}.`);
        chooseScale(output, { ...options, scale: output.scale }, known);
      }
      const byFile = new Map(full.map((file, index) => [file, { checksum: copies[index].checksum, records: outputs[index].runs[0][0].cells }]));
      const read = taken.map((file) => ({ checksum: 0, records: 0, ...byFile.get(file), sizeBytes: file.sizeBytes }));
      return { outputs, files: read, records: read.reduce((sum, { records }) => sum + records, 0), badRecords: 0, assumed: [] };
    },
  };
}
