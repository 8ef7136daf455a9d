import { defineCommand, readStore } from '../frame.js';
import { wholeNumber } from '../parsers.js';
import { hideOption, selectionOf } from '../scan-options.js';
import { addTotalArguments, printTotals, type TotalFlags } from '../totals.js';

export const top = defineCommand('top', 'print the rows with the largest sums', 'top stats pages -n 20 --from 2027-01-01', 'top stats sales --by 1')
  .option('-n, --count <count>', 'how many', wholeNumber(0), 10)
  .action((path: string, name: string, parts: string[], flags: TotalFlags & { count: number }) =>
    readStore(path, (store) => {
      // It would rank only the first few cells, where anyone who types it wants a shorter list.
      if (flags.limit !== undefined) throw new TypeError('top takes -n for the length of its list, and no --limit.');
      return printTotals({ ...flags, bars: true }, store.table(name).top(flags.count, { ...selectionOf(store, name, parts, flags).options, by: flags.by }));
    }),
  );

addTotalArguments(top, 'rank the values of this key part (from 1), or the columns');
hideOption(top, '--limit');
