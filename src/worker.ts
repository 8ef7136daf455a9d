// The entry of the pool's worker threads. Tasks are imported when they are first asked for, to keep a worker's start short.
import { parentPort } from 'node:worker_threads';
import { serveTasks } from './base/tasks.js';

/** core-tasks.ts, built apart into fewer files than the shared chunks are. The build defines it. */
declare const CORE_TASKS_ENTRY: string;

serveTasks(parentPort!, async (name) => {
  if (name === 'flow') return (await import('./flow/engine/local-task.js')).flowTask;
  return ((await import(new URL(CORE_TASKS_ENTRY, import.meta.url).href)) as typeof import('./core-tasks.js')).findCoreTask(name);
});
