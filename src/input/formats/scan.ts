// Feeds the bytes of a split to the scanner of its format. That is every format but Parquet.
import { isUtf8 } from 'node:buffer';
import { Slab } from '../../base/bytes.js';
import { MAX_RECORD_BYTES } from '../../base/limits.js';
import { CHUNK_BYTES, FileRange, isPlainFile, openBytes, type ByteSource } from '../byte-source.js';
import type { Checksum } from '../checksum.js';
import { badInput, RECORD_TOO_LONG } from '../messages.js';
import type { Dialect, Split } from '../part.js';
import { RecordBatch } from '../record-batch.js';
import { DelimitedScanner } from './delimited.js';
import { JsonArrayScanner, JsonLinesScanner } from './json.js';
import { PairScanner, TupleScanner, UniqScanner } from './key-count.js';
import { countLines, TextWindow, UnreadableBytes, type Scanner } from './text-window.js';

export const NOT_UTF8 = 'the text is not UTF-8. Name its encoding with --encoding, such as --encoding latin1';

const LEAST_WINDOW_BYTES = 1024;

/** The split ends inside a quoted field, so the next one did not start at a record. */
export class Miscut extends Error {}

export function tooLong({ format }: Dialect): string {
  return RECORD_TOO_LONG + (format === 'csv' ? ', or a quote is never closed' : '');
}

/** For the formats that are text. */
export function scannerFor(batch: RecordBatch): Scanner {
  const { part } = batch;
  switch (part.format) {
    case 'json': return new JsonArrayScanner(part, batch);
    case 'jsonl': return new JsonLinesScanner(part, batch);
    case 'pairs': return new PairScanner(part);
    case 'tuples': return new TupleScanner();
    case 'uniq': return new UniqScanner();
    default: return new DelimitedScanner(part);
  }
}

export async function* scannedBatches({ part, start, end }: Split, checksum?: Checksum): AsyncGenerator<RecordBatch> {
  const isText = part.format !== 'sequencefile';
  const batch = new RecordBatch(part);
  const window = new TextWindow(isPlainFile(part) ? Math.min(CHUNK_BYTES, end - start + LEAST_WINDOW_BYTES) : CHUNK_BYTES, isText);
  const scanner = isText ? scannerFor(batch) : await (await import('./sequence-file.js')).sequenceScanner(part.sequence!);
  const failure = (reason: string): Error => badInput(`${batch.locateLine(batch.lineBase + window.line)}: ${reason}.`);
  let linesBefore: number | undefined;
  batch.lineBase = start === 0 ? part.dataLine : 1;
  if (start > 0) batch.linesBefore = () => (linesBefore ??= countFileLines(part.file.path, start));
  const source = openBytes(part, start, end, checksum);
  try {
    if (start === 0) await skip(source, part.dataStart);
    while (!window.isLast) {
      await window.refill(source);
      if (!part.hasRecords) window.position = window.limit;
      while (scanNext(window, batch, scanner, isText)) yield batch;
      if (window.unreadBytes > MAX_RECORD_BYTES) throw failure(tooLong(part));
    }
    const reason = scanner.unfinished(window);
    if (reason) throw end < part.file.sizeBytes ? new Miscut() : failure(reason);
  } catch (error) {
    throw error instanceof UnreadableBytes ? failure(error.message) : error;
  } finally {
    await source.close();
  }
}

async function skip(source: ByteSource, count: number): Promise<void> {
  if (count > 0) await source.read(Buffer.allocUnsafe(count));
}

/** Returns whether it got anywhere. */
function scanNext(window: TextWindow, batch: RecordBatch, scanner: Scanner, isText: boolean): boolean {
  const start = window.position;
  window.scanInto(batch, scanner);
  // One call checks the encoding of a whole batch. Only if that fails, or the batch is huge, is each record looked at.
  if (isText && (window.position - start > MAX_RECORD_BYTES || !isUtf8(window.bytes.subarray(start, window.position)))) checkEach(batch);
  return batch.count > 0 || window.position > start;
}

function checkEach(batch: RecordBatch): void {
  const { bytes, starts, ends } = batch.raw;
  for (let record = 0; record < batch.count; record++) {
    if (ends[record] - starts[record] > MAX_RECORD_BYTES) throw badInput(`${batch.locate(record)}: ${RECORD_TOO_LONG}.`);
    if (!isUtf8(bytes.subarray(starts[record], ends[record]))) batch.reject(record, NOT_UTF8);
  }
  batch.dropRejected();
}

export function countFileLines(path: string, end: number): number {
  const range = new FileRange(path, 0, end);
  try {
    const { bytes, view } = new Slab(CHUNK_BYTES);
    const chunk = bytes.subarray(0, CHUNK_BYTES);
    let lines = 0;
    for (let count = range.read(chunk); count > 0; count = range.read(chunk)) lines += countLines(view, 0, count);
    return lines;
  } finally {
    range.close();
  }
}
