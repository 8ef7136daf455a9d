import { MAX_SCALE, MAX_VERSIONS } from '../../base/limits.js';
import type { ConfigureOptions, Store } from '../../index.js';
import { knownTable } from '../../store/known.js';
import { defineCommand, type JsonFlag, NEW_STORE, readStore, writeStore } from '../frame.js';
import { printResult } from '../output.js';
import { seconds, wholeNumber } from '../parsers.js';
import { quoted } from '../words.js';

type Flags = Omit<ConfigureOptions, 'ttlSeconds'> & JsonFlag & { ttlSeconds?: number | 'none' };

export const configure = defineCommand('configure', "set a family's options, or with none show them", 'configure stats pages meta --max-versions 3 --ttl 30d', 'configure stats sales c --scale 2')
  .argument(...NEW_STORE)
  .argument('<table>')
  .argument('<family>', 'the family, which is created if need be')
  .option('--max-versions <count>', 'how many versions of a column to keep', wholeNumber(1, MAX_VERSIONS))
  .option('--ttl, --ttl-seconds <time>', 'a version expires this long after its last write: 90, 15m, 12h, 30d or none', (text) => (text === 'none' ? text : seconds(text)))
  .option('--scale <places>', 'the decimal places of a new family', wholeNumber(0, MAX_SCALE))
  .option('--confirm', 'go ahead even though earlier loads into the family can then no longer be unloaded')
  .action((path: string, table: string, family: string, flags: Flags) => {
    const changes = { maxVersions: flags.maxVersions, ttlSeconds: flags.ttlSeconds === 'none' ? null : flags.ttlSeconds, scale: flags.scale };
    const show = (store: Store): Promise<void> => {
      const [{ maxVersions, ttlSeconds, scale }] = knownTable(store.tables(), table, [family]).families;
      const line = `Family ${quoted(family)} of ${quoted(table)}: max versions ${maxVersions}, TTL ${ttlSeconds === null ? 'none' : `${ttlSeconds} s`}, scale ${scale}.`;
      return printResult(flags, { table, family, maxVersions, ttlSeconds, scale }, line);
    };
    if (Object.values(changes).every((value) => value === undefined)) return readStore(path, show);
    return writeStore(path, {}, async (store) => {
      await store.table(table).configure(family, { ...changes, confirm: flags.confirm });
      await show(store);
    });
  });
