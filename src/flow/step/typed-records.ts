// From a batch of bytes to records with typed fields.
import { isAscii } from 'node:buffer';
import { NULL_START } from '../../input/formats/text-window.js';
import { measuresOf, WHOLE_LINES, type RecordBatch } from '../../input/index.js';
import { isJson } from '../../input/layout.js';
import { shown } from '../../input/messages.js';
import { isNullMeasure } from '../../input/numbers.js';
import type { FlowRecord } from '../operations.js';
import type { TypedColumn } from '../sources.js';

const DECIMAL = /^\s*[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?\s*$/i;

/** Whether a field that reads `\N` is a null. A line never is, and JSON has a null of its own. */
function meansNull({ part, columns }: RecordBatch, index: number, record: number): boolean {
  return isJson(part) ? columns[index].starts[record] === NULL_START : part.separator !== WHOLE_LINES;
}

/** Decodes a whole column with one call and slices that, since a call into Buffer for each field costs several times more. */
function readStrings(batch: RecordBatch, index: number, values: unknown[]): void {
  const { count } = batch;
  const column = batch.columns[index];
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
    if (column.isNull(record) && meansNull(batch, index, record)) values[record] = null;
    else values[record] = seen < 0x80 ? text.slice(starts[record] - least, ends[record] - least) : column.text(record);
  }
}

function readIntegers(batch: RecordBatch, index: number, values: unknown[]): void {
  const { units, rare } = measuresOf(batch, index, 0);
  for (let record = 0; record < batch.count; record++) values[record] = Number.isNaN(units[record]) ? (rare.get(record) ?? null) : units[record];
}

function readNumbers(batch: RecordBatch, index: number, values: unknown[]): void {
  readStrings(batch, index, values);
  for (let record = 0; record < batch.count; record++) {
    const text = values[record] as string | null;
    values[record] = text !== null && DECIMAL.test(text) ? Number(text) : null;
    if (text !== null && values[record] === null && !isNullMeasure(text)) batch.reject(record, `${batch.describe(index)} is ${shown(text)}, not a number`);
  }
}

const READERS = { string: readStrings, integer: readIntegers, number: readNumbers };

export class TypedRecords {
  private readonly columns: readonly TypedColumn[];
  private readonly names: string[];
  private readonly values: unknown[][];

  constructor(columns: readonly TypedColumn[]) {
    this.columns = columns;
    this.names = columns.map(({ name }) => name);
    this.values = columns.map(() => []);
  }

  /** Rejects the records that do not have the declared types. */
  read(batch: RecordBatch): void {
    for (const [index, { type, isNullable }] of this.columns.entries()) {
      const values = this.values[index];
      READERS[type](batch, index, values);
      for (let record = isNullable ? -1 : values.indexOf(null); record >= 0 && record < batch.count; record = values.indexOf(null, record + 1)) {
        batch.reject(record, `${batch.describe(index)} has no value. Declare it as '${type}?' to read that as null`);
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
