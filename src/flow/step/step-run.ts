// One task of a step. The step's pipes become a chain of calls, through which each record is pushed without a queue.
import { inspect } from 'node:util';
import { StoreError } from '../../base/errors.js';
import type { TaskContext } from '../../base/tasks.js';
import type { CellBatch } from '../../cell/batch.js';
import type { CellSink } from '../../cell/loose-cells.js';
import type { FlowRecord } from '../operations.js';
import { describePipe, type Pipe } from '../pipe.js';
import { describeStep, type Step } from '../plan/plan.js';
import type { TaskCounts } from '../report.js';
import type { SortedRollup } from '../rollup/sorted-groups.js';
import { ORIGIN_WIDTH } from '../shuffle/entries.js';
import type { Workspace } from '../shuffle/overflow.js';
import type { BlockSink } from '../shuffle/spool.js';
import type { Job } from './job.js';
import { combinerOutlet, joinOutlet } from './shuffle-ends.js';
import { sinkOutlet } from './sink-outlets.js';
import { checkRecord, isTrue, RecordProblem } from './values.js';

/** Where an engine has a task put what it makes. */
export interface TaskOutput {
  blocks: BlockSink;
  /** For the cells of one of the job's targets. */
  cells(target: number, memoryBytes: number): CellSink;
  /** For Increments that are sorted and combined already. Returns how many there were. */
  addRun(target: number, batches: Iterable<CellBatch>): Promise<number>;
  debug(line: string): void;
  /** Takes a roll-up's groups, on an engine whose tasks share memory. */
  keep?: (groups: SortedRollup) => void;
  /** For the task's own temporary files. */
  folder: string;
}

export type Receiver = (record: FlowRecord) => void;

/** A pipe that holds records back. When it holds enough it sets `isBlocked`, and is then drained before the next record. */
export interface Outlet {
  receive: Receiver;
  drain(isLast: boolean): Promise<void> | void;
}

const RECORDS_BETWEEN_PAUSES = 1024;

const show = (record: unknown): string => inspect(record, { depth: 2, maxStringLength: 200, maxArrayLength: 10, breakLength: Infinity, compact: true });

export class StepRun {
  readonly job: Job;
  readonly step: Step;
  readonly output: TaskOutput;
  readonly context: TaskContext;
  readonly counts: TaskCounts = { recordsIn: 0, recordsOut: 0, spilledBytes: 0 };
  /** The share of each of the step's groups, joins and tables. */
  readonly space: Workspace;
  /** Where the current record came from. */
  input = 0;
  splitStart = 0;
  line = 0;
  isBlocked = false;
  private readonly receivers = new Map<string, Receiver>();
  private readonly outlets: { pipe: Pipe; outlet: Outlet }[] = [];
  private failure: StoreError | undefined;

  constructor(job: Job, step: Step, output: TaskOutput, context: TaskContext) {
    this.job = job;
    this.step = step;
    this.output = output;
    this.context = context;
    const reached = new Set(step.pipes.flatMap((pipe) => [pipe, ...job.plan.consumersOf(pipe).map((consumer) => consumer.pipe)]));
    const holders = [...reached].filter(({ kind }) => kind === 'group' || kind === 'coGroup' || kind === 'sink').length;
    // A third, as growing tables, their garbage and the blocks on their way take the rest.
    const memoryBytes = job.spec.taskMemoryBytes / Math.max(1, holders) / 3;
    this.space = { folder: output.folder, memoryBytes, spilled: (bytes) => void (this.counts.spilledBytes += bytes) };
  }

  /** The function that takes the records which `pipe` gives. */
  emitterOf(pipe: Pipe): Receiver {
    const receivers = this.job.plan.consumersOf(pipe).map((consumer) => this.receiverOf(consumer.pipe, consumer.side));
    if (receivers.length === 1) return receivers[0];
    return (record) => {
      for (let index = 0; index < receivers.length; index++) receivers[index](record);
    };
  }

  stampOrigin(entry: unknown[], at: number): void {
    entry[at] = this.input;
    entry[at + 1] = this.splitStart;
    entry[at + 2] = this.line;
  }

  /** Pushes on the records that a group or join gives. */
  async emitEntries(pipe: Pipe, entries: Iterable<unknown[] | undefined>, makeRecord: (entry: unknown[]) => FlowRecord): Promise<void> {
    const emit = this.emitterOf(pipe);
    let count = 0;
    for (const entry of entries) {
      if (entry) {
        const at = entry.length - ORIGIN_WIDTH;
        this.input = entry[at] as number;
        this.splitStart = entry[at + 1] as number;
        this.line = entry[at + 2] as number;
        emit(makeRecord(entry));
      }
      if (this.isBlocked) await this.drain(false);
      if (!entry || ++count % RECORDS_BETWEEN_PAUSES === 0) await this.context.pause();
    }
  }

  /** In the order of the plan, so that what a group lets go of at the end still reaches its table. */
  async drain(isLast: boolean): Promise<void> {
    const { pipes } = this.job.plan;
    this.isBlocked = false;
    for (const { outlet } of this.outlets.toSorted((left, right) => pipes.indexOf(left.pipe) - pipes.indexOf(right.pipe))) await outlet.drain(isLast);
  }

  /** The error for a failure at `pipe`. Pipes further up, through which it passes, leave it as it is. */
  blame(error: unknown, pipe: Pipe, record: unknown): StoreError {
    if (error === this.failure && this.failure) return this.failure;
    if (error instanceof StoreError && ['DISK_FULL', 'IO_ERROR'].includes(error.code)) return error;
    const reason = error instanceof RecordProblem ? error.message : error instanceof Error ? `${error.name}: ${error.message}` : show(error);
    const origin = `${this.step.kind === 'reduce' ? 'which goes back to' : 'from'} ${this.job.locate(this.input, this.splitStart, this.line)}`;
    const message = `${describeStep(this.step)} failed at ${describePipe(pipe)}: ${reason.replace(/\.$/, '')}. ` +
      `The record was ${show(record)}, ${origin}. Nothing was loaded.`;
    return (this.failure = new StoreError('FLOW_FAILED', message, error instanceof RecordProblem ? undefined : { cause: error }));
  }

  private receiverOf(pipe: Pipe, side: number): Receiver {
    const key = `${this.job.plan.channelOf(pipe)} ${pipe.kind === 'coGroup' ? side : 0}`;
    if (!this.receivers.has(key)) {
      const receive = this.compile(pipe, side);
      this.receivers.set(key, (record) => {
        try {
          receive(record);
        } catch (error) {
          throw this.blame(error, pipe, record);
        }
      });
    }
    return this.receivers.get(key)!;
  }

  private compile(pipe: Pipe, side: number): Receiver {
    const { operation, fields } = pipe;
    if (operation.kind === 'sink') return this.keep(pipe, sinkOutlet(this, pipe, operation.tap));
    if (operation.kind === 'coGroup') return this.keep(pipe, joinOutlet(this, pipe, side));
    if (operation.kind === 'group') {
      // The outlets after a partial group must exist before a drain lists them.
      if (operation.partial) this.emitterOf(pipe);
      return this.keep(pipe, combinerOutlet(this, pipe));
    }
    const emit = this.emitterOf(pipe);
    const context = this.job.operationContext;
    const emitChecked = (record: unknown): void => {
      checkRecord(record, fields);
      emit(record as FlowRecord);
    };
    switch (operation.kind) {
      case 'map':
        return (record) => emitChecked(operation.apply(record, context));
      case 'flatMap':
        return (record) => {
          for (const result of iterable(operation.apply(record, context))) emitChecked(result);
        };
      case 'filter':
        return (record) => void (isTrue(operation.apply(record, context)) && emit(record));
      case 'assert':
        return (record) => {
          if (!isTrue(operation.apply(record, context))) throw new RecordProblem('the assertion does not hold');
          emit(record);
        };
      case 'debug': {
        let shown = 0;
        return (record) => {
          if (shown++ < operation.limit) this.output.debug(`${operation.label}: ${show(record)}`);
          emit(record);
        };
      }
      default:
        return emit;
    }
  }

  private keep(pipe: Pipe, outlet: Outlet): Receiver {
    this.outlets.push({ pipe, outlet });
    return outlet.receive;
  }
}

function iterable(result: unknown): Iterable<unknown> {
  if (typeof result === 'object' && result !== null && Symbol.iterator in result) return result as Iterable<unknown>;
  throw new RecordProblem(`its function returned ${show(result)}, not an array or other iterable of records`);
}
