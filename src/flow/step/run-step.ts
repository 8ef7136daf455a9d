// The work of one task of a map or reduce step, on whichever engine.
import { readRecords, type RecordBatch, type Share } from '../../input/index.js';
import type { FlowRecord } from '../operations.js';
import { readingOf } from '../plan/plan.js';
import type { TaskCounts } from '../report.js';
import type { Exchange } from '../rollup/group-cells.js';
import { Projector } from '../rollup/projector.js';
import { sizeOf, type Block } from '../shuffle/spool.js';
import type { DriverReading, FileReading, ReadContext } from '../sources.js';
import { reduce } from './shuffle-ends.js';
import type { StepRun } from './step-run.js';
import { TypedRecords } from './typed-records.js';
import { checkRecord } from './values.js';

const RECORDS_BETWEEN_PAUSES = 1024;

/** What a task reads: a share of files, blocks of a shuffle, a source of the driver's, or a range of a roll-up's groups. */
export type Feed = { share: Share } | { blocks: readonly Block[] } | { driver: ReadContext } | { exchange: Exchange };

export async function runStep(run: StepRun, feed: Feed): Promise<TaskCounts> {
  if ('share' in feed) await mapShare(run, feed.share);
  else if ('blocks' in feed) await reduceBlocks(run, feed.blocks);
  else if ('driver' in feed) await mapRecords(run, feed.driver);
  else run.counts.recordsIn = await new Projector(run, (readingOf(run.step) as FileReading).rollup!).write(feed.exchange);
  return run.counts;
}

async function mapShare(run: StepRun, share: Share): Promise<void> {
  const reading = readingOf(run.step) as FileReading;
  if (reading.rollup) {
    const projector = new Projector(run, reading.rollup);
    await readRecords(share, (batch) => projector.add(batch), run.context);
    await projector.finish(share.states.length > 1 ? run.output.keep : undefined);
  } else {
    await readRecords(share, recordVisitor(run, reading, share), run.context);
    await run.drain(true);
  }
  run.counts.recordsIn = share.records.reduce((sum, count) => sum + count, 0);
}

function recordVisitor(run: StepRun, { columns }: FileReading, share: Share): (batch: RecordBatch) => Promise<void> {
  const emit = run.emitterOf(run.step.pipes[0]);
  const records = new TypedRecords(columns);
  const starts = new Map(share.splits.map(({ part, start }) => [part, start]));
  return async (batch) => {
    records.read(batch);
    // Only in text must the lines before a split be counted. That waits for an error that needs it.
    const splitStart = batch.part.format === 'parquet' ? 0 : starts.get(batch.part)!;
    const input = run.job.inputOf(batch.part.file.realPath);
    for (let index = 0; index < batch.count; index++) {
      if (batch.rejected[index]) continue;
      run.input = input;
      run.splitStart = splitStart;
      run.line = batch.lineOf(index);
      emit(records.at(index));
      if (run.isBlocked) await run.drain(false);
    }
  };
}

async function mapRecords(run: StepRun, context: ReadContext): Promise<void> {
  const [source] = run.step.pipes;
  const emit = run.emitterOf(source);
  const input = run.job.inputOf(source.name);
  const take = (record: object): Promise<void> | undefined => {
    run.input = input;
    run.splitStart = 0;
    run.line = ++run.counts.recordsIn;
    try {
      checkRecord(record, source.fields);
    } catch (error) {
      throw run.blame(error, source, record);
    }
    emit(record as FlowRecord);
    if (run.isBlocked) return run.drain(false);
    return run.line % RECORDS_BETWEEN_PAUSES === 0 ? run.context.pause() : undefined;
  };
  for await (const records of untilAborted((readingOf(run.step) as DriverReading).read(context), context.signal)) {
    for (const record of records) {
      const waiting = take(record);
      if (waiting) await waiting;
    }
    await run.context.pause();
  }
  await run.drain(true);
}

/** A source may wait for ever, and cancelling must not wait with it. */
async function* untilAborted<Item>(items: AsyncIterable<Item>, signal: AbortSignal): AsyncGenerator<Item> {
  const iterator = items[Symbol.asyncIterator]();
  let interrupt: ((reason: unknown) => void) | undefined;
  const onAbort = (): void => interrupt?.(signal.reason);
  signal.addEventListener('abort', onAbort);
  try {
    for (;;) {
      signal.throwIfAborted();
      const next = await new Promise<IteratorResult<Item>>((resolve, reject) => iterator.next().then(resolve, (interrupt = reject)));
      interrupt = undefined;
      if (next.done) return;
      yield next.value;
    }
  } finally {
    signal.removeEventListener('abort', onAbort);
    const closing = iterator.return?.();
    if (interrupt) closing?.catch(() => undefined);
    else await closing;
  }
}

async function reduceBlocks(run: StepRun, blocks: readonly Block[]): Promise<void> {
  await reduce(run, run.step.pipes[0], blocks);
  await run.drain(true);
  run.counts.recordsIn = blocks.reduce((sum, block) => sum + block.count, 0);
  run.context.advance(sizeOf(blocks));
}
