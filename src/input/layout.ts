// What the parts look like once their headers are settled, and where a field is in each.
import { inlineContext } from '../base/threads.js';
import { isPlainFile, readStretch } from './byte-source.js';
import { nameOf, type InputFile } from './find.js';
import { missingNames } from './formats/json-sample.js';
import { commonest } from './formats/text-sample.js';
import { filledWidth, hasHeader, headerIndex, type HeaderEvidence } from './header.js';
import { badInput, counted, listed, shown, UnknownField } from './messages.js';
import { looseName } from './names.js';
import type { Field, RecordOptions } from './options.js';
import type { Dialect, Part } from './part.js';
import { NULL_TEXT } from './record-batch.js';
import { surveyFile, type SampleRecord, type Survey, type SurveyHints } from './survey.js';

/** How many parts are read far down for a JSON property. It keeps the refusal of a misspelt name quick. */
const MOST_PARTS_SEARCHED = 8;
const TAIL_BYTES = 512;

/** A part before any field is chosen, with its first data records. */
export interface Layout {
  part: Part;
  samples: SampleRecord[];
}

export interface Layouts {
  all: Layout[];
  /** Those that say something about the fields. */
  telling: Layout[];
  assumed: string[];
}

export interface Wishes extends Pick<HeaderEvidence, 'measures' | 'mayBeText'> {
  fields: Field[];
  signal?: AbortSignal;
}

export async function layOut(files: InputFile[], options: RecordOptions, { fields, signal, ...evidence }: Wishes): Promise<Layouts> {
  const context = inlineContext({ signal });
  const partitions = new Set(files.flatMap((file) => file.partitions.map(([name]) => looseName(name))));
  const names = fields.filter((field) => typeof field === 'string').filter((name) => !partitions.has(looseName(name)));
  const surveys: Survey[] = [];
  const hints: SurveyHints = { wantedNames: names, earlier: undefined, needsRecords: evidence.measures === 'last', maxBad: options.maxBad ?? 0 };
  for (const file of files) {
    const survey = await surveyFile(file, options, hints);
    surveys.push(survey);
    hints.wantedNames = surveys.length < MOST_PARTS_SEARCHED ? missingNames(survey, hints.wantedNames) : [];
    if (!survey.isEmpty) hints.earlier = survey.dialect;
    hints.needsRecords &&= survey.records.length === 0;
    await context.pause();
  }
  const unnamed = surveys.filter((survey) => !survey.names && survey.records.length > 0);
  const isHeaded = unnamed.length > 0 && hasHeader(unnamed, { ...evidence, header: options.header, names });
  const all = surveys.map((survey) => layoutOf(survey, isHeaded && !survey.names ? headerIndex(survey, names) : -1));
  const assumed = unnamed.length > 0 ? assumptions(unnamed[0], options, isHeaded ? headerIndex(unnamed[0], names) : -1) : [];
  if (isHeaded) assumed.push(...noteOnTotalRow(unnamed[0].dialect));
  return { all, telling: all.filter(isTelling), assumed };
}

function isTelling({ part, samples }: Layout): boolean {
  return part.hasRecords && (samples.length > 0 || Boolean(part.names?.length));
}

function layoutOf({ dialect, start, startLine, names, records, isEmpty }: Survey, headerAt: number): Layout {
  const header = records[headerAt] as SampleRecord | undefined;
  const samples = records.slice(headerAt + 1);
  const mostFields = names?.length ?? header?.fields.length ?? commonest(samples.map(({ fields }) => fields.length));
  const fitting = header ? [header] : samples.filter(({ fields }) => fields.length === mostFields);
  const part: Part = {
    ...dialect,
    hasRecords: !isEmpty,
    dataStart: header?.end ?? start,
    dataLine: header?.endLine ?? startLine,
    leastFields: names?.length ?? Math.max(1, ...fitting.map(filledWidth)),
    mostFields: Math.max(mostFields, 1),
    names: names ?? header?.fields.map((name) => name.trim()),
    sources: [],
  };
  return { part, samples };
}

function assumptions({ dialect, records }: Survey, options: RecordOptions, headerAt: number): string[] {
  const assumed: string[] = [];
  const usual = dialect.format === 'csv' ? ',' : '\t';
  if (options.sep === undefined && dialect.separator !== usual) assumed.push(`Fields are separated by ${shown(dialect.separator)}.`);
  if (headerAt > 0) assumed.push(`What stands above line ${records[headerAt].line} is a title.`);
  if (options.header !== undefined) return assumed;
  return [...assumed, headerAt < 0 ? 'There is no header.' : `Line ${records[headerAt].line} is a header: ${listed(records[headerAt].fields)}.`];
}

/** A spreadsheet often ends in a row of totals, which doubles the sum. But "Total" is a fair key too, so this only tells. */
function noteOnTotalRow(dialect: Dialect): string[] {
  if (!isPlainFile(dialect)) return [];
  const { path, sizeBytes } = dialect.file;
  const tail = readStretch(path, Math.max(sizeBytes - TAIL_BYTES, 0), TAIL_BYTES).toString('latin1');
  const label = /\n"?((?:Grand )?Totals?)"?[,;\t|].*[\s,;]*$/i.exec(tail)?.[1];
  return label ? [`The last record, ${shown(label)}, is data like the others. If it adds them up, remove it.`] : [];
}

/** The index of the name: as it is written, or else in another case. */
function indexOfName(names: string[], name: string, part: Part): number {
  const matching = (same: (other: string) => boolean): number[] => [...names.keys()].filter((index) => same(names[index]));
  const exact = matching((other) => other === name);
  const found = exact.length > 0 ? exact : matching((other) => looseName(other) === looseName(name));
  if (found.length <= 1) return found[0] ?? -1;
  const positions = found.map((index) => index + 1).join(' and ');
  throw badInput(`${nameOf(part.file)}: fields ${positions} are both named ${shown(name)}. Give a position instead.`);
}

export function isJson({ format }: Part): boolean {
  return format === 'json' || format === 'jsonl';
}

/** The index of a field among the part's own, or the text of its partition, or undefined if it has neither. */
export function findField(part: Part, field: Field): number | string | undefined {
  if (typeof field === 'number') return field <= part.mostFields ? field - 1 : undefined;
  const index = indexOfName(part.names ?? [], field, part);
  if (index >= 0) return index;
  const { partitions } = part.file;
  return partitions[indexOfName(partitions.map(([name]) => name), field, part)]?.[1];
}

/** The field as the input itself names it, so that two ways to ask for one field compare equal. */
export function canonicalField(telling: Layout[], field: Field): Field {
  const part = telling.find((layout) => findField(layout.part, field) !== undefined)?.part;
  if (!part) return field;
  const source = findField(part, field);
  if (typeof source === 'number') return part.names?.[source] || source + 1;
  return part.file.partitions.find(([name]) => looseName(name) === looseName(String(field)))![0];
}

/** Settles where each field is in each part. */
export function bindFields({ all, telling }: Layouts, fields: Field[]): Part[] {
  const isKnown = (field: Field): boolean => telling.some(({ part }) => findField(part, field) !== undefined);
  const known = fields.map((field) => (isKnown(field) ? canonicalField(telling, field) : undefined));
  return all.map(({ part, samples }) => {
    if (!part.hasRecords) return part;
    // With no record to go by, the reader reports what is wrong with the first, if there is one.
    if (!isTelling({ part, samples })) return blindPart(part, fields);
    const bound = { ...part, names: part.names && [...part.names] };
    bound.sources = fields.map((field, index) => {
      const name = known[index];
      const source = isJson(part) && name !== undefined ? jsonSource(bound, String(name)) : findField(part, field);
      if (source === undefined) throw unknownField(part, field, samples);
      if (typeof source === 'number') bound.leastFields = Math.max(bound.leastFields, source + 1);
      return source;
    });
    return bound;
  });
}

/** Properties come in any order and may be missing, so they go by name, and one that this part has not shown yet may still come. */
function jsonSource(part: Part, name: string): number | string {
  const isPartition = part.file.partitions.some(([partition]) => partition === name);
  const index = part.names!.indexOf(name);
  if (index >= 0) return index;
  const source = isPartition || !/^\d+$/.test(name) ? findField(part, name) : undefined;
  return source ?? (part.mostFields = part.names!.push(name)) - 1;
}

function blindPart(part: Part, fields: Field[]): Part {
  return { ...part, leastFields: 2, mostFields: 2, sources: fields.map(() => NULL_TEXT) };
}

function unknownField(part: Part, field: Field, samples: SampleRecord[]): Error {
  const place = nameOf(part.file);
  if (typeof field === 'number') {
    const reason = `there is no field ${field}, as records have ${counted(part.mostFields, 'field')}`;
    return badInput(`${place}:${samples[0]?.line ?? 1}: ${reason}.${separatorAdvice(part, samples)}`);
  }
  const names = [...(part.names ?? []), ...part.file.partitions.map(([name]) => name)];
  const known = names.length > 0 ? `The fields are ${listed(names)}.` : 'Without a header, give positions from 1.';
  return new UnknownField(field, `${place} has no field ${shown(field)}. ${known}${separatorAdvice(part, samples)}`);
}

/** Records of a single field mostly mean that the format or the separator is another. */
export function separatorAdvice(part: Part, samples: SampleRecord[]): string {
  if (part.mostFields > 1 || (part.format !== 'tsv' && part.format !== 'csv')) return '';
  const text = samples[0]?.fields[0] ?? part.names?.[0] ?? '';
  const guesses: [RegExp, string][] = [[/^\s*\{/, 'jsonl'], [/^\s*\[/, 'json'], [/^\(.*\)$/, 'tuples'], [/^ *\d+ /, 'uniq'], [/[,;]/, 'csv']];
  const format = guesses.find(([pattern]) => pattern.test(text))?.[1];
  return ` If the fields are not separated by ${shown(part.separator)}, give --sep or --format${format ? `, such as --format ${format}` : ''}.`;
}
