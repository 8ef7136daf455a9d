// Plans a read: of records with chosen fields, or of the cells that one field mapping makes of them.
import { MAX_QUALIFIER_BYTES } from '../base/limits.js';
import type { JobOptions } from '../base/options.js';
import type { CellRecipe } from './cell-mapper.js';
import { nameOf, type InputFile } from './find.js';
import { isText } from './header.js';
import { bindFields, canonicalField, isJson, layOut, separatorAdvice, type Layout, type Layouts } from './layout.js';
import { badInput, counted, listed } from './messages.js';
import { isNullMeasure, looksNumeric } from './numbers.js';
import { fieldList, type Field, type InputOptions, type RecordOptions } from './options.js';
import type { RecordPlan } from './part.js';
import { withStreams } from './streams.js';

const COUNT_QUALIFIER = 'count';
const SHOWN_RECORDS = 3;

export interface Measure {
  /** Left out where each record adds 1. */
  field?: Field;
  /** Left out where the qualifier comes from the data. */
  qualifier?: string;
}

/** Fields go by the input's own names where it has any, and else by position, so equal mappings are deeply equal. */
export interface Mapping {
  row: Field[];
  values: Measure[];
  qualifier?: Field;
  /** Only if `column` gave one. */
  family?: string;
  put: boolean;
}

export interface InputPlan extends RecordPlan {
  mapping: Mapping;
  recipe: CellRecipe;
}

export interface RecordRequest {
  /** The columns of each batch, in this order. By default they are all the fields of the first part, and then its partitions. */
  fields?: Field[];
  /** Those that hold numbers, which tells a header from data. */
  measures?: Field[];
  /** Those whose runs of equal values should stay with one thread. */
  keys?: Field[];
  /** See Part. */
  keepsQuotedEmpty?: boolean;
}

export function planRecords(files: InputFile[], options: RecordOptions & JobOptions, request: RecordRequest = {}): Promise<RecordPlan> {
  return withStreams(files, options.signal, async () => {
    const given = request.fields && fieldList(request.fields);
    const measures = given ? fieldList(request.measures) : 'any';
    const layouts = await layOut(files, options, { fields: given ?? [], measures, mayBeText: !given, signal: options.signal });
    const plan = recordPlan(layouts, options, given ?? allFields(layouts.telling), fieldList(request.keys));
    for (const part of plan.parts) part.keepsQuotedEmpty = request.keepsQuotedEmpty;
    return plan;
  });
}

export function planInput(files: InputFile[], options: InputOptions & JobOptions): Promise<InputPlan> {
  return withStreams(files, options.signal, async () => {
    const given = givenMapping(options);
    const isDefault = given.row.length === 0 && given.values.length === 0 && given.qualifier === undefined;
    const isWhole = given.row.length > 0 && given.values.length > 0;
    const wishes = { fields: fieldsOf(given), measures: isWhole ? fieldList(options.value) : ('last' as const), mayBeText: given.put };
    const layouts = await layOut(files, options, { ...wishes, signal: options.signal });
    const first = layouts.telling.find(({ samples }) => samples.length > 0) ?? layouts.telling.at(0);
    if (first && !isWhole && !isDefault) throw needsOptions(first, `${given.row.length > 0 ? '--value or --count' : '--row'} is missing`);
    const mapping = isWhole ? given : defaultMapping(layouts, first, options);
    const fields = [...new Set(fieldsOf(mapping))];
    const plan = recordPlan(layouts, options, fields, mapping.row);
    const recipe = recipeOf(mapping, (field) => fields.indexOf(field), options.scale ?? 0);
    return { ...plan, mapping: renamed(mapping, (field) => plan.fields[fields.indexOf(field)]), recipe };
  });
}

/** The measures that `value`, `count`, `qualifier` and `column` ask for. Throws if they contradict each other. */
export function givenMapping(options: InputOptions): Mapping {
  const fields = fieldList(options.value);
  const [qualifier] = fieldList(options.qualifier) as (Field | undefined)[];
  const colon = options.column?.indexOf(':');
  const family = options.column?.slice(0, colon);
  const constant = options.column?.slice(colon! + 1);
  const isLonePosition = fields.length === 1 && typeof fields[0] === 'number' && !options.count;
  const named: Measure[] = fields.map((field) => ({ field, qualifier: isLonePosition ? COUNT_QUALIFIER : String(field) }));
  if (options.count) named.push({ qualifier: COUNT_QUALIFIER });
  if (qualifier !== undefined && constant !== undefined) throw new TypeError('Give --qualifier or --column, not both.');
  if ((qualifier ?? constant) !== undefined && named.length > 1) throw new TypeError('--qualifier and --column go with a single --value or --count.');
  if (family !== undefined && family !== (options.family ?? family)) throw new TypeError('--column and --family name different families.');
  const qualifiers = new Set(named.map((measure) => measure.qualifier));
  if (qualifiers.size < named.length) throw new TypeError('Two of --value and --count would write the same column.');
  if (Buffer.byteLength(constant ?? '') > MAX_QUALIFIER_BYTES) throw new RangeError(`A qualifier has at most ${MAX_QUALIFIER_BYTES} bytes.`);
  const values = named.map((measure) => (qualifier === undefined ? { ...measure, qualifier: constant ?? measure.qualifier } : { field: measure.field }));
  return withoutUndefined({ row: fieldList(options.row), values: values.map(withoutUndefined), qualifier, family, put: options.put ?? false });
}

/** `columnOf` gives a field's index among the columns of a batch. */
export function recipeOf({ row, values, qualifier, put }: Mapping, columnOf: (field: Field) => number, scale: number): CellRecipe {
  const measures = values.map(({ field, qualifier }) => ({ column: field === undefined ? undefined : columnOf(field), qualifier }));
  return { row: row.map(columnOf), measures, qualifier: qualifier === undefined ? undefined : columnOf(qualifier), scale, put };
}

function withoutUndefined<Data extends object>(data: Data): Data {
  return Object.fromEntries(Object.entries(data).filter(([, value]) => value !== undefined)) as Data;
}

function fieldsOf({ row, values, qualifier }: Mapping): Field[] {
  return [...row, qualifier, ...values.map(({ field }) => field)].filter((field) => field !== undefined);
}

function renamed(mapping: Mapping, rename: (field: Field) => Field): Mapping {
  const values = mapping.values.map((measure) => (measure.field === undefined ? measure : { ...measure, field: rename(measure.field) }));
  return withoutUndefined({ ...mapping, row: mapping.row.map(rename), values, qualifier: mapping.qualifier && rename(mapping.qualifier) });
}

function recordPlan(layouts: Layouts, options: RecordOptions, fields: Field[], keys: Field[]): RecordPlan {
  return {
    parts: bindFields(layouts, fields),
    fields: fields.map((field) => canonicalField(layouts.telling, field)),
    keyFields: keys.map((field) => fields.indexOf(field)).filter((index) => index >= 0),
    format: (layouts.telling[0] ?? layouts.all[0])?.part.format ?? options.format ?? 'tsv',
    assumed: layouts.assumed,
    maxBad: options.maxBad ?? 0,
    rejects: options.rejects,
  };
}

function allFields(telling: Layout[]): Field[] {
  if (telling.length === 0) return [];
  const { part } = telling[0];
  const isPlainName = (name = ''): boolean => name !== '' && part.names!.indexOf(name) === part.names!.lastIndexOf(name);
  const own = isJson(part)
    ? telling.flatMap((layout) => layout.part.names ?? [])
    : Array.from({ length: part.mostFields }, (_, index) => (isPlainName(part.names?.[index]) ? part.names![index] : index + 1));
  return [...new Set([...own, ...part.file.partitions.map(([name]) => name)])];
}

/** Two fields are row and delta. Three are row, qualifier and delta, unless the second could be a delta too. */
function defaultMapping(layouts: Layouts, first: Layout | undefined, options: InputOptions): Mapping {
  const wider = (best: Layout, next: Layout): Layout => (isJson(next.part) && next.part.mostFields > best.part.mostFields ? next : best);
  const model = first && isJson(first.part) ? layouts.telling.reduce(wider, first) : first;
  const width = model ? Math.max(model.part.leastFields, Math.min(model.part.mostFields, 2)) : 2;
  if (model && (width < 2 || width > 3)) throw needsOptions(model, `records have ${counted(width, 'field')}`);
  const endsInText = model?.samples.some(({ fields }) => isText(fields[width - 1])) && !isMostlyNumeric(model, width);
  if (model && endsInText && !options.put && isMostlyNumeric(model, 1)) {
    throw needsOptions(model, 'the numbers come first and not last');
  }
  if (model && width === 3) {
    if (isMostlyNumeric(model, 2)) throw needsOptions(model, 'fields 2 and 3 could both be counts');
    if (options.column !== undefined) throw needsOptions(model, 'records have 3 fields, and --column leaves no use for the second');
  }
  for (const layout of layouts.telling) {
    const { part } = layout;
    if (!part.names || part.leastFields === width) part.leastFields = part.mostFields = width;
    else if (!isJson(part)) throw needsOptions(layout, `records have ${width} fields in another part`);
  }
  if (model) layouts.assumed.push(`Field 1 is the row${width === 3 ? ', field 2 the qualifier' : ''} and field ${width} the value.`);
  return givenMapping({ ...options, row: 1, value: width, count: false, qualifier: width === 3 ? 2 : undefined });
}

function isMostlyNumeric({ samples }: Layout, position: number): boolean {
  const texts = samples.map(({ fields }) => fields[position - 1] ?? '').filter((text) => !isNullMeasure(text));
  return texts.filter(looksNumeric).length * 2 >= Math.max(texts.length, 1);
}

function needsOptions({ part, samples }: Layout, reason: string): Error {
  const records = [...(part.names ? [part.names] : []), ...samples.slice(0, SHOWN_RECORDS).map(({ fields }) => fields)];
  return badInput(
    `${nameOf(part.file)}: cannot tell what to count, as ${reason}. It starts:\n${records.map((fields) => `  ${listed(fields)}\n`).join('')}` +
      `Name the key with --row and the numbers with --value (or count records with --count), by header name or position from 1.` +
      separatorAdvice(part, samples),
  );
}
