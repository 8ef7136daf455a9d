import { defineCommand, readStore } from '../frame.js';
import { exact, printResult } from '../output.js';
import { selectionOf } from '../scan-options.js';
import { addTotalArguments, printTotals, type TotalFlags } from '../totals.js';

export const sum = defineCommand('sum', 'add up counters, exactly', 'sum stats pages --prefix /blog/ --from 2027-01-01 --to 2027-01-07', 'sum stats sales --column revenue --by 1')
  .action((path: string, name: string, parts: string[], flags: TotalFlags) =>
    readStore(path, (store) => {
      const total = store.table(name).sum({ ...selectionOf(store, name, parts, flags).options, by: flags.by });
      return Array.isArray(total) ? printTotals(flags, total) : printResult(flags, { value: exact(total) }, String(total));
    }),
  );

addTotalArguments(sum, 'one sum for each value of this key part (from 1), or for each column');
