import type { Table } from '../../index.js';
import { defineCommand, writeStore } from '../frame.js';
import { acknowledge, addOneCellArguments, amountOf, type OneCellFlags, oneCellOf, planScale } from '../one-cell.js';
import { note } from '../output.js';

export const increment = defineCommand('increment', 'add to one counter, without reading it', 'increment stats pages /home c:views 1', 'increment stats sales UK mug c:revenue -4.99 --scale 2')
  .action((path: string, table: string, words: string[], flags: OneCellFlags) => {
    // No number has a colon, so a last word with one is the column.
    const hasDelta = flags.column === undefined ? !words.at(-1)!.includes(':') : words.length > 1;
    const { row, column, family, text } = oneCellOf(hasDelta ? words : [...words, '1'], flags, 'delta');
    return writeStore(path, {}, async (store) => {
      const { scale, prepare } = planScale(store, table, family, flags.scale);
      const delta = amountOf(text, scale, '');
      await prepare();
      await store.table(table).increment(row, column, delta);
      await acknowledge(flags);
      logIfIgnored(store.table(table), row, column);
    });
  });

addOneCellArguments(increment, 'delta', 'the delta (default: 1)');

/** Only a read finds out that an increment met text. The commit stands whatever it finds, so it must not fail the command. */
function logIfIgnored(table: Table, row: Buffer, column: Buffer): void {
  try {
    table.get(row, column);
  } catch (error) {
    note(`The increment was made, but its column cannot be read: ${(error as Error).message}`);
  }
}
