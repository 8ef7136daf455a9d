// One thread's side of a read.
import { appendFileSync } from 'node:fs';
import { diskError } from '../base/disk.js';
import type { TaskContext } from '../base/tasks.js';
import type { CellSink } from '../cell/loose-cells.js';
import { batchesOf } from './batches.js';
import { CellMapper } from './cell-mapper.js';
import { Checksum } from './checksum.js';
import { Miscut } from './formats/scan.js';
import { badInput, counted } from './messages.js';
import type { RecordPlan, Split } from './part.js';
import type { InputPlan } from './plan.js';
import type { RecordBatch } from './record-batch.js';

/** The values of `Share.states`. */
export const READING = 0;
export const DONE = 1;
export const MISCUT = 2;

const WAIT_MILLISECONDS = 5;

/** What one task reads. Its typed arrays are shared memory, through which it reports to the driver and to later shares. */
export interface Share<Plan extends RecordPlan = RecordPlan> {
  plan: Omit<Plan, 'parts'>;
  index: number;
  splits: Split[];
  /** Where this share's bad records go, until the driver joins the files. */
  rejectsPath?: string;
  /** These two have an element for each share. */
  states: Int32Array;
  badRecords: Float64Array;
  /** These three have an element for each of this share's splits. */
  records: Float64Array;
  checksums: Float64Array;
  lengths: Float64Array;
}

/** The batch is good until the visitor returns, or until its promise resolves. */
export type RecordVisitor = (batch: RecordBatch) => Promise<void> | undefined | void;

export function readCells(share: Share<InputPlan>, sink: CellSink, context: TaskContext): Promise<void> {
  const mapper = new CellMapper(share.plan.recipe);
  return readRecords(share, (batch) => sink.add(mapper.map(batch)), context);
}

/** Each task must call this, or readCells, exactly once: later shares wait for it. */
export async function readRecords(share: Share, visit: RecordVisitor, context: TaskContext): Promise<void> {
  const { index, splits, states, badRecords, plan } = share;
  const bad = new BadRecordLog(share);
  try {
    for (const splitIndex of splits.keys()) await readSplit(share, splitIndex, visit, bad, context);
  } catch (error) {
    // An earlier share may hold an earlier fault, or show that this one began inside quotes and so read nonsense.
    await earlierShares(share, context);
    if (error instanceof Miscut) Atomics.store(states, index, MISCUT);
    throw error;
  }
  if (plan.maxBad > 0 || (splits[0]?.start > 0 && splits[0].part.format === 'csv')) await earlierShares(share, context);
  if (badRecords.subarray(0, index + 1).reduce((sum, count) => sum + count) > plan.maxBad) throw bad.tooMany();
  Atomics.store(states, index, DONE);
  Atomics.notify(states, index);
}

async function readSplit(share: Share, splitIndex: number, visit: RecordVisitor, bad: BadRecordLog, context: TaskContext): Promise<void> {
  const checksum = new Checksum();
  for await (const batch of await batchesOf(share.splits[splitIndex], checksum)) {
    if (batch.count > 0) await visit(batch);
    share.records[splitIndex] += batch.count - batch.rejectedCount;
    if (batch.badRecords.length > 0) bad.take(batch);
    report(share, splitIndex, checksum, context);
    await context.pause();
  }
  report(share, splitIndex, checksum, context);
}

function report({ checksums, lengths }: Share, splitIndex: number, checksum: Checksum, context: TaskContext): void {
  context.advance(checksum.lengthBytes - lengths[splitIndex]);
  checksums[splitIndex] = checksum.crc;
  lengths[splitIndex] = checksum.lengthBytes;
}

/** Returns once they are all done. If one fails instead, the job is cancelled and `pause` throws. Only workers have earlier shares. */
async function earlierShares({ index, states }: Share, context: TaskContext): Promise<void> {
  for (let earlier = 0; earlier < index; earlier++) {
    while (Atomics.load(states, earlier) !== DONE) {
      await context.pause();
      Atomics.wait(states, earlier, Atomics.load(states, earlier) === MISCUT ? MISCUT : READING, WAIT_MILLISECONDS);
    }
  }
}

class BadRecordLog {
  private readonly share: Share;
  private describeLast: () => string = () => '';

  constructor(share: Share) {
    this.share = share;
  }

  take(batch: RecordBatch): void {
    const { plan, index, badRecords, rejectsPath } = this.share;
    const taken = batch.badRecords.sort((left, right) => left.line - right.line).slice(0, plan.maxBad + 1 - badRecords[index]);
    const { line, reason } = taken.at(-1)!;
    this.describeLast = () => `${batch.locateLine(line)}: ${reason}.`;
    badRecords[index] += taken.length;
    if (rejectsPath) {
      const lines = taken.flatMap((record) => [Buffer.from(`${batch.locateLine(record.line)}\t${record.reason}\t`), record.raw, Buffer.from('\n')]);
      try {
        appendFileSync(rejectsPath, Buffer.concat(lines), { mode: 0o600 });
      } catch (error) {
        throw diskError(error, 'write', plan.rejects!);
      }
    }
    if (badRecords[index] > plan.maxBad) throw this.tooMany();
  }

  tooMany(): Error {
    const { maxBad } = this.share.plan;
    return badInput(this.describeLast() + (maxBad > 0 ? ` That makes more than the ${counted(maxBad, 'bad record')} that --max-bad allows.` : ''));
  }
}
