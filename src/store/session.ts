// What the public classes of one handle share: its contents, its way to the writer, and whether it is still open.
import { Clock } from '../base/clock.js';
import { hasCode, isMissing, StoreError } from '../base/errors.js';
import { Mutex } from '../base/mutex.js';
import { familyKey, type FamilyName } from '../cell/family-options.js';
import type { CommitOptions, Receipt } from '../load/options.js';
import type { LoadOutcome } from '../load/commit.js';
import type { LoadHost } from '../load/perform.js';
import type { FamilyScales, LoadSource } from '../load/source.js';
import type { Changes } from '../memstore/changes.js';
import type { View } from '../query/batch-scan.js';
import { RowSpill } from '../query/row-spill.js';
import type { Query } from '../query/scan-options.js';
import { Contents } from '../read/contents.js';
import type { Family } from '../read/family.js';
import { Follower } from '../read/follower.js';
import { familiesOfLoad } from '../read/one-load.js';
import type { Gateway } from '../writer/gateway.js';
import type { Settings } from './options.js';
import { namedBy, type ReadSource } from './read-source.js';

export class Session implements ReadSource {
  readonly settings: Settings;
  readonly contents: Contents;
  readonly follower: Follower;
  readonly rowMemoryBytes: number;
  readonly rowSpill: RowSpill;
  /** Undefined for a read-only handle. */
  gateway: Gateway | undefined;
  /** Loads and unloads run one at a time, in call order, which also keeps them within one memory budget. */
  readonly loads = new Mutex();
  /** Scales that a `configure` will have set by the time that a later write is committed. */
  readonly promisedScales = new Map<string, number>();
  private readonly jobs = new Set<Promise<unknown>>();
  private closing: Promise<void> | undefined = undefined;

  constructor(folder: string, settings: Settings) {
    this.settings = settings;
    this.contents = new Contents(folder, new Clock(settings.now), settings.cacheBytes, settings.logger);
    this.follower = new Follower(this.contents);
    this.rowMemoryBytes = settings.rowMemoryBytes;
    this.rowSpill = new RowSpill(this.contents.cache);
  }

  readonly checkOpen = (): void => {
    if (this.closing) throw new StoreError('CLOSED', `The store ${this.contents.folder} is closed.`);
  };

  tables(): Map<string, Family[]> {
    const { contents } = this;
    if (this.closing) this.checkOpen();
    if (contents.isFollowing) this.follower.refreshIfDue();
    contents.applyFrames();
    return contents.tables;
  }

  now(): number {
    return this.contents.clock.now();
  }

  view(table: string, query: Query): View {
    const { contents, checkOpen } = this;
    const live = namedBy(query, this.tables().get(table));
    const now = this.now();
    const families = query.loadId === undefined ? live.map((family) => family.snapshot(contents.cache)) : this.familiesOfLoad(table, query, query.loadId);
    return { families, now, checkOpen };
  }

  /** A follower does not keep histories open, so one that a compaction has just replaced is looked up again. */
  private familiesOfLoad(table: string, query: Query, id: string): Family[] {
    for (const { contents } = this; ; ) {
      const { manifest } = contents;
      try {
        return familiesOfLoad(contents, id, namedBy(query, contents.tables.get(table)), table);
      } catch (error) {
        if (!isMissing(error) || this.current().manifest === manifest) throw error;
      }
    }
  }

  canRetry(error: unknown): boolean {
    if (!hasCode(error, 'STALE')) return false;
    const before = this.contents.manifest;
    this.follower.refresh();
    if (this.contents.manifest === before) throw (error as Error).cause;
    return true;
  }

  /** Throws unless the handle is open and may write. */
  writable(): Gateway {
    this.checkOpen();
    if (!this.gateway) throw new StoreError('READ_ONLY', `The store ${this.contents.folder} was opened read-only.`);
    return this.gateway;
  }

  /** The scale that a write to the family will meet. */
  scaleOf(name: FamilyName): number {
    return (this.promisedScales.size > 0 ? this.promisedScales.get(familyKey(name)) : undefined) ?? this.contents.find(name)?.options.scale ?? 0;
  }

  scalesOf(table: string): FamilyScales {
    return new Map(this.current().familiesOf(table).map((family) => [family.family, this.scaleOf(family)]));
  }

  /** The contents as they are on disk this moment. Work that began before `close` may call it. */
  current(): Contents {
    if (this.contents.isFollowing) this.follower.refresh();
    this.contents.applyFrames();
    return this.contents;
  }

  write(changes: Changes): Promise<void> {
    return this.writable().write(changes);
  }

  /** Runs work that `close` must wait for. */
  async job<Result>(work: () => Promise<Result>): Promise<Result> {
    this.checkOpen();
    const running = work();
    this.jobs.add(running);
    return running.finally(() => this.jobs.delete(running));
  }

  /** `makeSource` is called when it is this load's turn. */
  load(makeSource: () => Promise<LoadSource> | LoadSource, options: CommitOptions): Promise<Receipt> {
    return this.job(async () => {
      const gateway = options.dryRun ? undefined : this.writable();
      const host: LoadHost = {
        memoryBytes: this.settings.memoryBytes,
        state: () => ({ manifest: this.current().manifest, ledger: this.contents.ledger, now: this.now() }),
        stage: () => gateway!.stage(),
        commit: (load, staging) => gateway!.submit({ type: 'load', load }, staging, options) as Promise<LoadOutcome>,
      };
      return this.loads.run(async () => (await import('../load/perform.js')).performLoad(host, makeSource, options));
    });
  }

  close(): Promise<void> {
    const closeFiles = (): void => {
      this.rowSpill.close();
      this.contents.close();
    };
    return (this.closing ??= Promise.allSettled(this.jobs).then(() => (this.gateway ? this.gateway.close(closeFiles) : closeFiles())));
  }
}
