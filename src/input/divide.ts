// Divides the input among threads, as contiguous lists of splits of about equal weight.
import { compareBytes } from '../base/bytes.js';
import { CHUNK_BYTES, FileRange, isPlainFile } from './byte-source.js';
import { scannerFor } from './formats/scan.js';
import { LINE_FEED, TEXT_START, TextWindow } from './formats/text-window.js';
import { wholeOf, type Part, type RecordPlan, type Split } from './part.js';
import { RecordBatch, type FieldColumn } from './record-batch.js';

/** About how many bytes of text a compressed byte stands for. */
const COMPRESSED_WEIGHT = 4;

export function weightOf({ file, isGzip, format }: Part): number {
  return file.sizeBytes * (isGzip || format === 'parquet' ? COMPRESSED_WEIGHT : 1);
}

/** Gives at most `count` lists, and at least one. Unless `mayCutQuoted`, CSV files stay whole. */
export async function divide(plan: RecordPlan, count: number, mayCutQuoted: boolean): Promise<Split[][]> {
  const shareWeight = plan.parts.reduce((sum, part) => sum + weightOf(part), 0) / count;
  const shares: Split[][] = [[]];
  let weightBefore = 0;
  for (const part of plan.parts) {
    const weight = weightOf(part);
    let rest = wholeOf(part);
    while (shares.length < count && weightBefore + weight > shares.length * shareWeight) {
      const wish = Math.floor(((shares.length * shareWeight - weightBefore) / weight) * rest.end);
      const cut = (part.format !== 'csv' || mayCutQuoted ? await findCut(plan, part, Math.max(wish, rest.start)) : undefined) ?? nearerEnd(rest, wish);
      if (cut >= rest.end) break;
      if (cut > rest.start) shares.at(-1)!.push({ ...rest, end: cut });
      rest = { ...rest, start: cut };
      shares.push([]);
    }
    shares.at(-1)!.push(rest);
    weightBefore += weight;
  }
  return shares.filter((splits, index) => splits.length > 0 || index === shares.length - 1);
}

function nearerEnd({ start, end }: Split, wish: number): number {
  return wish - start < end - wish ? start : end;
}

/** An offset near `wish` at which a split can start, if the part has one. */
async function findCut(plan: RecordPlan, part: Part, wish: number): Promise<number | undefined> {
  if (!part.hasRecords || !isPlainFile(part) || part.format === 'json' || part.format === 'sequencefile') return undefined;
  if (part.format === 'parquet') return wish;
  const from = Math.max(wish, part.dataStart);
  const bytes = Buffer.allocUnsafe(CHUNK_BYTES);
  const range = new FileRange(part.file.path, from, part.file.sizeBytes);
  try {
    const text = bytes.subarray(0, range.read(bytes));
    const lineStart = text.indexOf(LINE_FEED) + 1;
    return lineStart === 0 ? undefined : from + lineStart + firstKeyChange(plan, part, text.subarray(lineStart));
  } finally {
    range.close();
  }
}

/** Where the row key first changes, or 0. Cutting there gives the threads disjoint rows of a sorted file, which need no merge. */
function firstKeyChange({ keyFields }: RecordPlan, part: Part, text: Buffer): number {
  // Most rows are short, and this code is cold, so a small batch comes first.
  for (const mostRecords of keyFields.length > 0 ? [32, undefined] : []) {
    const batch = new RecordBatch(part, mostRecords);
    TextWindow.of(text, false).scanInto(batch, scannerFor(batch));
    for (let record = 1; record < batch.count; record++) {
      const differs = ({ view, starts, ends }: FieldColumn): boolean => compareBytes(view, starts[0], ends[0], view, starts[record], ends[record]) !== 0;
      if (keyFields.some((index) => differs(batch.columns[index]))) return text.lastIndexOf(LINE_FEED, batch.raw.starts[record] - TEXT_START - 1) + 1;
    }
  }
  return 0;
}
