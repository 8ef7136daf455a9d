import { knownTable } from '../../store/known.js';
import { changeStore, defineCommand, type JsonFlag, STORE } from '../frame.js';
import { printResult } from '../output.js';
import { addEscapedOption, bytesOf, type KeyFlags } from '../scan-options.js';
import { quoted } from '../words.js';

export const expire = defineCommand('expire', "drop a family's qualifiers that sort before a bound, in every row, in one commit", 'expire stats pages day --before 2026-10-01')
  .argument(...STORE)
  .argument('<table>')
  .argument('<family>')
  .requiredOption('--before <qualifier>', 'the least qualifier to keep')
  .action((path: string, table: string, given: string, flags: { before: string } & KeyFlags & JsonFlag) =>
    changeStore(path, {}, async (store) => {
      const { before } = flags;
      const family = given.replace(/:$/, '');
      knownTable(store.tables(), table, [family]);
      // "day:2026-10-01" sorts after every date, so taking it as it stands would drop them all.
      if (before.startsWith(`${family}:`)) throw new TypeError(`--before takes a qualifier without its family: ${quoted(before.slice(family.length + 1))}.`);
      await store.table(table).expire(family, bytesOf(before, flags));
      await printResult(flags, { table, family, before }, `Dropped the qualifiers before ${quoted(before)} from family ${quoted(family)} of ${quoted(table)}.`);
    }),
  );

addEscapedOption(expire);
