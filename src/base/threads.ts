// Runs tasks: small jobs on the calling thread in short slices, large ones in a pool of workers.
import { availableParallelism } from 'node:os';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { StoreError, unpackError } from './errors.js';
import type { Task, TaskContext, TaskReply, TaskRequest } from './tasks.js';

/** The worker's entry, relative to the built module. The build defines it. */
declare const WORKER_ENTRY: string;

/** Marks the workers of this pool, for a bundle that is its own worker entry. */
export const WORKER_MARK = 'sumstone-worker';

/** Each worker costs up to 50 MB, and compiles the hot code again. */
const MAX_THREADS = 4;
/** V8 would let each worker's garbage grow to 48 MB, with the buffers that it holds. Less than this slows a flow's own functions. */
const YOUNG_HEAP_MEGABYTES = 6;
const SLICE_MILLISECONDS = 4;
const IDLE_MILLISECONDS = 10_000;

/** How many workers suit a job of this size. Zero means that starting one would cost more than it saves. */
export function threadsFor(jobBytes: number, leastBytesPerThread: number): number {
  return Math.min(availableParallelism(), MAX_THREADS, Math.floor(jobBytes / leastBytesPerThread));
}

export interface RunOptions {
  /** Run the inputs one after another on the calling thread. Otherwise each gets a worker. */
  inline: boolean;
  signal?: AbortSignal;
  advance?: (bytes: number) => void;
}

/** Returns a result for each input. On a failure it waits until every task has stopped, so that the caller can clean up. */
export async function runTasks<Input, Result>(task: Task<Input, Result>, inputs: Input[], options: RunOptions): Promise<Result[]> {
  options.signal?.throwIfAborted();
  const results: Result[] = [];
  if (options.inline) {
    const context = inlineContext(options);
    for (const input of inputs) results.push(await task.run(input, context));
    return results;
  }
  const cancelled = new Int32Array(new SharedArrayBuffer(4));
  const failures: unknown[] = [];
  const fail = (reason: unknown): void => {
    failures.push(reason);
    Atomics.store(cancelled, 0, 1);
  };
  const advance = (bytes: number): void => {
    try {
      options.advance?.(bytes);
    } catch (error) {
      fail(error);
    }
  };
  const abort = (): void => fail(options.signal?.reason);
  options.signal?.addEventListener('abort', abort);
  await Promise.all(inputs.map(async (input, index) => {
    await runInWorker({ name: task.name, input, cancelled }, advance).then((result) => (results[index] = result as Result), fail);
  }));
  options.signal?.removeEventListener('abort', abort);
  if (failures.length > 0) throw failures[0];
  return results;
}

/** The context for work on the calling thread. */
export function inlineContext({ signal, advance }: Omit<RunOptions, 'inline'>): TaskContext {
  let sliceEnd = performance.now() + SLICE_MILLISECONDS;
  return {
    pause() {
      signal?.throwIfAborted();
      if (performance.now() < sliceEnd) return undefined;
      return nextTurn().then(() => {
        sliceEnd = performance.now() + SLICE_MILLISECONDS;
      });
    },
    advance: (bytes) => advance?.(bytes),
  };
}

/** Workers stay a while after a task, since their compiled code is worth more than their start-up. */
const idleWorkers = new Map<Worker, NodeJS.Timeout>();

function startWorker(): Worker {
  const worker = new Worker(new URL(WORKER_ENTRY, import.meta.url), { workerData: WORKER_MARK, execArgv: [], resourceLimits: { maxYoungGenerationSizeMb: YOUNG_HEAP_MEGABYTES } });
  const forget = (): void => leaveIdle(worker);
  return worker.on('error', forget).on('exit', forget);
}

function leaveIdle(worker: Worker): void {
  clearTimeout(idleWorkers.get(worker));
  idleWorkers.delete(worker);
}

function becomeIdle(worker: Worker): void {
  worker.unref();
  idleWorkers.set(worker, setTimeout(() => void retire(worker), IDLE_MILLISECONDS).unref());
}

function retire(worker: Worker): Promise<unknown> {
  leaveIdle(worker);
  return worker.terminate();
}

/** The one sure way to free what their tasks left behind, since nothing can make another thread collect its garbage. */
export async function retireIdleWorkers(): Promise<void> {
  await Promise.all([...idleWorkers.keys()].map(retire));
}

/** Starts workers ahead of a job, so that they boot while it is being planned. */
export function prepareWorkers(count: number): void {
  while (idleWorkers.size < count) becomeIdle(startWorker());
}

function runInWorker(request: TaskRequest, advance: (bytes: number) => void): Promise<unknown> {
  const worker = [...idleWorkers.keys()].at(-1) ?? startWorker();
  leaveIdle(worker);
  return new Promise((resolve, reject) => {
    let reason: string | undefined;
    const onError = (error: Error): void => {
      reason = error.message;
    };
    const onExit = (exitCode: number): void => {
      reject(new StoreError('WORKER_DIED', `A worker thread died (${reason ?? `exit code ${exitCode}`}). Its job changed nothing: run it again.`));
    };
    const onMessage = (reply: TaskReply): void => {
      if ('advancedBytes' in reply) return advance(reply.advancedBytes);
      worker.off('message', onMessage).off('error', onError).off('exit', onExit);
      becomeIdle(worker);
      return 'error' in reply ? reject(unpackError(reply.error)) : resolve(reply.result);
    };
    try {
      worker.postMessage(request);
    } catch (error) {
      becomeIdle(worker);
      throw error;
    }
    worker.on('message', onMessage).on('error', onError).on('exit', onExit).ref();
  });
}
