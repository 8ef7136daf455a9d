// What `get` and `scan` print.
import { Key, textOrBytes } from '../export/text.js';
import type { Cell, ScanOptions, Store, TableInfo } from '../index.js';
import type { JsonFlag } from './frame.js';
import { exact, mapped, printList } from './output.js';

export interface PrintFlags extends JsonFlag {
  timestamps?: boolean;
}

/** In a family with a scale, decimal text is an amount. */
export function valueOf({ value, family }: Cell, { families }: TableInfo): unknown {
  const isAmount = typeof value === 'string' && /^-?\d+\.\d+$/.test(value) && families.some(({ name, scale }) => name === family && scale > 0);
  return isAmount ? exact(value) : value;
}

/** Returns whether there were any. */
export async function printCells(store: Store, table: TableInfo, options: ScanOptions, { json, timestamps }: PrintFlags): Promise<boolean> {
  let isAny = false;
  const names = ['row', 'column', 'value', ...(json || timestamps ? ['timestamp'] : [])];
  await printList({ json }, names, mapped(store.table(table.name).scan(options), (cell) => {
    isAny = true;
    return [new Key(cell.rowBytes), textOrBytes(cell.columnBytes), valueOf(cell, table), json ? cell.timestamp : new Date(cell.timestamp)].slice(0, names.length);
  }));
  return isAny;
}
