// The first records of a text file, and which separator they have.
import { MAX_FIELDS, MAX_RECORD_BYTES } from '../../base/limits.js';
import { nameOf } from '../find.js';
import { badInput, shown } from '../messages.js';
import { looksNumeric } from '../numbers.js';
import { WHOLE_LINES, type Dialect } from '../part.js';
import { RecordBatch } from '../record-batch.js';
import type { Head, SampleRecord, Survey, SurveyHints } from '../survey.js';
import { DelimitedScanner } from './delimited.js';
import { missingNames, sampleJson } from './json-sample.js';
import { KEY_AND_COUNT } from './key-count.js';
import { SAMPLE_RECORDS, samplePart, scanHead } from './sample.js';
import { NOT_UTF8, scannerFor, tooLong } from './scan.js';
import { CARRIAGE_RETURN, LINE_FEED, SPACE } from './text-window.js';

const FIRST_HEAD_BYTES = 8 << 10;
/** Enough for a title, a header and some data. */
const LEAST_SAMPLE_RECORDS = 8;
const USUAL_FIELDS = 32;

const SEPARATORS = new Map([['csv', [',', ';', '\t', '|']], ['tsv', ['\t', '\x01']], ['pairs', ['\t']]]);

export async function sampleText(dialect: Dialect, readHead: (lengthBytes: number) => Promise<Head>, hints: SurveyHints): Promise<Survey> {
  const isJson = dialect.format === 'json' || dialect.format === 'jsonl';
  for (let lengthBytes = FIRST_HEAD_BYTES; ; lengthBytes = Math.min(lengthBytes * 8, MAX_RECORD_BYTES + FIRST_HEAD_BYTES)) {
    const head = await readHead(lengthBytes);
    const start = startOf(dialect, head);
    if (start.isEmpty) return start;
    refuseStrangeText(dialect, head.bytes, isJson);
    const survey = isJson ? sampleJson(start, head, hints) : sampleLines(start, head, hints);
    const isEnough = survey.records.length >= LEAST_SAMPLE_RECORDS && !(isJson && missingNames(survey, hints.wantedNames).length > 0);
    if (isEnough || head.isWhole) return survey;
    if (lengthBytes <= MAX_RECORD_BYTES) continue;
    if (survey.records.length > 0) return survey;
    throw badInput(`${nameOf(dialect.file)}:${start.startLine}: ${tooLong(dialect)}.`);
  }
}

/** Passes over a byte order mark and Excel's `sep=` line, unless every line is data. */
function startOf(dialect: Dialect, { bytes, isWhole }: Head): Survey {
  const [preamble, mark = '', separator] = /^(\xef\xbb\xbf)?(?:"?sep=([ -~\t])"?\2*\r?\n)?/i.exec(bytes.toString('latin1', 0, 64))!;
  if (dialect.separator === WHOLE_LINES) return { dialect, start: mark.length, startLine: 1, records: [], isEmpty: isWhole && bytes.length === mark.length };
  const start = separator ? preamble.length : mark.length;
  const isEmpty = isWhole && bytes.subarray(start).every((byte) => byte === SPACE || byte === LINE_FEED || byte === CARRIAGE_RETURN);
  return { dialect: { ...dialect, separator: dialect.separator || (separator ?? '') }, start, startLine: separator ? 2 : 1, records: [], isEmpty };
}

interface Reading {
  survey: Survey;
  /** The share of the records that have the commonest number of fields, if that is more than one. */
  regularity: number;
  numbers: number;
}

function sampleLines(survey: Survey, head: Head, { earlier }: SurveyHints): Survey {
  const { dialect } = survey;
  if (!SEPARATORS.has(dialect.format)) return { ...readWith(survey, head).survey, names: KEY_AND_COUNT };
  const separators = dialect.separator ? [dialect.separator] : SEPARATORS.get(dialect.format)!;
  const readings = separators
    .filter((separator, index) => index === 0 || head.bytes.includes(separator))
    .map((separator) => readWith({ ...survey, dialect: { ...dialect, separator } }, head))
    .sort((left, right) => right.regularity - left.regularity || right.numbers - left.numbers);
  const [best] = readings;
  const rivals = readings.filter(({ regularity, numbers }) => regularity === best.regularity && (numbers > 0 || best.numbers === 0));
  if (rivals.length === 1 || best.regularity === 0 || best.numbers === 0) return best.survey;
  const settled = rivals.find((rival) => rival.survey.dialect.separator === earlier?.separator);
  if (settled || dialect.format !== 'csv') return (settled ?? best).survey;
  const choices = rivals.map((rival) => shown(rival.survey.dialect.separator)).join(' or ');
  throw badInput(`${nameOf(dialect.file)}:${survey.startLine}: the separator could be ${choices}. Name it with --sep.`);
}

function refuseStrangeText({ file, format }: Dialect, bytes: Buffer, isJson: boolean): void {
  const lineFeed = bytes.indexOf(LINE_FEED);
  const firstLine = lineFeed < 0 ? bytes : bytes.subarray(0, lineFeed);
  const onlyLine = lineFeed < 0 && !isJson ? firstLine.toString('latin1', 0, FIRST_HEAD_BYTES) : '';
  if (/\r./s.test(format === 'csv' ? onlyLine.replace(/\\[\\"]/g, '').replace(/"[^"]*"?/g, 'x') : onlyLine)) {
    throw badInput(`${nameOf(file)}:1: lines end in a bare CR, as on old Macs. Save the file with LF or CRLF, or pipe it through: tr '\\r' '\\n'`);
  }
  if (firstLine.length > 3 && [0, 1].some((at) => firstLine[at] === 0 && firstLine[at + 2] === 0)) {
    throw badInput(`${nameOf(file)}:1: ${NOT_UTF8} or utf-16le.`);
  }
}

function readWith(survey: Survey, head: Head): Reading {
  const records = sampleRecords(survey, head, USUAL_FIELDS);
  const width = commonest(records.map(({ fields }) => fields.length));
  const regular = records.filter(({ fields }) => fields.length === width && width > 1);
  const numbers = regular.reduce((sum, { fields }) => sum + fields.filter(looksNumeric).length, 0);
  return { survey: { ...survey, records }, regularity: regular.length / Math.max(records.length, 1), numbers };
}

/** The earliest of the values that come most often. */
export function commonest(values: number[]): number {
  const count = (value: number): number => values.filter((other) => other === value).length;
  return values.reduce((best, value) => (count(value) > count(best) ? value : best), values[0] ?? 0);
}

/** Reads records of up to `width` fields, and starts again with more room if one is wider. */
function sampleRecords(survey: Survey, head: Head, width: number): SampleRecord[] {
  const batch = new RecordBatch(samplePart(survey.dialect, width), 1);
  const scanner = scannerFor(batch);
  const records: SampleRecord[] = [];
  for (const end of scanHead(survey, head, batch, scanner)) {
    const fieldCount = scanner instanceof DelimitedScanner ? scanner.fieldCount : KEY_AND_COUNT.length;
    if (fieldCount > width && width < MAX_FIELDS) return sampleRecords(survey, head, Math.min(fieldCount * 2, MAX_FIELDS));
    if (batch.count === 0) continue;
    const fields = batch.columns.slice(0, fieldCount).map((column) => column.text(0));
    const line = batch.lineOf(0);
    if (records.push({ fields, line, end, endLine: line + batch.raw.text(0).split('\n').length }) === SAMPLE_RECORDS) break;
  }
  return records;
}
