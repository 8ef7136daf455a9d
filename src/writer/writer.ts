import { basename, join } from 'node:path';
import { Slab } from '../base/bytes.js';
import { DiskFile, ifFound, syncFolder } from '../base/disk.js';
import type { JobOptions } from '../base/options.js';
import type { FamilyName, FamilyOptions } from '../cell/family-options.js';
import { entryOfRepeat, judgeLoad, type LoadCommit, type LoadOutcome } from '../load/commit.js';
import { wrongScale } from '../load/target.js';
import { syncNameOf } from '../manifest/folder.js';
import { undoExpiredUntil } from '../manifest/history.js';
import { type FamilyRecord, findFamily, findOrAddFamily, type Manifest } from '../manifest/manifest.js';
import type { AssumedScale, Changes } from '../memstore/changes.js';
import { logPath } from '../memstore/log.js';
import type { Contents } from '../read/contents.js';
import { Catalog } from './catalog.js';
import { Compactor } from './compactor.js';
import { addExpiry, addLoad, addRepeat, refuseLosingUndo, removeLoad } from './edits.js';
import type { Emit } from './events.js';
import { clearLitter, namesInDoubt, neededNames, trimLedger } from './litter.js';
import { LiveWrites } from './live-writes.js';
import type { Request } from './requests.js';
import { WriteQueue } from './write-queue.js';

/** A memstore takes about three times its log, and two may be in memory while a third is built to be flushed. */
const MEMORY_PER_LOG_BYTE = 8;
const MAX_LOG_BYTES = 64 << 20;

export interface WriterOptions {
  memoryBytes: number;
  autoCompact: boolean;
  undoDays: number | undefined;
  mayUseAllCores: boolean;
  emit: Emit;
}

/** The one process that changes a store. Its caller holds the lock. */
export class Writer {
  readonly catalog: Catalog;
  readonly queue: WriteQueue;
  private readonly contents: Contents;
  private readonly emit: Emit;
  private readonly live: LiveWrites;
  private readonly compactor: Compactor;

  /** The contents must have been brought up to what is on disk, with the lock held. */
  constructor(contents: Contents, { memoryBytes, autoCompact, mayUseAllCores, emit }: WriterOptions) {
    const catalog = new Catalog(contents, (error) => emit('backgroundError', error as Error));
    const logLimitBytes = Math.min(memoryBytes / MEMORY_PER_LOG_BYTE, MAX_LOG_BYTES);
    const oldestUnflushedTime = (): number => Math.min(this.live.oldestTime, this.queue.oldestTime, contents.clock.now());
    this.contents = contents;
    this.emit = emit;
    this.catalog = catalog;
    this.compactor = new Compactor({ contents, catalog, emit, isAutomatic: autoCompact, mayUseAllCores, oldestUnflushedTime });
    this.live = new LiveWrites({ contents, catalog, emit, logLimitBytes, room: () => this.compactor.room() });
    this.queue = new WriteQueue({ clock: contents.clock, memoryBytes: logLimitBytes, stage: () => catalog.stage(), commit: (frame, scales) => this.append(frame, scales) });
  }

  /** Creates the store if it has no manifest. Otherwise clears what a killed writer left, and flushes its logs. */
  async recover(hasManifest: boolean, undoDays: number | undefined): Promise<void> {
    const { contents, catalog, compactor } = this;
    const { folder, manifest, histories, memstores } = contents;
    // A killed writer may have renamed the manifest and not synced it. Files must not go on its word before it lasts.
    await (hasManifest ? syncFolder(folder) : syncNameOf(folder));
    const logNames = memstores.map(({ logNumber }) => basename(logPath(folder, logNumber)));
    await clearLitter(folder, new Set([...neededNames(manifest, histories), ...namesInDoubt(folder, manifest, histories), ...logNames]));
    trimLedger(folder, manifest.ledger);
    if (!hasManifest || (undoDays ?? manifest.undoDays) !== manifest.undoDays) {
      await catalog.commit((draft) => {
        draft.undoDays = undoDays ?? draft.undoDays;
        draft.undoExpiredUntil = undoExpiredUntil({ ...draft, undoExpiredUntil: manifest.undoExpiredUntil }, draft.clock);
        return {};
      });
    }
    await this.live.flushSealed();
    await compactor.dropExpiredHistory();
    catalog.onCommit = () => compactor.wake();
    compactor.wake();
  }

  /** `stagingFolder` holds a load's files. */
  execute(request: Request, stagingFolder: string | undefined, options: JobOptions): Promise<unknown> {
    switch (request.type) {
      case 'write':
        return this.write({ slab: Slab.of(request.changes), scales: request.scales });
      case 'load':
        return this.load(request.load, stagingFolder!, options.signal);
      case 'unload':
        return this.unload(request.id);
      case 'configure':
        return this.alone((time) => this.configure(request.name, request.options, request.confirm, time));
      case 'expire':
        return this.alone((time) => this.catalog.commit((draft) => (addExpiry(draft, request.name, request.before, time) ? {} : undefined)));
      case 'flush':
        return this.flush();
      case 'compact':
        return this.flush().then(() => this.compactor.compact(request.major, request.table, options)).then(() => this.catalog.idle());
    }
  }

  /** A write whose scale does not hold now may be refused at its turn, and must not take a group down with it. */
  private write(changes: Pick<Changes, 'slab' | 'scales'>): Promise<void> {
    return changes.scales.every((assumed) => this.scaleOf(assumed) === assumed.scale) ? this.queue.write(changes) : this.queue.writeAlone(changes);
  }

  private append(frame: Slab, scales: AssumedScale[]): Promise<void> {
    for (const assumed of scales) if (this.scaleOf(assumed) !== assumed.scale) throw wrongScale(assumed, this.scaleOf(assumed), assumed.scale);
    return this.live.append(frame);
  }

  private scaleOf(name: FamilyName): number {
    return this.contents.find(name)?.options.scale ?? 0;
  }

  /** Later writes go on meanwhile. */
  private async flush(): Promise<void> {
    await this.queue.exclusive(() => this.live.seal());
    await this.live.flushSealed();
  }

  /** Runs a change that must rank above all earlier writes and below all later ones, with no memstore in between. */
  private alone<Result>(change: (time: number) => Promise<Result>): Promise<Result> {
    return this.queue.exclusive(async (time) => {
      await this.live.seal();
      await this.live.flushSealed();
      return change(time);
    });
  }

  private async load(load: LoadCommit, folder: string, signal: AbortSignal | undefined): Promise<LoadOutcome> {
    const { contents } = this;
    // Most of the memstore is flushed while writes go on, so that the commit holds them up only for the rest.
    if (contents.memstores.length > 0) await this.flush();
    await this.compactor.room();
    const outcome = await this.alone(async (time) => {
      signal?.throwIfAborted();
      const verdict = judgeLoad(contents.ledger, load);
      const repeat = verdict === 'repeat' && entryOfRepeat(contents.ledger, load.facts, time);
      if (repeat) await this.catalog.commit((draft) => ({ entries: [addRepeat(draft, repeat)] }));
      if (verdict === 'repeat' || verdict === 'stale') return verdict;
      const files = load.runs.flatMap((run) => run.files);
      // A writer that died in this commit may have moved some of the files, and then they have to be made again.
      if (!files.every(({ name }) => isReadable(join(folder, name)))) return 'stale';
      await this.catalog.commit((draft) => {
        const unloads = verdict === 'replaced' ? [removeLoad(draft, contents.ledger.require(load.facts.id), contents.histories, time, true)] : [];
        return { entries: [...unloads, addLoad(draft, load, time)], incoming: { folder, files } };
      });
      return verdict;
    });
    const { id, tables, cells } = load.facts;
    if (outcome === 'applied' || outcome === 'replaced') this.emit('load', { id, tables, cells, replaced: outcome === 'replaced' });
    return outcome;
  }

  private async unload(id: string): Promise<void> {
    const { contents, catalog } = this;
    await this.alone((time) => catalog.commit((draft) => ({ entries: [removeLoad(draft, contents.ledger.require(id), contents.histories, time, false)] })));
  }

  private async configure(name: FamilyName, changes: Partial<FamilyOptions>, isConfirmed: boolean, time: number): Promise<void> {
    const { manifest } = this.contents;
    const known = findFamily(manifest, name);
    if (known && (changes.scale ?? known.options.scale) !== known.options.scale) throw wrongScale(name, known.options.scale, changes.scale!);
    const apply = (family: FamilyRecord, draft: Manifest): void => {
      family.options = { ...family.options, ...changes };
      family.isOnlyLoaded = draft.isBackup = false;
    };
    const after = { ...known?.options, ...changes };
    if (known?.runs.length && (after.maxVersions !== known.options.maxVersions || after.ttlSeconds !== known.options.ttlSeconds)) {
      if (!isConfirmed) refuseLosingUndo(name, this.contents.ledger, manifest, time);
      await this.compactor.rewrite(known, time, (family, draft) => {
        apply(family, draft);
        family.rewrittenThroughLoad = manifest.ledger.lastSerial;
      });
      return;
    }
    await this.catalog.commit((draft) => {
      apply(findOrAddFamily(draft, name, changes.scale), draft);
      return {};
    });
  }

  /** Flushes, and lets the compactions that are due finish. A store whose writes have stopped is left as it is, for recovery. */
  async close(): Promise<void> {
    const { contents, catalog } = this;
    try {
      await this.queue.idle();
      if (!catalog.failure) await this.flush();
      // What a read has seen expire must stay expired, even if the system's clock is set back before the next open.
      const hasTtl = contents.manifest.families.some(({ options }) => options.ttlSeconds !== null);
      if (!catalog.failure && hasTtl && contents.clock.latest > contents.manifest.clock) await catalog.commit(() => ({}));
    } catch (error) {
      // The log still has it all.
      this.emit('backgroundError', error as Error);
    }
    await this.stop();
  }

  /** Waits for what is under way, and starts nothing. */
  async stop(): Promise<void> {
    await this.live.idle();
    await this.compactor.idle();
    await this.catalog.idle();
    this.live.close();
  }
}

/** False if the file is missing. Throws if this user may not read it. */
function isReadable(path: string): boolean {
  const file = ifFound(() => new DiskFile(path, 'r'));
  file?.close();
  return file !== undefined;
}
