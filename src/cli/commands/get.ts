import { bareValue, Key, toField, toJson } from '../../export/text.js';
import { knownTable } from '../../store/known.js';
import { printCells, type PrintFlags, valueField } from '../cells.js';
import { defineCommand, readStore, STORE } from '../frame.js';
import { note, write } from '../output.js';
import { addCellOptions, type CellFlags, cellOptionsOf, columnsOf, keyOf, ROW_KEY } from '../scan-options.js';

export const get = defineCommand('get', 'print one row, or with one whole --column its bare value', 'get stats pages /home --column c:views', 'get stats wiki en Main_Page')
  .argument(...STORE)
  .argument('<table>')
  .argument(...ROW_KEY)
  .option('--timestamps', 'add the time of the last write')
  .action((path: string, name: string, parts: string[], flags: CellFlags & PrintFlags) =>
    readStore(path, async (store) => {
      const table = knownTable(store.tables(), name, columnsOf(flags));
      const key = keyOf(parts, flags);
      const cells = store.table(name).scan({ ...cellOptionsOf(flags), start: key, stop: Buffer.concat([key, Buffer.of(0)]) });
      const isBare = !flags.json && !flags.timestamps && flags.column?.length === 1 && flags.column[0].includes(':');
      if ((await (isBare ? printValues([...cells].map(({ value }) => value)) : printCells(cells, table, flags))) > 0) return;
      note(`Nothing found for row ${toJson(new Key(key))}.`);
      process.exitCode = 1;
    }),
  );

addCellOptions(get);

/** A lone value goes into a pipe as it is. Several versions, or a terminal, need escapes. */
async function printValues(values: unknown[]): Promise<number> {
  for (const value of values) {
    if (process.stdout.isTTY || values.length > 1) await write(`${valueField(value)}\n`);
    else await write(value instanceof Uint8Array ? value : `${value instanceof Date ? toField(value) : bareValue(value)}\n`);
  }
  return values.length;
}
