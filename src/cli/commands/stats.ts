import { Digits } from '../../export/text.js';
import type { Figures, Stats } from '../../index.js';
import { knownTable } from '../../store/known.js';
import { defineCommand, type JsonFlag, readStore, STORE } from '../frame.js';
import { printList, printResult, write } from '../output.js';
import { showBytes } from '../words.js';

const FIGURES: [heading: string, name: keyof Figures][] = [
  ['runs', 'runs'],
  ['files', 'files'],
  ['cells', 'cells'],
  ['pending', 'pendingIncrements'],
  ['ignored', 'ignoredIncrements'],
  ['live', 'liveBytes'],
  ['undo', 'undoBytes'],
  ['debt', 'compactionDebtBytes'],
];

export const stats = defineCommand('stats', 'show runs, bytes, pending and ignored increments and compaction debt, by table and family', 'stats stats', 'stats stats pages --json')
  .argument(...STORE)
  .argument('[table]', 'only this table')
  .action((path: string, table: string | undefined, flags: JsonFlag) =>
    readStore(path, async (store) => {
      if (table !== undefined) knownTable(store.tables(), table);
      const all = store.stats();
      const tables = all.tables.filter(({ name }) => name === (table ?? name));
      if (flags.json) return printResult(flags, table === undefined ? all : tables[0]);
      const records = tables.flatMap(({ name, families }) => families.map((family) => [name, family.name, family.scale, ...FIGURES.map(([, figure]) => shown(family, figure))]));
      await printList({ header: true }, ['table', 'family', 'scale', ...FIGURES.map(([heading]) => heading)], records);
      if (process.stdout.isTTY && table === undefined) await write(summaryOf(all));
    }),
  );

function shown(figures: Figures, name: keyof Figures): unknown {
  return process.stdout.isTTY && name.endsWith('Bytes') ? new Digits(showBytes(figures[name])) : figures[name];
}

function summaryOf({ liveBytes, undoBytes, undoDays, logBytes, rewrittenBytes }: Stats): string {
  const sizes = `${showBytes(liveBytes)} live, ${showBytes(logBytes)} in the log, ${showBytes(undoBytes)} kept for ${undoDays} days of undo`;
  return `\n${sizes}. Compactions have written ${showBytes(rewrittenBytes)}.\n`;
}
