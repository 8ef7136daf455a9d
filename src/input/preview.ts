import type { Amount } from '../cell/amount.js';
import type { LooseCells } from '../cell/loose-cells.js';
import { fromStoredValue } from '../cell/value.js';
import { batchesOf } from './batches.js';
import { CellMapper } from './cell-mapper.js';
import { wholeOf } from './part.js';
import type { InputPlan } from './plan.js';

export interface PreviewCell {
  /** An array for a key of several parts. */
  row: string | string[];
  qualifier: string;
  value: Amount;
}

/** The first cells, before equal ones are added up. It passes over bad records, and leaves a stream to be read again. */
export async function previewInput(plan: InputPlan, count: number): Promise<PreviewCell[]> {
  const mapper = new CellMapper(plan.recipe);
  const preview: PreviewCell[] = [];
  for (const part of plan.parts) {
    for await (const batch of await batchesOf(wholeOf(part))) {
      if (batch.count === 0) continue;
      const cells = mapper.map(batch);
      for (let index = 0; index < cells.count && preview.length < count; index++) preview.push(cellAt(cells, index, plan.recipe.scale));
      // One batch for each part bounds the time, and what a stream must keep.
      break;
    }
    if (preview.length >= count) break;
  }
  return preview;
}

export function cellAt(cells: LooseCells, index: number, scale: number): PreviewCell {
  const text = (view: DataView, start: number, end: number): string => Buffer.from(view.buffer, view.byteOffset + start, end - start).toString();
  const parts = text(cells.rowView, cells.rowStarts[index], cells.rowEnds[index]).split('\0');
  const value = cells.rareValues.get(index) ?? cells.values[index];
  return {
    row: parts.length > 1 ? parts : parts[0],
    qualifier: text(cells.qualifierView, cells.qualifierStarts[index], cells.qualifierEnds[index]),
    value: fromStoredValue(value, scale) as Amount,
  };
}
