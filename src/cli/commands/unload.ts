import { changeStore, defineCommand, type JsonFlag, STORE } from '../frame.js';
import { exact, printResult } from '../output.js';
import { showCounts } from '../receipt.js';
import { quoted } from '../words.js';

export const unload = defineCommand('unload', 'take a load back, as if it had never been made', 'unload stats 2027-01-02')
  .argument(...STORE)
  .argument('<id>', 'the id of the load, as "sumstone loads" lists it')
  .action((path: string, id: string, flags: JsonFlag) =>
    changeStore(path, {}, async (store) => {
      await store.unload(id);
      const load = store.loads().findLast((each) => each.id === id && each.status === 'unloaded')!;
      const { tables, records, cells, total } = load;
      await printResult(flags, { id, tables, records, cells, total: exact(total) }, `Unloaded ${quoted(id)}: ${showCounts(load)}.`);
    }),
  );
