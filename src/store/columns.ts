import { Slab } from '../base/bytes.js';
import { type ColumnName, splitWholeColumn } from '../cell/keys.js';
import { Destination } from '../memstore/changes.js';
import type { Family } from '../read/family.js';

const MAX_REMEMBERED_COLUMNS = 4096;
let lastSerial = 0;

/** A column's name, taken apart once. */
export class ParsedColumn {
  readonly destination: Destination;
  readonly qualifier: Slab;
  readonly serial = ++lastSerial;
  /** Its family in `tables`, which is looked up again when the store's map of tables is another. */
  family: Family | undefined = undefined;
  tables: Map<string, Family[]> | undefined = undefined;

  constructor(destination: Destination, qualifier: Slab) {
    this.destination = destination;
    this.qualifier = qualifier;
  }

  familyIn(tables: Map<string, Family[]>): Family | undefined {
    if (tables === this.tables) return this.family;
    this.tables = tables;
    return (this.family = tables.get(this.destination.table)?.find(({ family }) => family === this.destination.family));
  }
}

/** Programs name the same few columns again and again, and parsing one costs as much as a get. */
export class Columns {
  private readonly table: string;
  private readonly byName = new Map<string, ParsedColumn>();
  private readonly destinations = new Map<string, Destination>();

  constructor(table: string) {
    this.table = table;
  }

  parse(column: ColumnName): ParsedColumn {
    return (typeof column === 'string' && this.byName.get(column)) || this.parseAnew(column);
  }

  private parseAnew(column: ColumnName): ParsedColumn {
    const { family, qualifier } = splitWholeColumn(column);
    const parsed = new ParsedColumn(this.destinationOf(family), Slab.of(qualifier));
    if (this.byName.size >= MAX_REMEMBERED_COLUMNS) this.byName.clear();
    // The name is copied, since a slice of a larger string would keep all of that alive.
    if (typeof column === 'string') this.byName.set(Buffer.from(column).toString(), parsed);
    return parsed;
  }

  destinationOf(family: string): Destination {
    if (this.destinations.size >= MAX_REMEMBERED_COLUMNS) this.destinations.clear();
    if (!this.destinations.has(family)) this.destinations.set(family, new Destination(this.table, family));
    return this.destinations.get(family)!;
  }
}
