// Decides whether the parts start with a header, and finds it below any title.
import { nameOf } from './find.js';
import { commonest } from './formats/text-sample.js';
import { badInput, listed } from './messages.js';
import { looseName } from './names.js';
import { isNullMeasure, looksNumeric } from './numbers.js';
import type { Field } from './options.js';
import type { SampleRecord, Survey } from './survey.js';

export interface HeaderEvidence {
  /** What the user said. */
  header: boolean | undefined;
  /** The fields given by name, other than partitions. */
  names: string[];
  /** The fields that should hold numbers. `last` is that of the default mapping, and `any` is for a reader of all fields. */
  measures: Field[] | 'last' | 'any';
  /** Whether a measure may be text, as in a Put. */
  mayBeText: boolean;
}

/** What stands where a number should: a data record with one of these must be reported, not dropped as a header. */
const FAILED_NUMBER = /^\s*(?:[+-]?\d.*|null|#?n\/?a|#.*[!?])$/i;

/** How many fields there are, less the empty ones at the end. */
export function filledWidth({ fields }: SampleRecord): number {
  return fields.findLastIndex((field) => field.trim() !== '') + 1;
}

export function isText(field: string | undefined): boolean {
  return field !== undefined && !isNullMeasure(field) && /\p{L}/u.test(field) && !looksNumeric(field) && !FAILED_NUMBER.test(field);
}

/** Which record would be the header: the first, unless narrower lines stand above one that reads like a header. */
export function headerIndex({ records }: Survey, names: string[]): number {
  const hasNames = ({ fields }: SampleRecord): boolean => names.every((name) => fields.some((field) => looseName(field) === looseName(name)));
  const isAllText = (record: SampleRecord): boolean => record.fields.every((field) => !looksNumeric(field));
  const width = commonest(records.map(filledWidth).reverse());
  const index = records.findIndex(names.length > 0 ? hasNames : (record) => filledWidth(record) >= width);
  if (index <= 0) return 0;
  const isTitle = (record: SampleRecord): boolean => filledWidth(record) < filledWidth(records[index]);
  return records.slice(0, index).every(isTitle) && (names.length > 0 || isAllText(records[index])) ? index : 0;
}

/** The surveys are those with records, in formats that may have a header. */
export function hasHeader(surveys: Survey[], evidence: HeaderEvidence): boolean {
  if (evidence.header !== undefined) return evidence.header;
  if (evidence.names.length > 0) return true;
  const starts = surveys.map((survey) => survey.records.slice(headerIndex(survey, [])));
  const [first] = starts[0];
  const below = starts.flatMap((records) => records.slice(1));
  const indexes = measureIndexes(first, evidence.measures);
  const isNumericBelow = (index: number): boolean => below.some(({ fields }) => looksNumeric(fields[index] ?? ''));
  const textIndexes = indexes.filter((index) => isText(first.fields[index]));
  if (indexes.some((index) => looksNumeric(first.fields[index] ?? ''))) return false;
  if (indexes.length > 0 && textIndexes.length === 0) return false;
  const signature = (record: SampleRecord): string => record.fields.slice(0, filledWidth(record)).map(looseName).join('\n');
  const startAlike = starts.every(([record]) => signature(record) === signature(first));
  if (indexes.length > 0 && !startAlike) return false;
  if (textIndexes.length > 0 && (!evidence.mayBeText || textIndexes.some(isNumericBelow))) return true;
  const place = `${nameOf(surveys[0].dialect.file)}:${first.line}`;
  throw badInput(`${place}: nothing tells whether ${listed(first.fields)} is a header or data. Give --header or --no-header.`);
}

function measureIndexes(first: SampleRecord, measures: HeaderEvidence['measures']): number[] {
  if (measures === 'any') return [...first.fields.keys()];
  if (measures === 'last') return [Math.max(filledWidth(first) - 1, 1)];
  return measures.filter((field) => typeof field === 'number').map((position) => position - 1);
}
