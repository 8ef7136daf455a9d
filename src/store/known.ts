// The library reads an unknown table or family as empty. Commands, SQL and exports report it instead, with these.
import { StoreError } from '../base/errors.js';
import { type ColumnName, splitColumn } from '../cell/keys.js';
import type { TableInfo } from './stats.js';

const MAX_LISTED_NAMES = 50;

export function listNames(known: { name: string }[]): string {
  const more = known.length > MAX_LISTED_NAMES ? `, and ${known.length - MAX_LISTED_NAMES} more` : '';
  return known.slice(0, MAX_LISTED_NAMES).map(({ name }) => JSON.stringify(name)).join(', ') + more;
}

export function unknownTable(tables: TableInfo[], name: string): StoreError {
  return new StoreError('NOT_FOUND', `There is no table ${JSON.stringify(name)}. ${tables.length > 0 ? `The store has: ${listNames(tables)}.` : 'The store has no tables yet.'}`);
}

/** The table, with only the families that `columns` names, if it is given. Throws NOT_FOUND if any of these is unknown. */
export function knownTable(tables: TableInfo[], name: string, columns?: readonly ColumnName[]): TableInfo {
  const table = tables.find((each) => each.name === name);
  if (!table) throw unknownTable(tables, name);
  if (!columns) return table;
  const named = columns.map((column) => splitColumn(column).family);
  const unknown = named.find((family) => !table.families.some((each) => each.name === family));
  if (unknown === undefined) return { name, families: table.families.filter((family) => named.includes(family.name)) };
  throw new StoreError('NOT_FOUND', `Table ${JSON.stringify(name)} has no family ${JSON.stringify(unknown)}. It has: ${listNames(table.families)}. A column is FAMILY:QUALIFIER.`);
}
