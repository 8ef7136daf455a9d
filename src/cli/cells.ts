// What `get` and `scan` print.
import { isAmount, scaleFinder } from '../export/amounts.js';
import { columnOf, rowOf } from '../export/cell-keys.js';
import { type LineStyle, LineWriter } from '../export/lines.js';
import { toField, toJson } from '../export/text.js';
import type { Cell, TableInfo } from '../index.js';
import type { JsonFlag } from './frame.js';
import { exact, mapped, printList, write } from './output.js';

export interface PrintFlags extends JsonFlag {
  timestamps?: boolean;
}

const jsonEnd = (timestamp: number): string => `,"timestamp":${timestamp}}\n`;

const JSON_STYLE: LineStyle = {
  row: (cell) => `{"row":${toJson(rowOf(cell))}`,
  column: (cell) => `,"column":${toJson(columnOf(cell))},"value":`,
  end: jsonEnd,
  other: ({ value, timestamp }) => toJson(value) + jsonEnd(timestamp),
};

function tsvStyle(hasTimestamps = false): LineStyle {
  const end = (timestamp: number): string => (hasTimestamps ? `\t${toField(new Date(timestamp))}\n` : '\n');
  return {
    row: (cell) => toField(rowOf(cell)),
    column: (cell) => `\t${toField(columnOf(cell))}\t`,
    end: hasTimestamps ? end : '\n',
    other: ({ value, timestamp }) => valueField(value) + end(timestamp),
  };
}

/** An empty field would make a null look like empty text. */
export function valueField(value: unknown): string {
  return value === null ? 'null' : toField(value);
}

/** Returns how many there were. */
export async function printCells(cells: IterableIterator<Cell>, table: TableInfo, { json, timestamps }: PrintFlags): Promise<number> {
  if (!json && process.stdout.isTTY) return printTable(cells, table, timestamps);
  const writer = new LineWriter(json ? JSON_STYLE : tsvStyle(timestamps), table);
  for (const chunk of writer.chunks(cells)) await write(chunk);
  return writer.cellCount;
}

async function printTable(cells: Iterable<Cell>, table: TableInfo, hasTimestamps = false): Promise<number> {
  const names = ['row', 'column', 'value', ...(hasTimestamps ? ['timestamp'] : [])];
  const scaleOf = scaleFinder(table);
  let count = 0;
  await printList({}, names, mapped(cells, (cell) => {
    count++;
    const value = isAmount(cell.value, scaleOf(cell)) ? exact(cell.value) : (cell.value ?? 'null');
    return [rowOf(cell), columnOf(cell), value, new Date(cell.timestamp)].slice(0, names.length);
  }));
  return count;
}
