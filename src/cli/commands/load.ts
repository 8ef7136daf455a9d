import { existsSync, statSync } from 'node:fs';
import type { Command } from 'commander';
import { readFile } from '../../base/disk.js';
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
      const options = { ...inputOptionsOf(flags), ...idOptionsOf(command) };
      const sql = inputs.length === 1 && isSqliteFile(inputs[0]) ? await import('../../sql/sqlite-file.js') : undefined;
      const receipt = await runJob((job) => sql?.loadSqlite(store, table, inputs[0], { ...options, ...job }) ?? store.table(table).load(inputs, { ...options, ...job }));
      await printReceipt(flags, receipt);
    }),
  );

for (const addOptions of [addIdOptions, addMappingOptions, addRecordOptions, addWriterOptions]) addOptions(load);

const SQLITE_MAGIC = 'SQLite format 3\0';

/** The library leaves these to `sumstone/sql`. */
function isSqliteFile(path: string): boolean {
  return path !== '-' && existsSync(path) && statSync(path).isFile() && readFile(path, 0, SQLITE_MAGIC.length).contents.toString('latin1') === SQLITE_MAGIC;
}
