// Sources that read a store. Only the driver opens it, and each run reads one snapshot.
import { isUtf8 } from 'node:buffer';
import { StoreError } from '../base/errors.js';
import { checkName } from '../base/names.js';
import { checkOptions, describe, isBoolean } from '../base/options.js';
import { showKey } from '../cell/keys.js';
import { BinaryCell } from '../query/cell.js';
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

function notText(table: string, { rowBytes, columnBytes }: BinaryCell): StoreError {
  const what = isUtf8(rowBytes) ? `the column ${showKey(columnBytes)} of the row ${showKey(rowBytes)}` : `the row ${showKey(rowBytes)}`;
  return new StoreError('BAD_INPUT', `In the table ${describe(table)}, ${what} is not UTF-8, and as text it could merge with another. ` +
    'Leave it out with the scan options, or read the table with sqlSource, which gives its bytes. Nothing was loaded.');
}

/** The cells that a scan of the table gives. Their rows and columns must be text. */
export function tableSource(store: StoreReference, table: string, options: ScanOptions & { lookup?: boolean } = {}): Source<TableRecord> {
  isStore(store, 'The first argument of tableSource');
  checkName(table, 'A table name');
  checkOptions('tableSource', options, { ...SCAN_CHECKS, lookup: isBoolean });
  const { lookup = false, ...scanOptions } = options;
  function* cellsOf(opened: Store): Generator<TableRecord> {
    knownTable(opened.tables(), table, options.columns);
    for (const cell of opened.table(table).scan(scanOptions)) {
      if (cell instanceof BinaryCell) throw notText(table, cell);
      const { row, parts, column, value, timestamp } = cell;
      yield { row, parts, column, value, timestamp };
    }
  }
  const reading = { kind: 'driver', isLookup: lookup, read: () => withStore(store, cellsOf) } as const;
  return new Source(`table ${table}`, ['row', 'parts', 'column', 'value', 'timestamp'], reading);
}
