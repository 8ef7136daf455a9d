// One task on a Spark executor: lines in, lines out. It changes nothing else, so Spark may run it twice and keep either.
import { createReadStream, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { packError } from '../../base/errors.js';
import { randomName, shellWord } from '../../base/names.js';
import type { TaskContext } from '../../base/tasks.js';
import { inlineContext } from '../../base/threads.js';
import type { CellBatch } from '../../cell/batch.js';
import { sharesOf } from '../../input/driver.js';
import type { RecordPlan, Share } from '../../input/index.js';
import type { Split } from '../../input/part.js';
import { idleTask } from '../engine/engine.js';
import { Scratch } from '../engine/scratch.js';
import { cellsIn, mergeOutputs, TableWriter } from '../engine/tables.js';
import type { ModuleImport } from '../module.js';
import type { Step } from '../plan/plan.js';
import type { TaskCounts } from '../report.js';
import { Spool, type BlockSink } from '../shuffle/spool.js';
import { Job, type JobSpec } from '../step/job.js';
import { runStep, type Feed } from '../step/run-step.js';
import { StepRun } from '../step/step-run.js';
import { CellDealer, cellsOf } from './cell-blocks.js';
import { DEBUG_CHANNEL, lineSink, linesOf, readLines, REJECTS_CHANNEL, REPORT_CHANNEL, STORE_FILE_CHANNEL, type LineBlock } from './lines.js';

export const TASK_FILE = 'task.mjs';
export const JOB_FILE = 'job';
export const shareFile = (step: number, index: number): string => `share-${step}-${index}`;
/** Starts the name of a file with a failed attempt's error. The attempt's last words are that name. */
export const FAILURE_FILE = 'sumstone-failure-';

export interface ShareOrder {
  plan: RecordPlan;
  splits: Split[];
}

export interface TaskReport {
  counts: TaskCounts;
  /** How many records or cells it sent down each channel. The driver checks that just as many arrived. */
  sent: Map<number, number>;
  read?: Pick<Share, 'index' | 'records' | 'checksums' | 'lengths'> & { badRecords: number };
  /** The store files that it sent. */
  files: { table: string; name: string }[];
}

export interface FilePiece {
  name: string;
  offset: number;
  bytes: Uint8Array;
}

const LINES_DESCRIPTOR = 3;
const PIECE_BYTES = 256 << 10;

export class SparkTask {
  private readonly job: Job;
  private readonly step: Step;
  private readonly folder: string;
  private readonly context: TaskContext;
  private readonly blocks: BlockSink;
  private readonly sent = new Map<number, number>();
  private readonly tables: TableWriter;
  private readonly dealers = new Map<number, CellDealer>();

  constructor(job: Job, step: Step, folder: string, context: TaskContext, writeLine: (line: string) => void) {
    const lines = lineSink(writeLine);
    this.job = job;
    this.step = step;
    this.folder = folder;
    this.context = context;
    this.tables = new TableWriter(job.spec.targets, folder, context);
    this.blocks = {
      write: (channel, bucket, count, bytes) => {
        this.sent.set(channel, (this.sent.get(channel) ?? 0) + count);
        lines.write(channel, bucket, count, bytes);
      },
    };
  }

  async map(index: number, { plan, splits }: ShareOrder): Promise<void> {
    const rejects = plan.rejects && join(this.folder, 'rejects');
    const [share] = sharesOf({ ...plan, rejects }, [splits]);
    const counts = await this.process({ share });
    if (rejects && existsSync(rejects)) await this.sendFile(rejects, REJECTS_CHANNEL, String(index));
    const { records, checksums, lengths, badRecords } = share;
    await this.finish(counts, { index, records, checksums, lengths, badRecords: badRecords[0] });
  }

  /** Groups and joins go over their blocks more than once, so these first go to the local disk. */
  async reduce(input: AsyncIterable<LineBlock>): Promise<void> {
    const spool = new Spool(this.folder, this.job.spec.taskMemoryBytes / 8);
    for await (const { channel, bucket, count, bytes } of input) spool.write(channel, bucket, count, bytes);
    spool.close();
    const counts = await this.process({ blocks: spool.blocks });
    await this.finish({ ...counts, spilledBytes: counts.spilledBytes + spool.spilledBytes });
  }

  async write(input: AsyncIterable<LineBlock>): Promise<void> {
    const { targets, taskMemoryBytes } = this.job.spec;
    const counts = idleTask();
    for await (const { channel, count, bytes } of input) {
      counts.recordsIn += count;
      await this.tables.cells(targets.findIndex(({ channels }) => channels.includes(channel)), taskMemoryBytes / targets.length).add(cellsOf(bytes, count));
    }
    await this.finish(counts);
  }

  async process(feed: Feed): Promise<TaskCounts> {
    const { job, blocks, dealers } = this;
    const deal = (target: number, memoryBytes: number): CellDealer => {
      if (!dealers.has(target)) dealers.set(target, new CellDealer(blocks, job.spec.targets[target].channels[0], job.spec.buckets, memoryBytes));
      return dealers.get(target)!;
    };
    const dealRun = async (target: number, batches: Iterable<CellBatch>): Promise<number> =>
      deal(target, job.spec.taskMemoryBytes / job.spec.targets.length / 4).addRun(batches);
    const { cells, addRun } = job.plan.properties.setting('reducers') === 0 ? this.tables : { cells: deal, addRun: dealRun };
    const debug = (line: string): void => blocks.write(DEBUG_CHANNEL, 0, 1, Buffer.from(line));
    const counts = await runStep(new StepRun(job, this.step, { blocks, cells, addRun, debug, folder: this.folder }, this.context), feed);
    for (const dealer of dealers.values()) dealer.flush();
    return counts;
  }

  /** Sends the task's store files, and last its report. */
  async finish(counts: TaskCounts, read?: TaskReport['read']): Promise<void> {
    const workspace = { folder: this.folder, memoryBytes: this.job.spec.taskMemoryBytes, isInline: true };
    const outputs = await mergeOutputs(await this.tables.finish(counts), workspace);
    const files = outputs.flatMap(({ table, runs }) => runs.flat().map(({ name }) => ({ table, name })));
    for (const { name } of files) await this.sendFile(join(this.folder, name), STORE_FILE_CHANNEL, name);
    if (this.step.kind === 'write') counts.recordsOut = cellsIn(outputs);
    this.blocks.write(REPORT_CHANNEL, 0, 1, serialize({ counts, sent: this.sent, read, files } satisfies TaskReport));
  }

  private async sendFile(path: string, channel: number, name: string): Promise<void> {
    let offset = 0;
    for await (const bytes of createReadStream(path, { highWaterMark: PIECE_BYTES }) as AsyncIterable<Buffer>) {
      this.blocks.write(channel, 0, 1, serialize({ name, offset, bytes } satisfies FilePiece));
      offset += bytes.length;
    }
  }
}

/** Spark's pipe moves to a descriptor of its own, so that what operations print goes to the executor's log and not into the data. */
export function taskCommand(node: string, runFolder: string, step: number): string {
  return `exec ${[node, join(runFolder, TASK_FILE), runFolder].map(shellWord).join(' ')} ${step} ${LINES_DESCRIPTOR}>&1 1>&2`;
}

/** The program of a task. Its arguments are the run's folder and the step's number. */
export async function serveSparkTask(importModule: ModuleImport): Promise<void> {
  const [runFolder, stepNumber] = [process.argv[2], Number(process.argv[3])];
  const read = <Value>(name: string): Value => deserialize(readFileSync(join(runFolder, name)));
  try {
    const job = await Job.rebuild(read<JobSpec>(JOB_FILE), importModule);
    const step = job.plan.steps[stepNumber - 1];
    const { path: folder } = new Scratch();
    const newTask = (): SparkTask => new SparkTask(job, step, folder, inlineContext({}), (line) => writeFileSync(LINES_DESCRIPTOR, line, 'latin1'));
    if (step.kind !== 'map') await newTask()[step.kind](readLines(process.stdin));
    else for await (const index of linesOf(process.stdin)) await newTask().map(Number(index), read(shareFile(stepNumber, Number(index))));
  } catch (error) {
    // Spark passes on only the last two kilobytes of this, inside its own stack trace.
    const name = FAILURE_FILE + randomName();
    console.error(error);
    writeFileSync(join(runFolder, name), JSON.stringify(packError(error)));
    console.error(name);
    process.exit(1);
  }
  // A timer that the module left running must not hold the task up.
  process.exit(0);
}
