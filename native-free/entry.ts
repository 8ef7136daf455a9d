// `sumstone/native-free`: the library and all that it uses in one file, which is also the entry of its own workers.
import { parentPort, workerData } from 'node:worker_threads';
import { serveTasks } from '../src/base/tasks.js';
import { WORKER_MARK } from '../src/base/threads.js';
import { findCoreTask } from '../src/core-tasks.js';

export * from '../src/index.js';

if (workerData === WORKER_MARK) serveTasks(parentPort!, findCoreTask);
