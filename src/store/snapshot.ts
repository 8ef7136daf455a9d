import { StoreError } from '../base/errors.js';
import { retainView } from '../query/batch-scan.js';
import { type Family, releaseAll } from '../read/family.js';
import { namedBy, type ReadSource } from './read-source.js';
import type { Session } from './session.js';
import { describeTables, type TableInfo } from './stats.js';
import { TableReader } from './table-reader.js';

/** The files are released when nothing can read them any more: neither the snapshot nor one of its tables. */
const abandoned = new FinalizationRegistry<Family[]>(releaseAll);

/** The whole store as it was at one moment. It keeps its files until it is closed or collected. */
export class Snapshot {
  /** The moment, in milliseconds. Expiry is judged by it. */
  readonly timestamp: number;
  readonly #source: ReadSource;
  readonly #families: Family[];
  readonly #state = { isClosed: false };

  /** @internal */
  constructor(session: Session) {
    const tables = new Map([...session.tables()].map(([name, families]) => [name, families.map((family) => family.snapshot(session.contents.cache))]));
    const now = (this.timestamp = session.now());
    const state = this.#state;
    const checkOpen = (): void => {
      session.checkOpen();
      if (state.isClosed) throw new StoreError('CLOSED', 'The snapshot is closed.');
    };
    this.#families = [...tables.values()].flat();
    this.#source = {
      rowMemoryBytes: session.rowMemoryBytes,
      rowSpill: session.rowSpill,
      now: () => now,
      canRetry: () => false,
      tables() {
        checkOpen();
        return tables;
      },
      view(table, query) {
        checkOpen();
        // A load's own cells never change, so the store can answer for them.
        if (query.loadId !== undefined) return session.view(table, query);
        return retainView({ families: namedBy(query, tables.get(table)), now, checkOpen: session.checkOpen });
      },
    };
    abandoned.register(this.#source, this.#families, state);
  }

  table(name: string): TableReader {
    return new TableReader(name, this.#source);
  }

  tables(): TableInfo[] {
    return describeTables(this.#source.tables());
  }

  /** Scans that have begun can go on. Closing twice is harmless. */
  close(): void {
    if (abandoned.unregister(this.#state)) releaseAll(this.#families);
    this.#state.isClosed = true;
  }
}
