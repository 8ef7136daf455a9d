// The entry of the pool's worker threads.
import { parentPort } from 'node:worker_threads';
import { serveTasks } from './base/tasks.js';
import { CORE_TASKS } from './core-tasks.js';

serveTasks(parentPort!, { ...CORE_TASKS, flow: async () => (await import('./flow/engine/local-task.js')).flowTask });
