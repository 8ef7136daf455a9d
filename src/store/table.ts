import { MAX_SCALE, MAX_VERSIONS } from '../base/limits.js';
import { checkFamilyName } from '../base/names.js';
import { checkOptions, isBoolean, isWholeNumber } from '../base/options.js';
import { familyKey, type FamilyOptions } from '../cell/family-options.js';
import { type ColumnName, qualifierBytes, type RowKey } from '../cell/keys.js';
import type { LoadInput, LoadOptions } from '../load/input-source.js';
import { COMMIT_CHECKS, type Receipt } from '../load/options.js';
import type { LoadSource } from '../load/source.js';
import { Changes } from '../memstore/changes.js';
import { CELL_CHECKS } from '../query/scan-options.js';
import { addDelete, addIncrement, addPut } from './change-builder.js';
import type { Session } from './session.js';
import { TableReader } from './table-reader.js';

export interface ConfigureOptions extends Partial<FamilyOptions> {
  /** Go ahead even though earlier loads into the family can then no longer be unloaded. */
  confirm?: boolean;
}

const CONFIGURE_CHECKS = {
  maxVersions: isWholeNumber(1, MAX_VERSIONS),
  ttlSeconds: (value: unknown, name: string): void => void (value === null || isWholeNumber(1, 1e12)(value, name)),
  scale: isWholeNumber(0, MAX_SCALE),
  confirm: isBoolean,
};

/** A single write is copied into its group at once, so one buffer serves them all. One that a large value has grown is let go. */
let single = new Changes(256);
const MAX_KEPT_BYTES = 64 << 10;

/** A table. Its writes take effect in call order, and resolve once they are durable. */
export class Table extends TableReader {
  readonly #session: Session;

  /** @internal */
  constructor(name: string, session: Session) {
    super(name, session);
    this.#session = session;
  }

  /** Adds to a counter, without reading it. At a scale above 0 the delta may be a decimal, also as text. */
  increment(row: RowKey, column: ColumnName, delta: number | bigint | string = 1): Promise<void> {
    return this.#write((changes) => addIncrement(changes, this.#session, this.columns, row, column, delta));
  }

  put(row: RowKey, column: ColumnName, value: unknown): Promise<void> {
    return this.#write((changes) => addPut(changes, this.#session, this.columns, row, column, value));
  }

  /** Deletes a column, a family of the row, or with no second argument the whole row. */
  delete(row: RowKey, columnOrFamily?: ColumnName): Promise<void> {
    return this.#write((changes) => addDelete(changes, this.columns, row, columnOrFamily));
  }

  /** Not an async function, which would make a promise for each write where a group shares one. */
  #write(add: (changes: Changes) => void): Promise<void> {
    try {
      this.#session.writable();
      add(single);
      return this.#session.write(single);
    } catch (error) {
      return Promise.reject(error as Error);
    } finally {
      if (single.slab.capacity > MAX_KEPT_BYTES) single = new Changes(256);
      single.clear();
    }
  }

  /** Adds files, a job's output folder or cells in one commit, exactly once. */
  load(input: LoadInput, options: LoadOptions = {}): Promise<Receipt> {
    const makeSource = async (): Promise<LoadSource> => {
      const { sourceMaker } = await import('../load/input-source.js');
      return sourceMaker('load', this.name, input, options, COMMIT_CHECKS)(this.#session.scalesOf(this.name));
    };
    return this.#session.load(makeSource, options ?? {});
  }

  /** Sets a family's options, and creates it if need be. Changing `maxVersions` or `ttlSeconds` rewrites it, and writes wait for that. */
  configure(family: string, options: ConfigureOptions): Promise<void> {
    const session = this.#session;
    return session.job(async () => {
      checkFamilyName(family);
      checkOptions('configure', options, CONFIGURE_CHECKS);
      const name = { table: this.name, family };
      const { confirm = false, ...rest } = options;
      const changes = Object.fromEntries(Object.entries(rest).filter(([, value]) => value !== undefined));
      const isFixingScale = options.scale !== undefined && !session.current().find(name);
      const done = session.writable().submit({ type: 'configure', name, options: changes, confirm });
      if (isFixingScale) session.promisedScales.set(familyKey(name), options.scale!);
      await done.finally(() => isFixingScale && session.promisedScales.delete(familyKey(name)));
    });
  }

  /** Drops the family's qualifiers that sort before `before`, in every row, in one commit. Later writes are untouched. */
  expire(family: string, before: string | Uint8Array): Promise<void> {
    return this.#session.job(async () => {
      checkFamilyName(family);
      CELL_CHECKS.from(before, 'The bound of expire');
      await this.#session.writable().submit({ type: 'expire', name: { table: this.name, family }, before: qualifierBytes(before) });
    });
  }
}
