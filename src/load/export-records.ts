// The records of an export in TSV, CSV or JSON Lines. src/export has their layout.
import { batchesOf } from '../input/batches.js';
import type { Checksum } from '../input/checksum.js';
import { type InputFile, nameOf, planRecords, type RecordBatch } from '../input/index.js';
import { badInput } from '../input/messages.js';
import { wholeOf } from '../input/part.js';
import { exportFormatOf } from './export-sniff.js';
import type { ExportBatch, ExportedCell } from './export-source.js';

export async function* readTextExport(file: InputFile, checksum: Checksum): AsyncGenerator<ExportBatch> {
  if (!file.isStream && file.sizeBytes === 0) return;
  const format = await exportFormatOf(file);
  if (!format) throw badInput(`${nameOf(file)} is not an export, but another input is. Load the two kinds apart.`);
  const plan = await (format === 'jsonl' ? planRecords([file], { format }, { fields: ['value'] }) : planRecords([file], { format, header: true, sep: format === 'csv' ? ',' : '\t' }));
  const cellAt = format === 'jsonl' ? jsonCellAt : delimitedReader(plan.fields.map(String));
  for await (const batch of await batchesOf(wholeOf(plan.parts[0]), checksum)) {
    const [bad] = batch.badRecords;
    if (bad) throw badInput(`${batch.locateLine(bad.line)}: ${bad.reason}.`);
    yield { count: batch.count, cellAt: (index) => cellAt(batch, index), locate: (index) => batch.locate(index) };
  }
}

function delimitedReader(names: string[]): (batch: RecordBatch, index: number) => ExportedCell {
  const [partCount, family, qualifier, scale, value, type] = ['parts', 'family', 'qualifier', 'scale', 'value', 'type'].map((name) => names.indexOf(name));
  const mostParts = partCount < 0 ? family : partCount;
  return ({ columns }, index) => {
    const count = partCount < 0 ? mostParts : Number(columns[partCount].text(index));
    if (!(Number.isInteger(count) && count >= 1 && count <= mostParts)) throw new RangeError(`The number of parts must be from 1 to ${mostParts}.`);
    const kind = type < 0 ? 'counter' : columns[type].text(index);
    if (kind !== 'counter' && kind !== 'text') throw new RangeError('The type must be counter or text.');
    const text = columns[value].text(index);
    return {
      row: count === 1 ? columns[0].text(index) : columns.slice(0, count).map((column) => column.text(index)).join('\0'),
      family: columns[family].text(index),
      qualifier: columns[qualifier].text(index),
      scale: scale < 0 ? 0 : Number(columns[scale].text(index) || NaN),
      amount: kind === 'counter' ? text : undefined,
      text,
    };
  };
}

/** JSON.parse would round a counter, so its digits come from the scanner. */
function jsonCellAt(batch: RecordBatch, index: number): ExportedCell {
  const { row, family, qualifier, scale, value, packed } = JSON.parse(batch.raw.text(index));
  const parts = Array.isArray(row) ? row.map(keyOf) : [keyOf(row)];
  const isText = parts.every((part) => typeof part === 'string');
  return {
    row: isText ? parts.join('\0') : Buffer.concat(parts.flatMap((part) => [Buffer.of(0), Buffer.from(part)]).slice(1)),
    family,
    qualifier: keyOf(qualifier),
    scale,
    amount: packed === undefined && typeof value !== 'string' ? batch.columns[0].text(index) : undefined,
    packed: packed === undefined ? undefined : bytesOf(packed),
    text: value,
  };
}

function keyOf(json: unknown): string | Buffer {
  return typeof json === 'string' ? json : bytesOf(Object(json).hex);
}

function bytesOf(hex: unknown): Buffer {
  const bytes = typeof hex === 'string' ? Buffer.from(hex, 'hex') : undefined;
  if (bytes && bytes.length * 2 === (hex as string).length) return bytes;
  throw new TypeError('A row and a qualifier must be text or {"hex": ...}, and bytes hexadecimal.');
}
