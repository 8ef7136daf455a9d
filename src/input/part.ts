// What planning settles about the input. All of it is plain data, so that it can go to a worker.
import type { InputFile } from './find.js';
import type { Format } from './options.js';

/** The separator that makes each line, a blank one too, a record of one field. It never occurs inside a line. */
export const WHOLE_LINES = '\n\n';

/** How the bytes of one file are split into records. */
export interface Dialect {
  file: InputFile;
  format: Format;
  isGzip: boolean;
  /** As TextDecoder names it. */
  encoding: string;
  separator: string;
  escape?: string;
  sequence?: SequenceHeader;
}

export interface SequenceHeader {
  keyClass: string;
  valueClass: string;
  codec: string | undefined;
  isInBlocks: boolean;
  sync: Uint8Array;
}

/** One file, and where the plan's fields are in it. */
export interface Part extends Dialect {
  hasRecords: boolean;
  /** Where the records start in the file's text, as UTF-8: after any byte order mark, title and header. */
  dataStart: number;
  /** The number of the line that starts there. */
  dataLine: number;
  /** A record with fewer fields is ragged. */
  leastFields: number;
  /** A record with a further field that is not empty is ragged. */
  mostFields: number;
  /** Whether a CSV row of several empty fields, the first of them quoted, is a record and not an empty row. */
  keepsQuotedEmpty?: boolean;
  /** The names of the part's own fields, if it has any. */
  names?: string[];
  /** For each field of the plan, its index among the part's own, or else its constant text. */
  sources: (number | string)[];
}

export interface RecordPlan {
  parts: Part[];
  /** The name, or else the position, of each column of a RecordBatch. */
  fields: (string | number)[];
  /** The fields whose runs of equal values should stay with one thread, as indexes into `fields`. */
  keyFields: number[];
  /** That of the first part with records. */
  format: Format;
  /** Sentences for the receipt. */
  assumed: string[];
  maxBad: number;
  rejects?: string;
}

/** A stretch of one file that one thread reads. Stretches of a file cover all its bytes, once. */
export interface Split {
  part: Part;
  start: number;
  /** Exclusive. Infinity for a stream. */
  end: number;
}

export function wholeOf(part: Part): Split {
  return { part, start: 0, end: part.file.isStream ? Infinity : part.file.sizeBytes };
}
