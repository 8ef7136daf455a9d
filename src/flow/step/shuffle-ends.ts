// Where records become entries of a shuffle, and where entries become records again.
import { toAmount, type Integer } from '../../cell/amount.js';
import type { FlowRecord, GroupOperation, JoinOperation } from '../operations.js';
import type { Pipe } from '../pipe.js';
import { EntryWriter, ORIGIN_WIDTH, type EntryShape } from '../shuffle/entries.js';
import { joinBlocks } from '../shuffle/join.js';
import type { Block } from '../shuffle/spool.js';
import { sumBlocks, Totals } from '../shuffle/totals.js';
import { plainData } from './plain-data.js';
import type { Outlet, StepRun } from './step-run.js';
import { toKey, toUnits } from './values.js';

const shapeOf = (fields: readonly string[], keyWidth: number): EntryShape => ({ width: fields.length + ORIGIN_WIDTH, keyWidth });

/** The fields of one side of a join, in the order of its entries. */
function sideFields({ operation, inputs }: Pipe, side: number): string[] {
  const { keys, rightKeys } = operation as JoinOperation;
  const own = side === 0 ? keys : rightKeys;
  return [...own, ...inputs[side].fields.filter((field) => !own.includes(field))];
}

function writerInto(run: StepRun, pipe: Pipe, side: number, shape: EntryShape): EntryWriter {
  const target = { sink: run.output.blocks, channel: run.job.plan.channelOf(pipe, side), buckets: run.job.spec.buckets };
  return new EntryWriter(shape, { ...target, seed: 0, memoryBytes: run.space.memoryBytes / 4 });
}

export function joinOutlet(run: StepRun, pipe: Pipe, side: number): Outlet {
  const fields = sideFields(pipe, side);
  const keyWidth = (pipe.operation as JoinOperation).keys.length;
  const writer = writerInto(run, pipe, side, shapeOf(fields, keyWidth));
  const entry: unknown[] = [];
  return {
    receive(record) {
      for (let index = 0; index < fields.length; index++) {
        const field = fields[index];
        entry[index] = index < keyWidth ? toKey(record[field], field) : plainData(record[field], field);
      }
      run.stampOrigin(entry, fields.length);
      writer.add(entry, 0);
      run.counts.recordsOut++;
    },
    drain: (isLast) => void (isLast && writer.flush()),
  };
}

/** Sums in memory. When that is full, and at the end, the sums go to the shuffle or, for a partial group, straight on. */
export function combinerOutlet(run: StepRun, pipe: Pipe): Outlet {
  const { keys, sums, count, scale, partial } = pipe.operation as GroupOperation;
  const shape = shapeOf(pipe.fields, keys.length);
  const writer = partial ? undefined : writerInto(run, pipe, 0, shape);
  const entry: unknown[] = [];
  let totals = new Totals(shape);
  let isFull = false;
  return {
    receive(record) {
      let at = 0;
      for (const field of keys) entry[at++] = toKey(record[field], field);
      for (const field of sums) entry[at++] = toUnits(record[field], field, scale);
      if (count !== undefined) entry[at++] = 1;
      run.stampOrigin(entry, at);
      if (totals.add(entry, 0) && totals.sizeBytes > run.space.memoryBytes) isFull = run.isBlocked = true;
    },
    async drain(isLast) {
      if (!isFull && !isLast) return;
      const full = totals;
      totals = new Totals(shape);
      isFull = false;
      if (!writer) return run.emitEntries(pipe, full.entries(), recordMaker(pipe));
      run.counts.recordsOut += full.count;
      full.writeTo(writer);
      writer.flush();
    },
  };
}

/** Runs the group or join at the start of a reduce step. */
export function reduce(run: StepRun, pipe: Pipe, blocks: readonly Block[]): Promise<void> {
  const { operation } = pipe;
  const keyWidth = (operation as GroupOperation | JoinOperation).keys.length;
  if (operation.kind !== 'coGroup') return run.emitEntries(pipe, sumBlocks(blocks, shapeOf(pipe.fields, keyWidth), run.space), recordMaker(pipe));
  const [left, right] = [0, 1].map((side) => shapeOf(sideFields(pipe, side), keyWidth));
  const spec = { kind: operation.join, left, right, leftChannel: run.job.plan.channelOf(pipe) };
  return run.emitEntries(pipe, joinBlocks(blocks, spec, run.space), recordMaker(pipe));
}

function recordMaker(pipe: Pipe): (entry: unknown[]) => FlowRecord {
  const { fields, operation } = pipe;
  const entryFields = operation.kind === 'coGroup' ? [...sideFields(pipe, 0), ...fields.slice(pipe.inputs[0].fields.length)] : fields;
  const places = fields.map((field) => entryFields.indexOf(field));
  const scales = fields.map((field) => (operation.kind === 'group' && operation.sums.includes(field) ? operation.scale : 0));
  return (entry) => {
    const record: FlowRecord = {};
    for (let index = 0; index < fields.length; index++) {
      const value = entry[places[index]];
      record[fields[index]] = scales[index] === 0 || value === null ? value : toAmount(value as Integer, scales[index]);
    }
    return record;
  };
}
