import { toJson } from '../../export/text.js';
import { type LoadInfo, StoreError } from '../../index.js';
import { knownTable } from '../../store/known.js';
import { defineCommand, type JsonFlag, readStore, STORE } from '../frame.js';
import { exact, printList, printResult } from '../output.js';
import { showCounts } from '../receipt.js';
import { countOf, quoted, showBytes } from '../words.js';

const NAMES = ['id', 'time', 'tables', 'records', 'cells', 'total', 'status', 'undo until', 'inputs', 'mapping'];

export const loads = defineCommand('loads', 'list the loads, oldest first, or show all about one', 'loads stats', 'loads stats 2027-01-02')
  .argument(...STORE)
  .argument('[id]', 'show each load that has had this id in full')
  .option('--table <name>', 'only the loads into this table')
  .action((path: string, id: string | undefined, flags: { table?: string } & JsonFlag) =>
    readStore(path, async (store) => {
      const { table } = flags;
      const listed = store.loads().filter((load) => load.id === (id ?? load.id) && (table === undefined || load.tables.includes(table)));
      if (listed.length === 0 && table !== undefined) knownTable(store.tables(), table);
      if (listed.length === 0 && id !== undefined) throw new StoreError('NOT_FOUND', `There is no load ${quoted(id)}. Leave the id out to list them all.`);
      // The mapping would not fit on a terminal's line.
      const names = process.stdout.isTTY ? NAMES.slice(0, -1) : NAMES;
      if (!flags.json && id === undefined) return printList(flags, names, listed.map((load) => recordOf(load).slice(0, names.length)));
      for (const load of listed) await printResult(flags, { ...load, total: exact(load.total) }, ...detailsOf(load));
    }),
  );

function showTime(milliseconds: number | null): string {
  return milliseconds === null ? '-' : new Date(milliseconds).toISOString().replace(/\.\d+/, '');
}

function recordOf({ id, time, tables, records, cells, total, status, undoUntil, inputs, mapping }: LoadInfo): unknown[] {
  const shownInputs = inputs.length > 1 ? `${inputs[0].path} and ${inputs.length - 1} more` : (inputs[0]?.path ?? '-');
  return [id, showTime(time), tables.join(','), records, cells, exact(total), status, showTime(undoUntil), shownInputs, mapping];
}

function detailsOf(load: LoadInfo): string[] {
  const { id, time, tables, badRecords, status, endedAt, undoUntil, mapping, inputs } = load;
  const standing = undoUntil === null ? 'It can no longer be undone.' : `It can be undone until ${showTime(undoUntil)}.`;
  return [
    `Load ${quoted(id)} into ${tables.map(quoted).join(', ')} at ${showTime(time)}`,
    `  ${showCounts(load)}${badRecords > 0 ? `, ${countOf(badRecords, 'bad record')} left out` : ''}`,
    `  ${status === 'loaded' ? standing : `It was ${status} at ${showTime(endedAt)}.`}`,
    `  Mapping: ${toJson(mapping)}`,
    ...inputs.map(({ path, sizeBytes }) => `  Input: ${path} (${showBytes(sizeBytes)})`),
  ];
}
