import { basename } from 'node:path';
import type { Clock } from '../base/clock.js';
import { hasCode, missing, StoreError } from '../base/errors.js';
import type { Payload } from '../base/frames.js';
import { MAX_OPEN_FILES } from '../base/limits.js';
import { compareNames } from '../base/names.js';
import { familyKey, type FamilyName, type FamilyOptions } from '../cell/family-options.js';
import { Histories } from '../manifest/history.js';
import { Ledger } from '../manifest/ledger.js';
import { decodeManifest, emptyManifest, findFamily, type Manifest, readManifestBytes, type Run } from '../manifest/manifest.js';
import { Memstore } from '../memstore/memstore.js';
import { BlockCache, type CacheCounts } from '../storefile/block-cache.js';
import { DescriptorPool } from '../storefile/sources.js';
import { Family, type IgnoredListener, releaseAll } from './family.js';
import { IgnoredLog, type Logger } from './ignored-log.js';
import { OpenFiles } from './open-files.js';

/** What a handle sees of its store: a manifest, and the memstores above it. The writer or a follower keeps it up to date. */
export class Contents {
  readonly folder: string;
  readonly clock: Clock;
  readonly cache: BlockCache;
  readonly files: OpenFiles;
  readonly histories: Histories;
  readonly ignored: IgnoredLog;
  manifest: Manifest = emptyManifest();
  /** Oldest first. */
  memstores: Memstore[] = [];
  /** Each table's families, in order. It is a new map whenever anything in it changes. */
  tables = new Map<string, Family[]>();
  /** Whether another process may remove files from under this handle. */
  isFollowing = true;
  private ledgerInMemory = new Ledger();
  private readonly cacheCounts = new Map<string, CacheCounts>();
  private readonly onIgnored: IgnoredListener = (name, row, qualifier) => this.ignored.note(name, row, qualifier);
  /** Durable, but not in their memstore yet. They go there while the next frame is being synced, or before a read. */
  private unapplied: { memstore: Memstore; payload: Payload }[] = [];

  constructor(folder: string, clock: Clock, cacheBytes: number, logger: Logger) {
    this.folder = folder;
    this.clock = clock;
    this.cache = new BlockCache(cacheBytes);
    this.files = new OpenFiles(folder, new DescriptorPool(MAX_OPEN_FILES, (error, path) => this.explainMissing(error, path)), this.cache);
    this.histories = new Histories(folder);
    this.ignored = new IgnoredLog(logger);
  }

  private explainMissing(error: unknown, path: string): unknown {
    if (!hasCode(error, 'NOT_FOUND')) return error;
    if (!this.isFollowing || this.isStillNeeded(basename(path))) return missing(path, error);
    return new StoreError('STALE', `The writer compacted ${path} away while this handle read over ${MAX_OPEN_FILES} files. Read again.`, { cause: missing(path, error) });
  }

  /** Whether the manifest that is on disk now names the file, which then no compaction has removed. */
  private isStillNeeded(name: string): boolean {
    try {
      const { families } = decodeManifest(readManifestBytes(this.folder)!, this.folder);
      return this.histories.fileNamesOf(families.flatMap(({ runs }) => runs)).includes(name);
    } catch {
      // It is changing even now, and the next read will see what has become of it.
      return false;
    }
  }

  /** Switches to a newer manifest, and drops the memstores that it has taken in. */
  install(manifest: Manifest): void {
    this.applyFrames();
    const [before, tablesBefore] = [this.manifest, this.tables];
    this.manifest = manifest;
    this.clock.advanceTo(manifest.clock);
    for (const { logNumber, families } of this.memstores) if (logNumber <= manifest.flushedLog) families.forEach((family) => family.close());
    this.memstores = this.memstores.filter(({ logNumber }) => logNumber > manifest.flushedLog);
    this.tables = new Map();
    for (const record of manifest.families) {
      const known = tablesBefore.get(record.table)?.find(({ family }) => family === record.family);
      const isUnchanged = known && findFamily(before, record)?.runs === record.runs;
      this.addFamily(record, record.options, isUnchanged ? known.held.retain() : this.hold(record, record.runs));
    }
    for (const { families } of this.memstores) families.forEach((part) => this.ensureFamily(part, part.options));
    for (const families of tablesBefore.values()) releaseAll(families);
  }

  /** For a folder whose store has been replaced. `install` must follow. */
  forgetLogsAndLedger(): void {
    for (const { families } of this.memstores.splice(0)) families.forEach((family) => family.close());
    this.ledgerInMemory = new Ledger();
  }

  hold(name: FamilyName, runs: Run[]): Family['held'] {
    return this.files.hold(runs, this.cacheCountsOf(name));
  }

  cacheCountsOf(name: FamilyName): CacheCounts {
    if (!this.cacheCounts.has(familyKey(name))) this.cacheCounts.set(familyKey(name), { hits: 0, misses: 0 });
    return this.cacheCounts.get(familyKey(name))!;
  }

  private addFamily(name: FamilyName, options: FamilyOptions, held: Family['held']): void {
    const memory = this.memstores.flatMap(({ families }) => families.get(familyKey(name)) ?? []);
    const others = this.familiesOf(name.table).filter(({ family }) => family !== name.family);
    this.tables.set(name.table, [...others, new Family(name, options, held, memory, this.onIgnored)].sort((left, right) => compareNames(left.family, right.family)));
  }

  private ensureFamily(name: FamilyName, options: FamilyOptions): void {
    this.addFamily(name, options, this.find(name)?.held ?? this.hold(name, []));
  }

  familiesOf(table: string): Family[] {
    return this.tables.get(table) ?? [];
  }

  find({ table, family }: FamilyName): Family | undefined {
    return this.tables.get(table)?.find((each) => each.family === family);
  }

  /** Adds a durable frame of a log, which then ends at `logBytes`. */
  addFrame(logNumber: number, payload: Payload, logBytes: number): void {
    let memstore = this.memstores.find((each) => each.logNumber === logNumber);
    if (!memstore) {
      memstore = new Memstore(logNumber, {
        familiesOf: (table) => this.familiesOf(table),
        onNewFamily: (part) => {
          this.tables = new Map(this.tables);
          this.ensureFamily(part, part.options);
        },
        onIgnored: this.onIgnored,
      });
      this.memstores.push(memstore);
    }
    memstore.logBytes = logBytes;
    this.unapplied.push({ memstore, payload });
  }

  applyFrames(): void {
    if (this.unapplied.length === 0) return;
    for (const { memstore, payload } of this.unapplied.splice(0)) {
      memstore.apply(payload);
      this.clock.advanceTo(memstore.newestTime);
    }
  }

  get ledger(): Ledger {
    return this.ledgerInMemory.catchUp(this.folder, this.manifest.ledger);
  }

  close(): void {
    this.files.close();
    this.tables = new Map();
    this.memstores = [];
    this.unapplied = [];
  }
}
