// Divides the input among threads, as contiguous lists of splits of about equal weight.
import { compareBytes } from '../base/bytes.js';
import { CHUNK_BYTES, isPlainFile, readStretch } from './byte-source.js';
import { scannerFor } from './formats/scan.js';
import { LINE_FEED, TEXT_START, TextWindow } from './formats/text-window.js';
import { wholeOf, type Part, type RecordPlan, type Split } from './part.js';
import { MAX_BATCH_RECORDS, RecordBatch } from './record-batch.js';

/** About how many bytes of text a compressed byte stands for. */
const COMPRESSED_WEIGHT = 4;

/** Most rows are short, and this code is cold, so a small look comes first. */
const LOOKS_AHEAD = [{ lengthBytes: 4096, records: 32 }, { lengthBytes: CHUNK_BYTES, records: MAX_BATCH_RECORDS }];

function weightOf({ file, isGzip, format }: Part): number {
  return file.sizeBytes * (isGzip || format === 'parquet' ? COMPRESSED_WEIGHT : 1);
}

/** About how many bytes the input would have as plain text. */
export function weightOfInput({ parts }: RecordPlan): number {
  return parts.reduce((sum, part) => sum + weightOf(part), 0);
}

/** Gives at most `count` lists, and at least one. Unless `mayCutQuoted`, CSV files stay whole. */
export function divide(plan: RecordPlan, count: number, mayCutQuoted: boolean): Split[][] {
  const shareWeight = weightOfInput(plan) / count;
  const shares: Split[][] = [[]];
  let weightBefore = 0;
  for (const part of plan.parts) {
    const weight = weightOf(part);
    let rest = wholeOf(part);
    while (shares.length < count && weightBefore + weight > shares.length * shareWeight) {
      const wish = Math.floor(((shares.length * shareWeight - weightBefore) / weight) * rest.end);
      const mayCut = part.format !== 'csv' || mayCutQuoted;
      const cut = (mayCut ? findCut(plan, part, Math.max(wish, rest.start)) : undefined) ?? nearerEnd(rest, wish);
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
function findCut(plan: RecordPlan, part: Part, wish: number): number | undefined {
  if (!part.hasRecords || !isPlainFile(part) || part.format === 'json' || part.format === 'sequencefile') return undefined;
  if (part.format === 'parquet') return wish;
  const from = Math.max(wish, part.dataStart);
  let firstLine: number | undefined;
  for (const { lengthBytes, records } of LOOKS_AHEAD) {
    const text = readStretch(part.file.path, from, lengthBytes);
    const lineStart = text.indexOf(LINE_FEED) + 1;
    if (lineStart === 0) continue;
    firstLine = from + lineStart;
    const change = plan.keyFields.length === 0 ? 0 : firstKeyChange(plan, new RecordBatch(part, records), text.subarray(lineStart));
    if (change !== undefined) return firstLine + change;
  }
  return firstLine;
}

/** Where the row key first changes. Cutting there gives the threads disjoint rows of a sorted file, which need no merge. */
function firstKeyChange({ keyFields }: RecordPlan, batch: RecordBatch, text: Buffer): number | undefined {
  TextWindow.of(text, false).scanInto(batch, scannerFor(batch));
  const keys = keyFields.map((index) => batch.columns[index]);
  for (let record = 1; record < batch.count; record++) {
    if (keys.every(({ view, starts, ends }) => compareBytes(view, starts[0], ends[0], view, starts[record], ends[record]) === 0)) continue;
    return text.lastIndexOf(LINE_FEED, batch.raw.starts[record] - TEXT_START - 1) + 1;
  }
  return undefined;
}
