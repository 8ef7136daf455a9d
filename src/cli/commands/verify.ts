import { Key, toJson } from '../../export/text.js';
import { type Damage, StoreError, verify as verifyStore } from '../../index.js';
import { defineCommand, type JsonFlag, runJob, STORE } from '../frame.js';
import { printResult } from '../output.js';
import { countOf, quoted, showBytes } from '../words.js';

export const verify = defineCommand('verify', 'read every byte of a store, and name each damaged file and its rows', 'verify stats')
  .argument(...STORE)
  .action(async (path: string, flags: JsonFlag) => {
    const report = await runJob((job) => verifyStore(path, job));
    const damage = report.damage.map((each) => ({ ...each, firstRow: each.firstRow && new Key(each.firstRow), lastRow: each.lastRow && new Key(each.lastRow) }));
    const lines = report.ok ? [`No damage in ${countOf(report.files, 'store file')} (${showBytes(report.bytes)}), the manifest, the ledger or the log.`] : report.damage.flatMap(linesOf);
    // Set first, since a closed pipe ends the command in the middle of its report.
    if (!report.ok) process.exitCode = 1;
    await printResult(flags, { ...report, damage }, ...lines);
    if (!report.ok) throw new StoreError('CORRUPT', `${path} has ${countOf(damage.length, 'damaged file')}. Restore it from a backup.`);
  });

function linesOf({ message, table, family, firstRow, lastRow, isLive }: Damage): string[] {
  const what = message.replace(/ Run "sumstone verify".*/, '');
  if (!firstRow || !lastRow) return [what];
  const rows = `rows ${toJson(new Key(firstRow))} to ${toJson(new Key(lastRow))}`;
  return [what, `  It holds ${rows} of table ${quoted(table!)}, family ${quoted(family!)}${isLive ? '' : ', and is kept only for undo'}.`];
}
