import type { ColumnName, RowKey } from '../cell/keys.js';
import { wrongScale } from '../load/target.js';
import { Changes } from '../memstore/changes.js';
import { addDelete, addIncrement, addPut } from './change-builder.js';
import type { Columns } from './columns.js';
import type { Session } from './session.js';

/** A commit copies its changes, so the next batch can have their buffer and need not grow one of its own. */
const spareChanges: Changes[] = [];
const MAX_SPARE_BYTES = 1 << 20;

/** Writes that are committed together or not at all, across rows and tables, in the order that they were added. */
export class Batch {
  /** How many writes it has. */
  size = 0;
  readonly #session: Session;
  readonly #columnsOf: (table: string) => Columns;
  #changes: Changes | undefined = spareChanges.pop() ?? new Changes(4096);
  #lastTable: string | undefined;
  #lastColumns: Columns | undefined;

  /** @internal */
  constructor(session: Session, columnsOf: (table: string) => Columns) {
    this.#session = session;
    this.#columnsOf = columnsOf;
  }

  increment(table: string, row: RowKey, column: ColumnName, delta: number | bigint | string = 1): this {
    addIncrement(this.#open(), this.#session, this.#columns(table), row, column, delta);
    this.size++;
    return this;
  }

  put(table: string, row: RowKey, column: ColumnName, value: unknown): this {
    addPut(this.#open(), this.#session, this.#columns(table), row, column, value);
    this.size++;
    return this;
  }

  delete(table: string, row: RowKey, columnOrFamily?: ColumnName): this {
    addDelete(this.#open(), this.#columns(table), row, columnOrFamily);
    this.size++;
    return this;
  }

  /** Resolves once the batch is durable. A batch is committed only once, so that a retry cannot count it twice. */
  async commit(): Promise<void> {
    const changes = this.#open();
    // The writer would refuse it too, but with the whole group that it shares a sync with.
    for (const assumed of changes.scales) {
      if (this.#session.scaleOf(assumed) !== assumed.scale) throw wrongScale(assumed, this.#session.scaleOf(assumed), assumed.scale);
    }
    this.#session.writable();
    this.#changes = undefined;
    const durable = this.size > 0 ? this.#session.write(changes) : undefined;
    changes.clear();
    if (spareChanges.length === 0 && changes.slab.capacity <= MAX_SPARE_BYTES) spareChanges.push(changes);
    await durable;
  }

  #open(): Changes {
    this.#session.checkOpen();
    if (!this.#changes) throw new TypeError('This batch has been committed. Start another with store.batch().');
    return this.#changes;
  }

  #columns(table: string): Columns {
    if (!this.#lastColumns || table !== this.#lastTable) this.#lastColumns = this.#columnsOf(table);
    this.#lastTable = table;
    return this.#lastColumns;
  }
}
