import { knownTable } from '../../store/known.js';
import { changeStore, defineCommand, type JsonFlag, runJob, STORE, type WriterFlags } from '../frame.js';
import { addUndoOption } from '../load-options.js';
import { printResult } from '../output.js';
import { countOf, showBytes } from '../words.js';

export const compact = defineCommand('compact', 'merge the runs of each family into one, adding up their increments', 'compact stats', 'compact stats --undo-days 7')
  .argument(...STORE)
  .option('--minor', 'merge only some adjacent runs')
  .option('--table <name>', 'only this table')
  .action((path: string, flags: { minor?: boolean; table?: string } & WriterFlags & JsonFlag) =>
    changeStore(path, flags, async (store) => {
      if (flags.table !== undefined) knownTable(store.tables(), flags.table);
      const before = store.stats();
      await runJob((job) => store.compact({ major: !flags.minor, table: flags.table, ...job }));
      const { runs, liveBytes, undoBytes } = store.stats();
      await printResult(
        flags,
        { runsBefore: before.runs, liveBytesBefore: before.liveBytes, runs, liveBytes, undoBytes },
        `Compacted ${countOf(before.runs, 'run')} (${showBytes(before.liveBytes)}) into ${runs} (${showBytes(liveBytes)}). ${showBytes(undoBytes)} more is kept for undo.`,
      );
    }),
  );

addUndoOption(compact);
