// What the formats share in looking at the first records of a file.
import { badInput } from '../messages.js';
import type { Dialect, Part } from '../part.js';
import type { BadRecord, RecordBatch } from '../record-batch.js';
import type { Head, Survey } from '../survey.js';
import { TEXT_START, TextWindow, UnreadableBytes, type Scanner } from './text-window.js';

export const SAMPLE_RECORDS = 40;
/** A file that starts with this many bad records is in another format, whatever --max-bad allows. */
const MOST_LEADING_BAD_RECORDS = 1000;

/** A part whose batches hold every field of a record. */
export function samplePart(dialect: Dialect, width: number, names?: string[]): Part {
  const sources = Array.from({ length: width }, (_, index) => index);
  return { ...dialect, hasRecords: true, dataStart: 0, dataLine: 1, leastFields: 0, mostFields: width, names, sources };
}

/** Fills a batch of one record, good or bad, again and again. Each time it yields the offset in the text that it has reached. */
export function* scanHead(survey: Survey, { bytes, isWhole }: Head, batch: RecordBatch, scanner: Scanner, maxBad = Infinity): Generator<number> {
  const { start, startLine } = survey;
  const window = TextWindow.of(bytes.subarray(start), isWhole);
  const leading: BadRecord[] = [];
  let hasGoodRecord = false;
  batch.lineBase = startLine;
  for (;;) {
    try {
      window.scanInto(batch, scanner);
    } catch (error) {
      if (!(error instanceof UnreadableBytes)) throw error;
      if (hasGoodRecord) return;
      throw badInput(`${batch.locateLine(batch.lineBase + window.line)}: ${error.message}.`);
    }
    if (!batch.isFull) return;
    hasGoodRecord ||= batch.count > 0;
    if (!hasGoodRecord && leading.push(...batch.badRecords) > Math.min(maxBad, MOST_LEADING_BAD_RECORDS)) {
      throw badInput(`${batch.locateLine(leading[0].line)}: ${leading[0].reason}.`);
    }
    yield Math.min(start + window.position - TEXT_START, bytes.length);
  }
}
