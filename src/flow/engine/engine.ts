// What an engine is given, and what it hands back.
import type { Progress } from '../../base/options.js';
import type { ReadSummary, RecordPlan } from '../../input/index.js';
import type { Output } from '../../load/source.js';
import type { Plan, Step } from '../plan/plan.js';
import type { TaskCounts } from '../report.js';
import type { Job } from '../step/job.js';

export interface Execution {
  job: Job;
  /** The input of each step that reads files. */
  reads: Map<Step, RecordPlan>;
  /** For temporary files. It goes when the run ends. */
  scratch: string;
  /** For store files. */
  staging: string;
  signal: AbortSignal;
  started(step: Step): void;
  advanced(step: Step, progress: Progress): void;
  finished(step: Step, tasks: readonly TaskCounts[]): void;
}

export interface Outcome {
  summaries: Map<Step, ReadSummary>;
  /** The store files, in the staging folder. */
  outputs: Output[];
  /** What reached a file or memory sink. */
  blocksOf(channel: number): Iterable<Uint8Array> | AsyncIterable<Uint8Array>;
}

export interface Engine {
  readonly name: 'local' | 'spark';
  /** Into how many buckets a shuffle deals its keys, and how many tasks share the memory budget. */
  shapeOf(plan: Plan): { buckets: number; tasksAtOnce: number };
  execute(execution: Execution): Promise<Outcome>;
}

export const idleTask = (): TaskCounts => ({ recordsIn: 0, recordsOut: 0, spilledBytes: 0 });
