// Records as lines of text, in forms that a file source reads back.
import { describe } from '../../base/options.js';
import { toJson } from '../../export/text.js';
import { NULL_TEXT } from '../../input/record-batch.js';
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
  if (value === null) return NULL_TEXT;
  if (value === NULL_TEXT) throw new RecordProblem(`the text ${NULL_TEXT} is how CSV and TSV write a null. Make it null, or use jsonl`);
  if (value instanceof Date) return value.toISOString();
  return typeof value === 'object' ? toJson(value) : String(value);
}

/** A reader finds the separator by itself, so whatever could pass for one is quoted. */
function csvField(value: unknown): string {
  const text = textOf(value);
  return /[",;|\t\r\n]/.test(text) || value === '' ? `"${text.replaceAll('"', '""')}"` : text;
}

function tsvField(value: unknown): string {
  const text = textOf(value);
  if (/[\t\r\n]/.test(text)) throw new RecordProblem(`${describe(text)} has a tab or a line break, which TSV cannot hold. Use csv or jsonl`);
  return text;
}

/** Refuses what a reader would skip as an empty row, or in a file of one field take for Hive's separator. */
function checkTsvLine(line: string, fieldCount: number): void {
  if (line.length < fieldCount) throw new RecordProblem('all its fields are empty, which TSV cannot tell from an empty row. Use csv or jsonl');
  if (fieldCount === 1 && line.includes('\x01')) throw new RecordProblem('its one field has the byte 0x01, which in TSV reads as a separator. Use csv or jsonl');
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
      if (format === 'tsv') checkTsvLine(line, fields.length);
      return isJson ? `{${line}}\n` : `${line}\n`;
    },
  };
}
