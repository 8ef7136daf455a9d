import { isAmount } from '../../export/amounts.js';
import { Key, textOrBytes } from '../../export/text.js';
import { inspect as rawCells, type RawCell } from '../../index.js';
import { knownTable } from '../../store/known.js';
import { defineCommand, type JsonFlag, readStore } from '../frame.js';
import { exact, mapped, printList } from '../output.js';
import { wholeNumber } from '../parsers.js';
import { addEscapedOption, addRowOptions, type RowFlags, rowOptionsOf } from '../scan-options.js';

const NAMES = ['table', 'run', 'file', 'type', 'row', 'column', 'value', 'timestamp'];

export const inspect = defineCommand(
  'inspect',
  'print the raw cells of store files run by run, Increments and deletes included; writes still in the log are not shown',
  'inspect stats pages /home',
  'inspect prepared --limit 20',
)
  .argument('<path>', 'a store, a folder that build wrote, or one store file')
  .argument('[table]', 'only this table of a store')
  .argument('[keypart...]', 'only rows whose key starts with these whole parts')
  .option('--limit <count>', 'at most this many cells', wholeNumber(0))
  .action(async (path: string, table: string | undefined, parts: string[], flags: RowFlags & JsonFlag & { limit?: number }) => {
    if (table !== undefined) await readStore(path, (store) => knownTable(store.tables(), table));
    const cells = take(rawCells(path, { table, ...rowOptionsOf(parts, flags) }), flags.limit ?? Infinity);
    await printList(flags, NAMES, mapped(cells, (cell) => recordOf(cell, flags)));
  });

addRowOptions(addEscapedOption(inspect));

function* take<Item>(items: Iterable<Item>, count: number): Generator<Item> {
  for (const item of items) {
    if (count-- === 0) return;
    yield item;
  }
}

function recordOf({ table, family, scale, run, file, type, row, qualifier, value, timestamp }: RawCell, { json }: JsonFlag): unknown[] {
  const column = qualifier ? textOrBytes(Buffer.concat([Buffer.from(`${family ?? ''}:`), qualifier])) : family;
  const time = json || timestamp === undefined ? timestamp : new Date(timestamp);
  return [table, run, file || undefined, type, row && new Key(row), column, isAmount(value, scale) ? exact(value) : value, time];
}
