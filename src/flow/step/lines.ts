// Records as lines of text, in forms that a file source reads back.
import { describe } from '../../base/options.js';
import { toJson } from '../../export/text.js';
import type { FlowRecord } from '../operations.js';
import { plainData } from './plain-data.js';
import { RecordProblem } from './values.js';

export const LINE_FORMATS = ['csv', 'tsv', 'jsonl'] as const;
export type LineFormat = (typeof LINE_FORMATS)[number];

export interface LineWriter {
  header: string;
  line(record: FlowRecord): string;
}

function textOf(value: unknown): string {
  if (value === null) return '\\N';
  if (value instanceof Date) return value.toISOString();
  return typeof value === 'object' ? toJson(value) : String(value);
}

function csvField(value: unknown): string {
  const text = textOf(value);
  return /[",\r\n]/.test(text) || value === '' ? `"${text.replaceAll('"', '""')}"` : text;
}

function tsvField(value: unknown): string {
  const text = textOf(value);
  if (/[\t\r\n]/.test(text)) throw new RecordProblem(`${describe(text)} has a tab or a line break, which TSV cannot hold. Use csv or jsonl`);
  return text;
}

export function lineWriter(format: LineFormat, fields: readonly string[]): LineWriter {
  const [separator, encode] = format === 'jsonl' ? ['', toJson] : format === 'csv' ? [',', csvField] : ['\t', tsvField];
  const isJson = format === 'jsonl';
  const befores = fields.map((field, index) => (isJson ? `${index === 0 ? '' : ','}${toJson(field)}:` : index === 0 ? '' : separator));
  return {
    header: isJson ? '' : `${fields.map(encode).join(separator)}\n`,
    line(record) {
      let line = '';
      for (let index = 0; index < fields.length; index++) line += befores[index] + encode(plainData(record[fields[index]], fields[index]));
      return isJson ? `{${line}}\n` : `${line}\n`;
    },
  };
}
