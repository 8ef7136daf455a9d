import type { Task } from './base/tasks.js';
import { sortTask, takeOverTask } from './load/sort-task.js';
import { flushTask } from './memstore/flush-task.js';
import { mergeTask } from './merge/merge-task.js';
import { checkTask } from './storefile/check-task.js';

const TASKS: Task<never, unknown>[] = [sortTask, takeOverTask, mergeTask, flushTask, checkTask];

/** What the store itself runs in worker threads. */
export function findCoreTask(name: string): Task<never, unknown> {
  return TASKS.find((task) => task.name === name)!;
}
