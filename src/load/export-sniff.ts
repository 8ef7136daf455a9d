// Tells the files that `export` wrote. They have four fields or more, so no load could take them without a mapping otherwise.
import type { JobOptions } from '../base/options.js';
import type { InputFile } from '../input/find.js';
import type { InputOptions } from '../input/options.js';
import { withStreams } from '../input/streams.js';
import { readHead } from '../input/survey.js';

export type ExportFormat = 'tsv' | 'csv' | 'jsonl';

const START = /^(row[\t,]|part1[\t,]|\{"row":)/;
const HEADER = /^(?:row|part1(?:[\t,]part\d+)+(?:[\t,]parts)?)([\t,])family\1qualifier(?:\1scale)?\1value(?:\1type)?\r?(?:\n|$)/;
const START_BYTES = 10;
/** Enough for the longest row and qualifier, spelled out in JSON. */
const HEAD_BYTES = 512 << 10;

/** With a mapping, an export is read as any other file is. */
export async function isExport(files: InputFile[], { row, value, count, qualifier, column, header, signal }: InputOptions & JobOptions): Promise<boolean> {
  const first = files.find(({ isStream, sizeBytes }) => isStream || sizeBytes > 0);
  if (!first || (row ?? value ?? qualifier ?? column) !== undefined || count || header === false) return false;
  return (await withStreams(files, signal, () => exportFormatOf(first))) !== undefined;
}

export async function exportFormatOf(file: InputFile): Promise<ExportFormat | undefined> {
  const read = async (isGzip: boolean, lengthBytes: number): Promise<string> =>
    (await readHead({ file, format: 'tsv', isGzip, encoding: 'utf-8', separator: '' }, lengthBytes)).bytes.toString('latin1');
  const start = await read(false, START_BYTES);
  const isGzip = start.startsWith('\x1f\x8b');
  if (!START.test(isGzip ? await read(true, START_BYTES) : start)) return undefined;
  const [line] = (await read(isGzip, HEAD_BYTES)).split('\n', 1);
  if (line.startsWith('{')) return line.includes(',"family":"') && line.includes(',"qualifier":') && /,"scale":\d+,"value":/.test(line) ? 'jsonl' : undefined;
  const separator = HEADER.exec(line)?.[1];
  return separator === undefined ? undefined : separator === ',' ? 'csv' : 'tsv';
}
