import { Key, toJson } from '../../export/text.js';
import { knownTable } from '../../store/known.js';
import { changeStore, defineCommand, type JsonFlag, STORE } from '../frame.js';
import { acknowledge } from '../one-cell.js';
import { note } from '../output.js';
import { repeated } from '../parsers.js';
import { addEscapedOption, type CellFlags, columnsOf, keyOf, ROW_KEY } from '../scan-options.js';

export const remove = defineCommand('delete', 'delete a row, or some of its columns or families', 'delete stats pages /old', 'delete stats pages /home --column c:views')
  .argument(...STORE)
  .argument('<table>')
  .argument(...ROW_KEY)
  .option('--column <column>', 'only this family:qualifier, or this whole family; repeat it for more', repeated)
  .action((path: string, table: string, parts: string[], flags: CellFlags & JsonFlag) =>
    changeStore(path, {}, async (store) => {
      const [row, columns] = [keyOf(parts, flags), columnsOf(flags)];
      knownTable(store.tables(), table, columns);
      const [found] = store.table(table).scan({ start: row, stop: Buffer.concat([row, Buffer.of(0)]), columns, limit: 1 });
      const batch = store.batch();
      for (const column of columns ?? [undefined]) batch.delete(table, row, column);
      await batch.commit();
      if (!found) note(`There was nothing to delete in row ${toJson(new Key(row))}.${!columns && parts.length > 1 ? ' A column goes after --column.' : ''}`);
      await acknowledge(flags);
    }),
  );

addEscapedOption(remove);
