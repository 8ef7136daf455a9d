// The calling side of a read: it hands each thread a share, and adds up what they report.
import { createReadStream, existsSync, realpathSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { diskError, removePath } from '../base/disk.js';
import { progressCounter, type JobOptions } from '../base/options.js';
import type { Task } from '../base/tasks.js';
import { runTasks, threadsFor } from '../base/threads.js';
import { joinChecksums } from './checksum.js';
import { divide, weightOfInput } from './divide.js';
import { refuseIfChanged, type InputFile } from './find.js';
import { badInput } from './messages.js';
import type { RecordPlan, Split } from './part.js';
import { DONE, MISCUT, type Share } from './share.js';
import { closeInputs, withStreams } from './streams.js';

/** Below this a worker's start costs more than the work. */
const LEAST_WORKER_BYTES = 1 << 20;
const LEAST_BYTES_PER_THREAD = 4 << 20;

export interface ReadOptions extends JobOptions {
  /** How many workers to use at most, whatever the size. Zero reads on the calling thread, as is always done with a stream. */
  threads?: number;
}

export interface ReadSummary {
  /** The good ones. */
  records: number;
  badRecords: number;
  /** The CRC-32 of each file's raw bytes, in the order of the plan's parts. */
  checksums: number[];
  /** How many raw bytes each had, which is news only for a stream. */
  sizes: number[];
  /** How many good records each had. */
  recordCounts: number[];
}

/** How many workers a read of this plan takes by default. */
export function threadsForInput(plan: RecordPlan): number {
  const weight = weightOfInput(plan);
  return weight < LEAST_WORKER_BYTES ? 0 : Math.max(1, threadsFor(weight, LEAST_BYTES_PER_THREAD));
}

/**
 * Runs the task on each share of the input, and gives the results in the input's order. If a CSV file was cut inside
 * quotes, the results are dropped and `makeTaskInput` is called afresh for a second attempt.
 */
export async function readInput<Plan extends RecordPlan, Input, Result>(
  plan: Plan,
  task: Task<Input, Result>,
  makeTaskInput: (share: Share<Plan>, shareCount: number) => Input,
  options: ReadOptions = {},
): Promise<{ results: Result[]; summary: ReadSummary }> {
  const files = plan.parts.map(({ file }) => file);
  const hasStream = files.some(({ isStream }) => isStream);
  const threads = hasStream ? 0 : (options.threads ?? threadsForInput(plan));
  const totalBytes = hasStream ? undefined : files.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
  const attempt = async (mayCutQuoted: boolean): Promise<{ results: Result[]; summary: ReadSummary }> => {
    if (plan.rejects !== undefined) await startRejects(plan.rejects, files);
    const shares = sharesOf(plan, divide(plan, Math.max(threads, 1), mayCutQuoted));
    const advance = progressCounter(options, 'read', totalBytes);
    try {
      const inputs = shares.map((share) => makeTaskInput(share, shares.length));
      return { results: await runTasks(task, inputs, { inline: threads === 0, signal: options.signal, advance }), summary: summaryOf(shares) };
    } catch (error) {
      if (!mayCutQuoted || !shares[0].states.includes(MISCUT)) throw error;
    } finally {
      await joinRejects(shares);
    }
    return attempt(false);
  };
  try {
    return await withStreams(files, options.signal, () => attempt(true));
  } finally {
    closeInputs(files);
    // A change explains any other fault, so its error takes that one's place.
    files.forEach(refuseIfChanged);
  }
}

function sharedNumbers(count: number): Float64Array {
  return new Float64Array(new SharedArrayBuffer(count * Float64Array.BYTES_PER_ELEMENT));
}

export function sharesOf<Plan extends RecordPlan>(wholePlan: Plan, lists: Split[][]): Share<Plan>[] {
  const plan: Plan = { ...wholePlan, parts: [] };
  const states = new Int32Array(new SharedArrayBuffer(lists.length * Int32Array.BYTES_PER_ELEMENT));
  const common = { plan, states, badRecords: sharedNumbers(lists.length) };
  return lists.map((splits, index) => ({
    ...common,
    index,
    splits,
    rejectsPath: index === 0 ? plan.rejects : plan.rejects && join(tmpdir(), `sumstone-rejects-${crypto.randomUUID()}`),
    records: sharedNumbers(splits.length),
    checksums: sharedNumbers(splits.length),
    lengths: sharedNumbers(splits.length),
  }));
}

export function summaryOf(shares: Share[]): ReadSummary {
  const checksums: number[] = [];
  const sizes: number[] = [];
  const recordCounts: number[] = [];
  for (const share of shares) {
    share.splits.forEach(({ start }, index) => {
      checksums.push(joinChecksums(start === 0 ? 0 : checksums.pop()!, share.checksums[index], share.lengths[index]));
      sizes.push((start === 0 ? 0 : sizes.pop()!) + share.lengths[index]);
      recordCounts.push((start === 0 ? 0 : recordCounts.pop()!) + share.records[index]);
    });
  }
  const total = (counts: number[]): number => counts.reduce((sum, count) => sum + count, 0);
  return { records: total(recordCounts), badRecords: total([...shares[0].badRecords]), checksums, sizes, recordCounts };
}

export async function startRejects(path: string, files: InputFile[]): Promise<void> {
  const realPath = existsSync(path) ? realpathSync.native(path) : undefined;
  if (files.some((file) => file.realPath === realPath)) throw badInput(`${path} is an input, so it cannot take the rejects. Name another file.`);
  await writeFile(path, '').catch((error: unknown) => Promise.reject(diskError(error, 'write', path)));
}

/** The first share writes to the user's file, and the others' records follow in order, as far as the read was sound. */
async function joinRejects(shares: Share[]): Promise<void> {
  for (const { plan, index, states, rejectsPath } of shares.slice(1)) {
    if (rejectsPath === undefined || !existsSync(rejectsPath)) continue;
    try {
      if (states.subarray(0, index).every((state) => state === DONE)) await writeFile(plan.rejects!, createReadStream(rejectsPath), { flag: 'a' });
    } catch (error) {
      throw diskError(error, 'write', plan.rejects!);
    } finally {
      await removePath(rejectsPath);
    }
  }
}
