// What `sum` and `top` share.
import { type Command, InvalidArgumentError } from 'commander';
import { Key, textOrBytes } from '../export/text.js';
import type { ColumnTotal, RowTotal } from '../index.js';
import { exact, type ListFlags, mapped, printList } from './output.js';
import { addScanArguments, type ScanFlags } from './scan-options.js';

export interface TotalFlags extends ScanFlags, ListFlags {
  by?: number | 'column';
}

function group(text: string): number | 'column' {
  if (text === 'column') return text;
  const [, position] = /^(?:part)?([1-9]\d{0,4})$/.exec(text) ?? [];
  if (position) return Number(position);
  throw new InvalidArgumentError('Give the position of a key part, from 1, or the word column.');
}

export function addTotalArguments(command: Command, meaningOfBy: string): Command {
  return addScanArguments(command.option('--by <part|column>', meaningOfBy, group));
}

export function printTotals(flags: TotalFlags, totals: (RowTotal | ColumnTotal)[]): Promise<void> {
  const records = mapped(totals, (total) => ['row' in total ? new Key(total.rowBytes) : textOrBytes(total.columnBytes), exact(total.value)]);
  return printList(flags, [flags.by === 'column' ? 'column' : 'row', 'value'], records);
}
