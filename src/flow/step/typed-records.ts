// From a batch of bytes to records with typed fields.
import { isAscii } from 'node:buffer';
import { measuresOf, type FieldColumn, type RecordBatch } from '../../input/index.js';
import { shown } from '../../input/messages.js';
import { isNullMeasure } from '../../input/numbers.js';
import type { FlowRecord } from '../operations.js';
import type { TypedColumn } from '../sources.js';

const DECIMAL = /^\s*[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?\s*$/i;

/** Decodes a whole column with one call and slices that, since a call into Buffer for each field costs several times more. */
function readStrings(column: FieldColumn, count: number, values: unknown[]): void {
  const { bytes, starts, ends } = column;
  let [least, most] = [bytes.length, 0];
  for (let record = 0; record < count; record++) {
    least = Math.min(least, starts[record]);
    most = Math.max(most, ends[record]);
  }
  const text = bytes.toString('latin1', least, most);
  const isPlain = isAscii(bytes.subarray(least, most));
  for (let record = 0; record < count; record++) {
    let seen = 0;
    if (!isPlain) for (let at = starts[record]; at < ends[record]; at++) seen |= bytes[at];
    values[record] = column.isNull(record) ? null : seen < 0x80 ? text.slice(starts[record] - least, ends[record] - least) : column.text(record);
  }
}

function readIntegers(batch: RecordBatch, index: number, values: unknown[]): void {
  const { units, rare } = measuresOf(batch, index, 0);
  for (let record = 0; record < batch.count; record++) values[record] = Number.isNaN(units[record]) ? (rare.get(record) ?? null) : units[record];
}

function readNumbers(batch: RecordBatch, index: number, values: unknown[]): void {
  readStrings(batch.columns[index], batch.count, values);
  for (let record = 0; record < batch.count; record++) {
    const text = values[record] as string | null;
    values[record] = text !== null && DECIMAL.test(text) ? Number(text) : null;
    if (text !== null && values[record] === null && !isNullMeasure(text)) batch.reject(record, `${batch.describe(index)} is ${shown(text)}, not a number`);
  }
}

export class TypedRecords {
  private readonly columns: readonly TypedColumn[];
  private readonly names: string[];
  private readonly values: unknown[][];
  private readonly isLines: boolean;

  constructor(columns: readonly TypedColumn[], isLines: boolean) {
    this.columns = columns;
    this.names = columns.map(({ name }) => name);
    this.values = columns.map(() => []);
    this.isLines = isLines;
  }

  /** Rejects the records that do not have the declared types. */
  read(batch: RecordBatch): void {
    for (const [index, { type, isNullable }] of this.columns.entries()) {
      const values = this.values[index];
      if (type === 'string') readStrings(batch.columns[index], batch.count, values);
      else (type === 'integer' ? readIntegers : readNumbers)(batch, index, values);
      for (let record = isNullable ? -1 : values.indexOf(null); record >= 0 && record < batch.count; record = values.indexOf(null, record + 1)) {
        if (this.isLines && type === 'string') values[record] = batch.columns[index].text(record);
        else batch.reject(record, `${batch.describe(index)} has no value. Declare it as '${type}?' to read that as null`);
      }
    }
  }

  valuesAt(index: number): unknown[] {
    return this.values.map((column) => column[index]);
  }

  at(index: number): FlowRecord {
    const { names, values } = this;
    const record: FlowRecord = {};
    for (let field = 0; field < names.length; field++) record[names[field]] = values[field][index];
    return record;
  }
}
