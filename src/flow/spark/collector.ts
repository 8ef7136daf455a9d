// The driver's side of what Spark's tasks made: their reports, their rejects and their store files.
import { appendFileSync, createReadStream, existsSync } from 'node:fs';
import { join } from 'node:path';
import { deserialize } from 'node:v8';
import { DiskFile } from '../../base/disk.js';
import { StoreError } from '../../base/errors.js';
import { sharesOf, startRejects, summaryOf } from '../../input/driver.js';
import { refuseIfChanged, type ReadSummary } from '../../input/index.js';
import { badInput, counted } from '../../input/messages.js';
import type { Split } from '../../input/part.js';
import { takePrepared } from '../../load/prepared-source.js';
import { idleTask, type Execution, type Outcome } from '../engine/engine.js';
import { describeStep, type Step } from '../plan/plan.js';
import type { TaskCounts } from '../report.js';
import type { FilePiece, TaskReport } from './executor.js';
import { DEBUG_CHANNEL, readChannel, REJECTS_CHANNEL, REPORT_CHANNEL, STORE_FILE_CHANNEL, type LineBlock } from './lines.js';
import { tableOf } from './script.js';

const RECEIVED = 'received-';

export class Collector {
  private readonly execution: Execution;
  private readonly warehouse: string;
  private readonly shares = new Map<Step, Split[][]>();
  private readonly summaries = new Map<Step, ReadSummary>();
  private readonly reports: TaskReport[] = [];

  constructor(execution: Execution, warehouse: string) {
    this.execution = execution;
    this.warehouse = warehouse;
  }

  expectShares(step: Step, shares: Split[][]): void {
    this.shares.set(step, shares);
  }

  /** Spark's committer keeps one attempt of each task. This checks that it did: nothing is missing, and nothing came twice. */
  async collect(step: Step): Promise<TaskCounts[]> {
    const { plan } = this.execution.job;
    const reports: TaskReport[] = [];
    for await (const { bytes } of this.read(step, REPORT_CHANNEL)) reports.push(deserialize(bytes));
    for await (const { bytes } of this.read(step, DEBUG_CHANNEL)) console.error('%s', bytes.toString());
    const tasks = reports.map(({ counts }) => counts);
    if (step.kind === 'map') checkCount(`${describeStep(step)} has`, 'task', reports.length, this.shares.get(step)?.length ?? 1);
    else checkCount(`${describeStep(step)} got`, 'record', tasks.reduce((sum, task) => sum + task.recordsIn, 0), this.sentTo(plan.channelsInto(step)));
    if (this.shares.has(step)) await this.summarize(step, reports);
    this.reports.push(...reports);
    // Spark starts no program for a reducer that has no rows.
    const idle = step.kind === 'map' ? 0 : (plan.properties.setting('reducers') ?? 0) - tasks.length;
    return [...tasks, ...Array.from({ length: Math.max(0, idle) }, idleTask)];
  }

  async outcome(): Promise<Outcome> {
    const { job, scratch, staging, signal } = this.execution;
    await this.assemble(this.readAll(STORE_FILE_CHANNEL), scratch, RECEIVED);
    const files = this.reports.flatMap((report) => report.files);
    const workspace = { folder: staging, memoryBytes: job.spec.taskMemoryBytes, signal };
    const taken = await takePrepared('', files.map(({ name }) => join(scratch, RECEIVED + name)), workspace);
    const outputs = taken.map(({ output }, index) => ({ ...output, table: files[index].table }));
    return { summaries: this.summaries, outputs, blocksOf: (channel) => this.bytesOf(channel) };
  }

  private sentTo(channels: number[]): number {
    return this.reports.reduce((sum, { sent }) => channels.reduce((more, channel) => more + (sent.get(channel) ?? 0), sum), 0);
  }

  private read(step: Step, channel: number): AsyncIterable<LineBlock> {
    return readChannel(join(this.warehouse, tableOf(step.number)), channel);
  }

  private async *readAll(channel: number): AsyncGenerator<LineBlock> {
    let count = 0;
    for (const step of this.execution.job.plan.steps) {
      for await (const block of this.read(step, channel)) {
        this.execution.signal.throwIfAborted();
        count += block.count;
        yield block;
      }
    }
    checkCount('The driver got', 'record', count, this.sentTo([channel]));
  }

  private async *bytesOf(channel: number): AsyncGenerator<Uint8Array> {
    for await (const { bytes } of this.readAll(channel)) yield bytes;
  }

  private async assemble(pieces: AsyncIterable<LineBlock>, folder: string, prefix: string): Promise<void> {
    for await (const block of pieces) {
      const { name, offset, bytes } = deserialize(block.bytes) as FilePiece;
      const path = join(folder, prefix + name);
      const file = new DiskFile(path, existsSync(path) ? 'r+' : 'wx');
      try {
        file.write(bytes, offset);
      } finally {
        file.close();
      }
    }
  }

  private async summarize(step: Step, reports: TaskReport[]): Promise<void> {
    const { reads, scratch } = this.execution;
    const plan = reads.get(step)!;
    const files = plan.parts.map(({ file }) => file);
    const shares = sharesOf(plan, this.shares.get(step)!);
    files.forEach(refuseIfChanged);
    for (const { read } of reports) {
      const share = shares[read!.index];
      share.records.set(read!.records);
      share.badRecords[share.index] = read!.badRecords;
      share.checksums.set(read!.checksums);
      share.lengths.set(read!.lengths);
    }
    if (plan.rejects !== undefined) {
      const prefix = `rejects-${step.number}-`;
      await startRejects(plan.rejects, files);
      await this.assemble(this.read(step, REJECTS_CHANNEL), scratch, prefix);
      for (const path of shares.map(({ index }) => join(scratch, prefix + index)).filter((path) => existsSync(path))) {
        for await (const chunk of createReadStream(path)) appendFileSync(plan.rejects, chunk);
      }
    }
    const summary = summaryOf(shares);
    if (summary.badRecords > plan.maxBad) throw badInput(`The input has ${counted(summary.badRecords, 'bad record')}, and --max-bad allows ${plan.maxBad}.`);
    this.summaries.set(step, summary);
  }
}

function checkCount(subject: string, noun: string, count: number, expected: number): void {
  if (count === expected) return;
  throw new StoreError('FLOW_FAILED', `${subject} ${counted(count, noun)} from Spark where ${expected} were due. Nothing was loaded: run it again.`);
}
