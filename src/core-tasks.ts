import type { TaskCatalog } from './base/tasks.js';

/** What the store itself runs in worker threads. */
export const CORE_TASKS: TaskCatalog = {
  sort: async () => (await import('./load/sort-task.js')).sortTask,
  takeOver: async () => (await import('./load/sort-task.js')).takeOverTask,
  merge: async () => (await import('./merge/merge-task.js')).mergeTask,
  flush: async () => (await import('./memstore/flush-task.js')).flushTask,
  check: async () => (await import('./storefile/check-task.js')).checkTask,
};
