// Turns a caller's put, increment or delete into a change. Tables and batches share it.
import { DELETE, INCREMENT, PUT } from '../cell/column.js';
import { type ColumnName, type RowKey, splitColumn } from '../cell/keys.js';
import { toStoredValue, toUnits } from '../cell/value.js';
import { type Changes, DELETE_FAMILY, DELETE_ROW } from '../memstore/changes.js';
import { EMPTY_KEY } from '../storefile/block-index.js';
import type { Columns, ParsedColumn } from './columns.js';
import type { Session } from './session.js';

/** It does not wait for frames to reach the memstore: a family that one of those creates has the scale 0 anyway. */
function scaleOf(session: Session, column: ParsedColumn): number {
  if (session.contents.isFollowing) session.follower.refreshIfDue();
  return session.promisedScales.size > 0 ? session.scaleOf(column.destination) : (column.familyIn(session.contents.tables)?.options.scale ?? 0);
}

export function addIncrement(changes: Changes, session: Session, columns: Columns, row: RowKey, column: ColumnName, delta: unknown): void {
  const parsed = columns.parse(column);
  const scale = scaleOf(session, parsed);
  changes.addValue(parsed.destination, scale, INCREMENT, row, parsed.qualifier, toUnits(delta, scale));
}

export function addPut(changes: Changes, session: Session, columns: Columns, row: RowKey, column: ColumnName, value: unknown): void {
  const parsed = columns.parse(column);
  const scale = scaleOf(session, parsed);
  changes.addValue(parsed.destination, scale, PUT, row, parsed.qualifier, toStoredValue(value, scale));
}

export function addDelete(changes: Changes, columns: Columns, row: RowKey, column: ColumnName | undefined): void {
  if (column === undefined) return changes.addKeys(columns.destinationOf(''), DELETE_ROW, row, EMPTY_KEY, 0);
  const { family, qualifier } = splitColumn(column);
  changes.addKeys(columns.destinationOf(family), qualifier ? DELETE : DELETE_FAMILY, row, qualifier ? columns.parse(column).qualifier : EMPTY_KEY, 0);
}
