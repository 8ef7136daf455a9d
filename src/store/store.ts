import { EventEmitter } from 'node:events';
import { resolve } from 'node:path';
import { callOut } from '../base/errors.js';
import { checkName } from '../base/names.js';
import { checkOptions, checkPath, describe, isBoolean, isString, JOB_CHECKS, type JobOptions } from '../base/options.js';
import { checkStoreFolder } from '../manifest/folder.js';
import type { Emit, StoreEvents } from '../writer/events.js';
import type { BackupReceipt } from './backup.js';
import { Batch } from './batch.js';
import { type OpenOptions, settingsOf } from './options.js';
import { Session } from './session.js';
import { Snapshot } from './snapshot.js';
import { describeTables, type LoadInfo, loadsOf, type Stats, statsOf, type TableInfo } from './stats.js';
import { Table } from './table.js';

export interface CompactOptions extends JobOptions {
  /** True, the default, merges each family into one run. False merges some adjacent runs. */
  major?: boolean;
  /** Only this table. */
  table?: string;
}

/** A folder of tables. Get one from `open`. */
export class Store extends EventEmitter<StoreEvents> {
  /** The folder's absolute path. */
  readonly path: string;
  readonly #session: Session;
  readonly #tables = new Map<string, Table>();

  /** @internal */
  constructor(session: Session) {
    super();
    this.path = session.contents.folder;
    this.#session = session;
  }

  /** @internal For flows and SQL, which are entries of their own. */
  static sessionOf(store: Store): Session {
    if (!(store instanceof Store)) throw new TypeError(`This takes a store from the open of 'sumstone', and not of 'sumstone/native-free', but was given ${describe(store)}.`);
    return store.#session;
  }

  /** A table appears with its first write. */
  table(name: string): Table {
    this.#session.checkOpen();
    if (!this.#tables.has(name)) this.#tables.set(name, new Table(name, this.#session));
    return this.#tables.get(name)!;
  }

  /** The tables and their families, in order. */
  tables(): TableInfo[] {
    return describeTables(this.#session.tables());
  }

  batch(): Batch {
    this.#session.checkOpen();
    return new Batch(this.#session, (name) => this.table(name).columns);
  }

  snapshot(): Snapshot {
    return new Snapshot(this.#session);
  }

  /** The ledger, oldest first. */
  loads(): LoadInfo[] {
    this.#session.tables();
    const { ledger, manifest } = this.#session.contents;
    return loadsOf(ledger, manifest, this.#session.now());
  }

  /** The store then reads as if the load had never been made, and its id is free again. */
  unload(id: string): Promise<void> {
    return this.#session.job(async () => {
      checkName(id, 'A load id');
      const gateway = this.#session.writable();
      await this.#session.loads.run(() => gateway.submit({ type: 'unload', id }));
    });
  }

  /** Writes the memstore to store files. Durability does not need it: that is the log's work. */
  flush(): Promise<void> {
    return this.#session.job(async () => void (await this.#session.writable().submit({ type: 'flush' })));
  }

  compact(options: CompactOptions = {}): Promise<void> {
    return this.#session.job(async () => {
      checkOptions('compact', options, { major: isBoolean, table: isString, ...JOB_CHECKS });
      await this.#session.writable().submit({ type: 'compact', major: options.major ?? true, table: options.table }, undefined, options);
    });
  }

  stats(): Stats {
    this.#session.tables();
    return statsOf(this.#session.contents);
  }

  /** Copies the store as it is at one moment, into a new folder or an earlier backup of it. The copy opens as a store. */
  backup(folder: string, options: JobOptions = {}): Promise<BackupReceipt> {
    return this.#session.job(async () => {
      checkPath(folder, 'backup');
      checkOptions('backup', options, JOB_CHECKS);
      return (await import('./backup.js')).backUp(this.#session, resolve(folder), options);
    });
  }

  /** Waits for writes, loads and compactions that are under way, and lets go of the lock. Closing twice is harmless. */
  close(): Promise<void> {
    return this.#session.close();
  }
}

/** Opens a store, and unless it is read-only, creates it if need be. */
export async function open(path: string, options: OpenOptions = {}): Promise<Store> {
  checkPath(path, 'open');
  const settings = settingsOf(options);
  checkStoreFolder(path, !settings.readOnly);
  const session = new Session(resolve(path), settings);
  const store = new Store(session);
  try {
    if (!settings.readOnly) {
      const { Gateway } = await import('../writer/gateway.js');
      session.gateway = new Gateway(session.contents, session.follower, { ...settings, undoDays: settings.undoDays, mayUseAllCores: settings.shared, emit: emitterOf(store, session) });
    }
    if (settings.readOnly || settings.shared) session.follower.refresh();
    else await session.gateway!.becomeWriter();
    return store;
  } catch (error) {
    await session.close();
    throw error;
  }
}

function emitterOf(store: Store, { settings: { logger } }: Session): Emit {
  return (name, ...details) => {
    if (name === 'backgroundError') callOut(() => logger.error(`Background work failed: ${(details[0] as Error).message}`));
    callOut(() => (store as EventEmitter).emit(name, ...details));
  };
}
