// One task of the local engine, on the driver's thread or in a worker.
import { writeSync } from 'node:fs';
import { workerData } from 'node:worker_threads';
import type { Task, TaskContext } from '../../base/tasks.js';
import { WORKER_MARK } from '../../base/threads.js';
import type { Output } from '../../load/source.js';
import type { TaskCounts } from '../report.js';
import type { SortedRollup } from '../rollup/sorted-groups.js';
import { Spool, type Block } from '../shuffle/spool.js';
import { Job, type JobSpec } from '../step/job.js';
import { runStep, type Feed } from '../step/run-step.js';
import { StepRun } from '../step/step-run.js';
import { TableWriter } from './tables.js';

export interface LocalInput {
  spec: JobSpec;
  moduleUrl: string | undefined;
  step: number;
  feed: Feed;
  scratch: string;
  staging: string;
  /** How much of its output it may hand back in memory. */
  spoolBytes: number;
}

export interface LocalResult {
  counts: TaskCounts;
  blocks: Block[];
  outputs: Output[];
  kept: SortedRollup[];
}

/** A worker's console goes through the driver's thread, and loses its last lines when the flow fails. */
function debug(line: string): void {
  if (workerData === WORKER_MARK) writeSync(2, `${line}\n`);
  else console.error('%s', line);
}

export async function runLocalTask(job: Job, { step, feed, scratch, staging, spoolBytes }: LocalInput, context: TaskContext): Promise<LocalResult> {
  const blocks = new Spool(scratch, spoolBytes);
  const tables = new TableWriter(job.spec.targets, staging, context);
  try {
    const kept: SortedRollup[] = [];
    const { cells, addRun } = tables;
    const output = { blocks, cells, addRun, debug, folder: scratch, keep: (groups: SortedRollup) => void kept.push(groups) };
    const counts = await runStep(new StepRun(job, job.plan.steps[step - 1], output, context), feed);
    counts.spilledBytes += blocks.spilledBytes;
    return { counts, blocks: blocks.blocks, outputs: await tables.finish(counts), kept };
  } finally {
    blocks.close();
    tables.close();
  }
}

export const flowTask: Task<LocalInput, LocalResult> = {
  name: 'flow',
  run: async (input, context) => runLocalTask(await Job.rebuild(input.spec, () => import(input.moduleUrl!)), input, context),
};
