// The entry of the pool's worker threads.
import { parentPort } from 'node:worker_threads';
import { serveTasks } from './base/tasks.js';

serveTasks(parentPort!, {});
