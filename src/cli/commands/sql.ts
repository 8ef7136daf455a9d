import { Key } from '../../export/text.js';
import { defineCommand, readStore, STORE } from '../frame.js';
import { type ListFlags, mapped, printList } from '../output.js';
import { repeated } from '../parsers.js';

export const sql = defineCommand(
  'sql',
  'run a read-only SQLite query; tables have row, family, qualifier, value, units, scale, timestamp, part1, part2...',
  'sql stats "SELECT part1, sum(value) FROM wiki GROUP BY part1 ORDER BY 2 DESC LIMIT 5"',
  `sql stats "SELECT qualifier, sum(value) FROM pages('/blog/') GROUP BY qualifier"`,
)
  .argument(...STORE)
  .argument('<query>', 'one SELECT')
  .option('--param <text>', 'the text for a ? in the query; repeat it for each', repeated)
  .option('--header', 'in a pipe, name the columns on the first line')
  .action((path: string, text: string, flags: ListFlags & { param?: string[] }) =>
    readStore(path, async (store) => {
      const result = (await import('../../sql/query.js')).sql(store, text, flags.param);
      const withKey = (value: unknown, index: number): unknown => (result.columns[index] === 'row' && isKey(value) ? new Key(value) : value);
      await printList(flags, result.columns, mapped(result.rows(), (row) => row.map(withKey))).finally(() => result.close());
    }),
  );

function isKey(value: unknown): value is string | Buffer {
  return Buffer.isBuffer(value) || (typeof value === 'string' && value.includes('\0'));
}
