// The local engine. Steps run one after another, each on all workers, or on the calling thread where that is quicker.
import { progressCounter, type Progress } from '../../base/options.js';
import type { Task } from '../../base/tasks.js';
import { runTasks } from '../../base/threads.js';
import { readInput, threadsForInput, type ReadSummary } from '../../input/index.js';
import type { Output } from '../../load/source.js';
import { readingOf, type Plan, type Step } from '../plan/plan.js';
import type { SortedRollup } from '../rollup/sorted-groups.js';
import { byBucket, readBlock, sizeOf, type Block } from '../shuffle/spool.js';
import type { Feed } from '../step/run-step.js';
import { idleTask, type Engine, type Execution, type Outcome } from './engine.js';
import { flowTask, runLocalTask, type LocalInput, type LocalResult } from './local-task.js';
import { cellsIn, mergeOutputs } from './tables.js';

/** Below this a worker's start costs more than the work. */
const LEAST_WORKER_BYTES = 1 << 20;
/** The part of the memory budget for blocks that wait between steps. */
const SPOOL_SHARE = 1 / 32;

export class LocalEngine implements Engine {
  readonly name = 'local';
  private readonly mayUseWorkers: boolean;
  private readonly moduleUrl: string | undefined;

  /** Workers can run only a flow that has a recipe, and for a module they need its bundle. */
  constructor(mayUseWorkers: boolean, moduleUrl?: string) {
    this.mayUseWorkers = mayUseWorkers;
    this.moduleUrl = moduleUrl;
  }

  shapeOf({ properties }: Plan): { buckets: number; tasksAtOnce: number } {
    const slots = this.mayUseWorkers ? properties.slots : 1;
    return { buckets: properties.setting('reducers') || slots, tasksAtOnce: slots };
  }

  execute(execution: Execution): Promise<Outcome> {
    return new LocalRun(execution, this.moduleUrl).run();
  }
}

class LocalRun {
  private readonly execution: Execution;
  private readonly moduleUrl: string | undefined;
  private readonly task: Task<LocalInput, LocalResult>;
  private readonly summaries = new Map<Step, ReadSummary>();
  private outputs: Output[] = [];
  private blocks: Block[] = [];
  private kept: SortedRollup[] = [];

  constructor(execution: Execution, moduleUrl: string | undefined) {
    this.execution = execution;
    this.moduleUrl = moduleUrl;
    // A worker goes by the name. The calling thread has the flow already.
    this.task = { name: flowTask.name, run: (input, context) => runLocalTask(execution.job, input, context) };
  }

  async run(): Promise<Outcome> {
    const { execution } = this;
    for (const step of execution.job.plan.steps) {
      execution.started(step);
      const options = { signal: execution.signal, onProgress: (progress: Progress) => execution.advanced(step, progress) };
      const results = await this[step.kind](step, options);
      this.blocks = this.blocks.concat(results.flatMap(({ blocks }) => blocks));
      this.outputs = this.outputs.concat(results.flatMap(({ outputs }) => outputs));
      this.kept = this.kept.concat(results.flatMap(({ kept }) => kept));
      execution.finished(step, results.map(({ counts }) => counts));
    }
    const { blocks } = this;
    return {
      summaries: this.summaries,
      outputs: this.outputs,
      *blocksOf(channel) {
        for (const block of blocks) if (block.channel === channel) yield readBlock(block);
      },
    };
  }

  /** A number of workers that the user gave is used whatever the size. */
  private threadsFor(isLarge: boolean): number {
    const { plan: { properties }, spec } = this.execution.job;
    return spec.recipe ? (properties.setting('workers') ?? (isLarge ? properties.slots : 0)) : 0;
  }

  private inputFor(step: Step, feed: Feed, taskCount: number): LocalInput {
    const { job: { spec, plan }, scratch, staging } = this.execution;
    const spoolBytes = (plan.properties.setting('memory') * SPOOL_SHARE) / taskCount;
    return { spec, moduleUrl: this.moduleUrl, step: step.number, feed, scratch, staging, spoolBytes };
  }

  private async map(step: Step, options: StepOptions): Promise<LocalResult[]> {
    if (readingOf(step)!.kind === 'driver') {
      const driver = { signal: options.signal, folder: this.execution.scratch };
      return runTasks(this.task, [this.inputFor(step, { driver }, 1)], { inline: true, signal: options.signal });
    }
    const plan = this.execution.reads.get(step)!;
    const threads = this.threadsFor(threadsForInput(plan) > 0);
    const { results, summary } = await readInput(plan, this.task, (share, count) => this.inputFor(step, { share }, count), { ...options, threads });
    this.summaries.set(step, summary);
    return results;
  }

  /** Each worker takes the next bucket as soon as it is free. */
  private async reduce(step: Step, options: StepOptions): Promise<LocalResult[]> {
    const { plan, spec } = this.execution.job;
    const channels = plan.channelsInto(step);
    const blocks = this.blocks.filter(({ channel }) => channels.includes(channel));
    this.blocks = this.blocks.filter(({ channel }) => !channels.includes(channel));
    const waiting = [...byBucket(blocks)].sort(([, left], [, right]) => sizeOf(left) - sizeOf(right));
    const threads = this.threadsFor(sizeOf(blocks) >= LEAST_WORKER_BYTES);
    const results = Array.from({ length: spec.buckets }, (): LocalResult => ({ counts: idleTask(), blocks: [], outputs: [], kept: [] }));
    const failure = new AbortController();
    const signal = AbortSignal.any([options.signal, failure.signal]);
    const runOptions = { inline: threads === 0, signal, advance: progressCounter(options, 'reduce', sizeOf(blocks)) };
    await Promise.all(Array.from({ length: Math.max(1, threads) }, async () => {
      try {
        for (let next = waiting.pop(); next; next = waiting.pop()) {
          [results[next[0]]] = await runTasks(this.task, [this.inputFor(step, { blocks: next[1] }, spec.buckets)], runOptions);
        }
      } catch (error) {
        failure.abort(error);
      }
    }));
    signal.throwIfAborted();
    return results;
  }

  private async write(_: Step, options: StepOptions): Promise<LocalResult[]> {
    const { job: { plan, spec }, staging } = this.execution;
    const rollups = this.kept.splice(0);
    const inputs = rollups.map((_, range) => this.inputFor(plan.steps[0], { exchange: { rollups, range, rangeCount: rollups.length } }, 1));
    const ranges = await runTasks(this.task, inputs, { inline: false, signal: options.signal });
    const runs = this.outputs.splice(0);
    const workspace = { ...options, folder: staging, memoryBytes: spec.taskMemoryBytes };
    const outputs = await mergeOutputs([...runs, ...ranges.flatMap((range) => range.outputs)], workspace);
    // The merge, which may use all cores too, is counted with the first task.
    const tasks = ranges.length > 0 ? ranges.map(({ counts }) => ({ ...counts, recordsOut: 0 })) : [idleTask()];
    tasks[0].recordsIn += cellsIn(runs);
    tasks[0].recordsOut = cellsIn(outputs);
    return tasks.map((counts, index) => ({ counts, blocks: [], outputs: index === 0 ? outputs : [], kept: [] }));
  }
}

interface StepOptions {
  signal: AbortSignal;
  onProgress(progress: Progress): void;
}
