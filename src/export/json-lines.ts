// The JSON Lines of an export. A value that is neither a counter nor text also has its exact bytes, under `packed`.
import { packValue } from '../cell/value.js';
import { qualifierOf, rowOf } from './cell-keys.js';
import type { LineStyle } from './lines.js';
import { toJson } from './text.js';

const end = (timestamp: number): string => `,"timestamp":${timestamp}}\n`;

export const JSON_LINES_STYLE: LineStyle = {
  row: (cell) => `{"row":${toJson(rowOf(cell))}`,
  column: (cell, scale) => `,"family":${toJson(cell.family)},"qualifier":${toJson(qualifierOf(cell))},"scale":${scale},"value":`,
  end,
  other: ({ value, timestamp }) => toJson(value) + (typeof value === 'string' ? '' : `,"packed":"${packValue(value).toString('hex')}"`) + end(timestamp),
};
