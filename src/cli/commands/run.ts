import { isMainThread } from 'node:worker_threads';
import type { Command } from 'commander';
import { defineCommand } from '../frame.js';
import { addIdOptions } from '../load-options.js';
import { addEngineOptions, runFlow } from '../run-flow.js';

export const run = defineCommand(
  'run',
  'run a flow module on this machine or on Spark, and commit its tables as one load',
  'run stats flow.ts access.log',
  'run stats flow.ts /shared/logs --engine spark --master spark://host:7077 -D sumstone.tmp=/shared/tmp',
)
  .argument('<store>', 'the folder of the store, which is created if need be')
  .argument('<module>', 'JavaScript or TypeScript whose default export gives { sources, sinks, tails }')
  .argument('[input...]', 'what the module gets as its inputs')
  .action(async (path: string, module: string, inputs: string[], _flags: unknown, command: Command) => {
    if (isMainThread) return (await import('../supervisor.js')).superviseCommand();
    return runFlow(path, command, inputs, (connector, store) => connector.connectModule(module, { store, inputs }));
  });

for (const addOptions of [addIdOptions, addEngineOptions]) addOptions(run);
