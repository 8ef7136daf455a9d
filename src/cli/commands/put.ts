import { defineCommand, writeStore } from '../frame.js';
import { acknowledge, addOneCellArguments, amountOf, type OneCellFlags, oneCellOf, planScale } from '../one-cell.js';

/** A code such as 007 or +44 is text. */
const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?$/;

export const put = defineCommand('put', 'set one cell to a number or to text', 'put stats pages /home c:views 100', "put stats pages /home meta:title 'Home page'")
  .option('--text', 'store the value as text, even if it reads as a number')
  .action((path: string, table: string, words: string[], flags: OneCellFlags & { text?: boolean }) => {
    const { row, column, family, text } = oneCellOf(words, flags, 'value');
    return writeStore(path, {}, async (store) => {
      const { scale, prepare } = planScale(store, table, family, flags.scale);
      if (flags.text && scale > 0 && NUMBER.test(text)) throw new TypeError('A family with a scale takes decimal text for an amount. Put it into another family.');
      const value = flags.text || !NUMBER.test(text) ? text : amountOf(text, scale, ' Give --text to store it as text.');
      await prepare();
      await store.table(table).put(row, column, value);
      await acknowledge(flags);
    });
  });

addOneCellArguments(put, 'value', 'the value');
