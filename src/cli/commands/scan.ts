import { printCells, type PrintFlags } from '../cells.js';
import { defineCommand, readStore } from '../frame.js';
import { addScanArguments, type ScanFlags, selectionOf } from '../scan-options.js';

export const scan = defineCommand('scan', 'print cells in key order', 'scan stats pages --prefix /blog/ --from 2027-01-01 --to 2027-01-07', 'scan stats wiki en --min 1000 --json')
  .option('--timestamps', 'add the time of the last write')
  .action((path: string, name: string, parts: string[], flags: ScanFlags & PrintFlags) =>
    readStore(path, async (store) => {
      const { table, options } = selectionOf(store, name, parts, flags);
      await printCells(store.table(name).scan(options), table, flags);
    }),
  );

addScanArguments(scan);
