// Feeds the text of a split to the scanner of its format.
import { isUtf8 } from 'node:buffer';
import { MAX_RECORD_BYTES } from '../../base/limits.js';
import { CHUNK_BYTES, FileRange, isPlainFile, openBytes, UnreadableBytes, type ByteSource } from '../byte-source.js';
import type { Checksum } from '../checksum.js';
import { badInput, RECORD_TOO_LONG } from '../messages.js';
import type { Part, Split } from '../part.js';
import { RecordBatch } from '../record-batch.js';
import { DelimitedScanner } from './delimited.js';
import { countLines, TextWindow, type Scanner } from './text-window.js';

export const NOT_UTF8 = 'the text is not UTF-8. Name its encoding with --encoding, such as --encoding latin1';

const LEAST_WINDOW_BYTES = 1024;

/** The split ends inside a quoted field, so the next one did not start at a record. */
export class Miscut extends Error {}

export function scannerFor(part: Part): Scanner {
  return new DelimitedScanner(part);
}

export async function* textBatches({ part, start, end }: Split, checksum?: Checksum): AsyncGenerator<RecordBatch> {
  const batch = new RecordBatch(part);
  const window = new TextWindow(isPlainFile(part) ? Math.min(CHUNK_BYTES, end - start + LEAST_WINDOW_BYTES) : CHUNK_BYTES);
  const scanner = scannerFor(part);
  const failure = (reason: string): Error => badInput(`${batch.locateLine(batch.lineBase + window.line)}: ${reason}.`);
  batch.lineBase = start === 0 ? part.dataLine : 1;
  let linesBefore: number | undefined;
  if (start > 0) batch.linesBefore = () => (linesBefore ??= countFileLines(part.file.path, start));
  const source = openBytes(part, start, end, checksum);
  try {
    if (start === 0) await skip(source, part.dataStart);
    while (!window.isLast) {
      await window.refill(source);
      do {
        scanChecked(window, batch, scanner);
        const isFull = batch.count === batch.capacity;
        batch.dropRejected();
        yield batch;
        if (!isFull) break;
      } while (window.unreadBytes > 0);
      if (window.unreadBytes <= MAX_RECORD_BYTES) continue;
      throw failure(RECORD_TOO_LONG + (part.format === 'csv' ? ', or a quote is never closed' : ''));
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

/** One call checks the encoding of a whole batch. Only if that fails, or the batch is huge, is each record looked at. */
function scanChecked(window: TextWindow, batch: RecordBatch, scanner: Scanner): void {
  const start = window.position;
  window.scanInto(batch, scanner);
  if (window.position - start <= MAX_RECORD_BYTES && isUtf8(window.bytes.subarray(start, window.position))) return;
  for (let record = 0; record < batch.count; record++) {
    const raw = window.bytes.subarray(batch.raw.starts[record], batch.raw.ends[record]);
    if (raw.length > MAX_RECORD_BYTES) throw badInput(`${batch.locate(record)}: ${RECORD_TOO_LONG}.`);
    if (!isUtf8(raw)) batch.reject(record, NOT_UTF8);
  }
}

function countFileLines(path: string, end: number): number {
  const range = new FileRange(path, 0, end);
  try {
    const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
    let lines = 0;
    for (let count = range.read(chunk); count > 0; count = range.read(chunk)) lines += countLines(chunk, 0, count);
    return lines;
  } finally {
    range.close();
  }
}
