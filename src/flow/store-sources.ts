// Sources that read a store. Only the driver opens it, and each run reads one snapshot.
import { checkName } from '../base/names.js';
import { checkOptions, isBoolean } from '../base/options.js';
import { SCAN_CHECKS, type ScanOptions } from '../query/scan-options.js';
import { knownTable } from '../store/known.js';
import { open, type Store } from '../store/store.js';
import { isStore, type StoreReference } from './sinks.js';
import { Source } from './sources.js';

export interface TableRecord {
  row: string;
  parts: string[];
  column: string;
  value: unknown;
  timestamp: number;
}

/** Opens a store that is given by its path for as long as `read` runs. */
export async function* withStore<Row>(given: StoreReference, read: (store: Store) => Iterable<Row>): AsyncGenerator<Iterable<Row>> {
  const store = typeof given === 'string' ? await open(given, { readOnly: true }) : given;
  try {
    yield read(store);
  } finally {
    if (store !== given) await store.close();
  }
}

/** The cells that a scan of the table gives. */
export function tableSource(store: StoreReference, table: string, options: ScanOptions & { lookup?: boolean } = {}): Source<TableRecord> {
  isStore(store, 'The first argument of tableSource');
  checkName(table, 'A table name');
  checkOptions('tableSource', options, { ...SCAN_CHECKS, lookup: isBoolean });
  const { lookup = false, ...scanOptions } = options;
  function* cellsOf(opened: Store): Generator<TableRecord> {
    knownTable(opened.tables(), table, options.columns);
    for (const { row, parts, column, value, timestamp } of opened.table(table).scan(scanOptions)) yield { row, parts, column, value, timestamp };
  }
  const reading = { kind: 'driver', isLookup: lookup, read: () => withStore(store, cellsOf) } as const;
  return new Source(`table ${table}`, ['row', 'parts', 'column', 'value', 'timestamp'], reading);
}
