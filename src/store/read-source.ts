import type { View } from '../query/batch-scan.js';
import type { RowSpill } from '../query/row-spill.js';
import type { Query } from '../query/scan-options.js';
import type { Family } from '../read/family.js';

/** What a table reads from: the live store, or a snapshot of it. */
export interface ReadSource {
  readonly rowMemoryBytes: number;
  readonly rowSpill: RowSpill;
  /** Each table's families, up to date. It is a new map whenever anything in it changes. Throws if the source is closed. */
  tables(): Map<string, Family[]>;
  now(): number;
  /** The families that the query names, as they are now. */
  view(table: string, query: Query): View;
  /** Whether a read that failed like this would succeed if it were made again. */
  canRetry(error: unknown): boolean;
}

export function namedBy({ columns }: Query, families: Family[] = []): Family[] {
  return columns ? families.filter(({ family }) => columns.has(family)) : families;
}
