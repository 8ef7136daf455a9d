import { Key, toJson } from '../export/text.js';
import type { Receipt } from '../index.js';
import type { JsonFlag } from './frame.js';
import { exact, printList, printResult } from './output.js';
import { countOf, quoted } from './words.js';

/** "3 records, 2 cells, total 7". */
export function showCounts({ records, cells, total }: Pick<Receipt, 'records' | 'cells' | 'total'>): string {
  return `${countOf(records, 'record')}, ${countOf(cells, 'cell')}, total ${total}`;
}

/** What was left out or taken for granted. */
export function remarksOn({ skippedFiles, badRecords, assumed = [] }: Partial<Receipt>): string[] {
  return [
    ...(skippedFiles ? [`Skipped ${countOf(skippedFiles, 'file')} that the table already has.`] : []),
    ...(badRecords ? [`Left out ${countOf(badRecords, 'bad record')}.`] : []),
    ...assumed,
  ];
}

function headline(receipt: Receipt): string {
  const { applied, replaced, dryRun } = receipt;
  const load = `${quoted(receipt.id)}: ${showCounts(receipt)}.`;
  if (!applied && !dryRun?.wouldApply) return `${dryRun ? 'Dry run. ' : ''}Nothing was applied, as this is a repeat. Already loaded ${load}`;
  if (dryRun) return `Dry run: nothing was written. Would ${replaced ? 'replace' : 'load'} ${load}`;
  return `${replaced ? 'Replaced' : 'Loaded'} ${load}`;
}

/** Prints the receipt of a load, a repeat or a dry run. */
export async function printReceipt(flags: JsonFlag, receipt: Receipt): Promise<void> {
  const { dryRun } = receipt;
  const isScaled = typeof receipt.total === 'string';
  const firstCells = dryRun?.firstCells?.map((cell) => ({ ...cell, value: isScaled && /^-?\d+\.\d+$/.test(String(cell.value)) ? exact(cell.value) : cell.value }));
  const details = dryRun ? [...(dryRun.format ? [`Format: ${dryRun.format}`] : []), `Mapping: ${toJson(dryRun.mapping)}`] : [];
  const result = { ...receipt, total: exact(receipt.total), dryRun: dryRun && { ...dryRun, firstCells } };
  await printResult(flags, result, headline(receipt), ...remarksOn(receipt), ...details, ...(firstCells?.length ? ['First cells:'] : []));
  if (flags.json || !firstCells) return;
  await printList({}, ['row', 'qualifier', 'value'], firstCells.map(({ row, qualifier, value }) => [new Key([row].flat().join('\0')), qualifier, value]));
}
