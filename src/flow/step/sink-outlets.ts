// Where records leave a step for a sink: as cells, as lines of text, or as they are.
import { serialize } from 'node:v8';
import { Slab } from '../../base/bytes.js';
import { describe } from '../../base/options.js';
import { narrow } from '../../cell/amount.js';
import { appendRow } from '../../cell/keys.js';
import { LooseCells, type RareValue } from '../../cell/loose-cells.js';
import { toStoredValue } from '../../cell/value.js';
import { MAX_QUALIFIER_BYTES } from '../../base/limits.js';
import { NULL_TEXT } from '../../input/index.js';
import type { FlowRecord } from '../operations.js';
import type { Pipe } from '../pipe.js';
import type { CellMapping, FileSink, Sink } from '../sinks.js';
import { lineWriter } from './lines.js';
import { plainData } from './plain-data.js';
import type { Outlet, StepRun } from './step-run.js';
import { RecordProblem, toKey, toUnits } from './values.js';

const BLOCK_CHARACTERS = 1 << 18;
const BLOCK_RECORDS = 1024;
const BATCH_RECORDS = 1024;
const BATCH_KEY_BYTES = 1 << 20;

export function sinkOutlet(run: StepRun, pipe: Pipe, tap: Sink): Outlet {
  if (tap.kind === 'table') return new TableOutlet(run, pipe, tap.mapping);
  return tap.kind === 'file' ? fileOutlet(run, pipe, tap) : memoryOutlet(run, pipe);
}

function fileOutlet(run: StepRun, pipe: Pipe, tap: FileSink): Outlet {
  const lines = lineWriter(tap.format, tap.fieldsFrom(pipe.fields));
  let [text, count] = ['', 0];
  const flush = (): void => {
    run.output.blocks.write(run.job.plan.channelOf(pipe), 0, count, Buffer.from(text));
    run.counts.recordsOut += count;
    [text, count] = ['', 0];
  };
  return {
    receive(record) {
      const line = lines.line(record);
      if (!line.isWellFormed()) throw new RecordProblem('its text has a lone surrogate, which UTF-8 cannot hold');
      text += line;
      count++;
      if (text.length >= BLOCK_CHARACTERS) flush();
    },
    drain: (isLast) => void (isLast && count > 0 && flush()),
  };
}

function memoryOutlet(run: StepRun, pipe: Pipe): Outlet {
  let records: FlowRecord[] = [];
  const flush = (): void => {
    run.output.blocks.write(run.job.plan.channelOf(pipe), 0, records.length, serialize(records));
    run.counts.recordsOut += records.length;
    records = [];
  };
  return {
    receive(record) {
      // A copy of the declared fields, as a function may have added others, or may use its object again.
      const copy: FlowRecord = {};
      for (const field of pipe.fields) copy[field] = plainData(record[field], field);
      if (records.push(copy) === BLOCK_RECORDS) flush();
    },
    drain: (isLast) => void (isLast && records.length > 0 && flush()),
  };
}

function keyText(record: FlowRecord, field: string): string {
  const value = record[field];
  return typeof value === 'string' ? value : String(toKey(value, field) ?? NULL_TEXT);
}

interface Batch {
  cells: LooseCells;
  keys: Slab;
}

class TableOutlet implements Outlet {
  private readonly run: StepRun;
  private readonly mapping: CellMapping;
  private readonly target: number;
  private readonly scale: number;
  private readonly one: number | bigint;
  /** Each batch's keys start with the constant qualifiers, which these bounds divide. */
  private readonly constants = new Slab();
  private readonly constantBounds = [0];
  /** The last is being filled. One record can fill several, through a flatMap. */
  private batches: Batch[];

  constructor(run: StepRun, pipe: Pipe, mapping: CellMapping) {
    this.run = run;
    this.mapping = mapping;
    this.target = run.job.targetOf(pipe);
    this.scale = run.job.spec.targets[this.target].scale;
    this.one = narrow(10n ** BigInt(this.scale));
    for (const { qualifier = '' } of mapping.values) {
      this.constants.appendText(qualifier);
      this.constantBounds.push(this.constants.length);
    }
    this.batches = [this.newBatch()];
  }

  readonly receive = (record: FlowRecord): void => {
    const { row, qualifier, values } = this.mapping;
    const { cells, keys } = this.batches[this.batches.length - 1];
    const rowStart = keys.length;
    const first = record[row[0]];
    if (row.length > 1) appendRow(keys, row.map((field) => keyText(record, field)));
    else appendRow(keys, first instanceof Uint8Array ? first : keyText(record, row[0]));
    const rowEnd = keys.length;
    if (qualifier !== undefined) keys.appendText(keyText(record, qualifier));
    if (keys.length - rowEnd > MAX_QUALIFIER_BYTES) throw new RecordProblem(`the qualifier ${describe(qualifier)} is longer than ${MAX_QUALIFIER_BYTES} bytes`);
    for (let index = 0; index < values.length; index++) {
      const value = this.valueOf(record, values[index].field);
      if (value === null) continue;
      const cell = cells.count++;
      cells.rowStarts[cell] = rowStart;
      cells.rowEnds[cell] = rowEnd;
      cells.qualifierStarts[cell] = qualifier === undefined ? this.constantBounds[index] : rowEnd;
      cells.qualifierEnds[cell] = qualifier === undefined ? this.constantBounds[index + 1] : keys.length;
      cells.setValue(cell, value);
    }
    if (cells.count + values.length <= cells.capacity && keys.length < BATCH_KEY_BYTES && cells.rareValues.size < 64) return;
    this.batches.push(this.newBatch());
    this.run.isBlocked = true;
  };

  async drain(isLast: boolean): Promise<void> {
    const { run } = this;
    for (const { cells, keys } of this.batches.splice(0, this.batches.length - (isLast ? 0 : 1))) {
      cells.rowView = cells.qualifierView = keys.view;
      run.counts.recordsOut += cells.count;
      if (cells.count > 0) await run.output.cells(this.target, run.space.memoryBytes * 2).add(cells);
    }
  }

  private valueOf(record: FlowRecord, field: string | undefined): number | RareValue | null {
    if (field === undefined) return this.one;
    if (!this.mapping.put) return toUnits(record[field], field, this.scale);
    return record[field] === null ? null : toStoredValue(record[field], this.scale);
  }

  private newBatch(): Batch {
    const cells = new LooseCells(BATCH_RECORDS * this.mapping.values.length);
    const keys = new Slab(32 * BATCH_RECORDS);
    keys.append(this.constants.view, 0, this.constants.length);
    cells.puts = this.mapping.put;
    return { cells, keys };
  }
}
