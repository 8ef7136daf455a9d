// What the tests and benchmarks reach below the public API. The package does not ship it.
export { disk } from './base/disk.js';
export * as input from './input/index.js';
export { inlineContext } from './base/threads.js';
export { sortTask } from './load/sort-task.js';
