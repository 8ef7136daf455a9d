// What a task is, and how a worker thread serves tasks. threads.ts is the calling side.
import type { MessagePort } from 'node:worker_threads';
import { packError, type PackedError } from './errors.js';

export interface TaskContext {
  /** Await it every millisecond or so of work. It lets the event loop run, and throws if the job is cancelled. */
  pause(): Promise<void> | undefined;
  /** Adds to the job's progress. */
  advance(bytes: number): void;
}

/** Work that runs alike on the calling thread and in a worker. Its input and result must survive a structured clone. */
export interface Task<Input, Result> {
  /** The name under which the worker's entry lists it. */
  name: string;
  run(input: Input, context: TaskContext): Promise<Result>;
}

export interface TaskRequest {
  name: string;
  input: unknown;
  /** Shared memory: its one element turns nonzero when the job is cancelled. */
  cancelled: Int32Array;
}

export type TaskReply = { advancedBytes: number } | { result: unknown } | { error: PackedError };

const PROGRESS_STEP_BYTES = 4 << 20;

export function serveTasks(port: MessagePort, findTask: (name: string) => Task<never, unknown> | Promise<Task<never, unknown>>): void {
  const reply = (message: TaskReply): void => port.postMessage(message);
  port.on('message', async ({ name, input, cancelled }: TaskRequest) => {
    let advancedBytes = 0;
    const context: TaskContext = {
      pause() {
        if (Atomics.load(cancelled, 0)) throw new Error('The task was cancelled.');
        return undefined;
      },
      advance(bytes) {
        advancedBytes += bytes;
        if (advancedBytes < PROGRESS_STEP_BYTES) return;
        reply({ advancedBytes });
        advancedBytes = 0;
      },
    };
    try {
      const result = await (await findTask(name)).run(input as never, context);
      reply({ advancedBytes });
      reply({ result });
    } catch (error) {
      reply({ error: packError(error) });
    }
  });
}
