import type { Command } from 'commander';
import type { InputOptions } from '../../index.js';
import { defineCommand, type JsonFlag, NEW_STORE, runJob, type WriterFlags, writeStore } from '../frame.js';
import { addIdOptions, addMappingOptions, addRecordOptions, addWriterOptions, idOptionsOf, INPUTS, inputOptionsOf } from '../load-options.js';
import { printReceipt } from '../receipt.js';

export const load = defineCommand(
  'load',
  "add files or a job's output folder to a table, in one commit, exactly once",
  'load stats pages out/2027-01-02 --id 2027-01-02',
  'load stats sales orders.csv --row country,product --qualifier day --value amount --scale 2',
)
  .argument(...NEW_STORE)
  .argument('<table>')
  .argument(...INPUTS)
  .action((path: string, table: string, inputs: string[], flags: InputOptions & WriterFlags & JsonFlag, command: Command) =>
    writeStore(path, flags, async (store) => {
      const receipt = await runJob((job) => store.table(table).load(inputs, { ...inputOptionsOf(flags), ...idOptionsOf(command), ...job }));
      await printReceipt(flags, receipt);
    }),
  );

for (const addOptions of [addIdOptions, addMappingOptions, addRecordOptions, addWriterOptions]) addOptions(load);
