// The log and the memstores: a frame goes to the current log, and a full log is sealed and flushed to store files
// while the next takes the writes.
import { basename } from 'node:path';
import type { Slab } from '../base/bytes.js';
import { FRAME_HEADER_BYTES, recycleFrame } from '../base/frames.js';
import { randomName } from '../base/names.js';
import { runTasks } from '../base/threads.js';
import { findOrAddFamily } from '../manifest/manifest.js';
import { flushTask } from '../memstore/flush-task.js';
import { logPath, LogWriter } from '../memstore/log.js';
import type { Memstore } from '../memstore/memstore.js';
import type { Contents } from '../read/contents.js';
import { sizeOfFiles, toFileInfo } from '../storefile/footer.js';
import { syncFiles } from '../storefile/run-writer.js';
import type { Catalog } from './catalog.js';
import type { Emit } from './events.js';

const LEAST_WORKER_BYTES = 256 << 10;

export interface LiveSetup {
  contents: Contents;
  catalog: Catalog;
  emit: Emit;
  /** A log of this size is sealed. */
  logLimitBytes: number;
  /** Resolves when there is room for another run. */
  room(): Promise<void>;
}

/** `append` and `seal` must be called from the write queue, so that no frame is under way. */
export class LiveWrites {
  private readonly setup: LiveSetup;
  private logNumber: number;
  private log: LogWriter | undefined;
  private lastFrame: Slab | undefined;
  private flushing: Promise<void> | undefined;

  /** Any memstores that the contents have are from before, and count as sealed. */
  constructor(setup: LiveSetup) {
    this.setup = setup;
    this.logNumber = (setup.contents.memstores.at(-1)?.logNumber ?? setup.contents.manifest.flushedLog) + 1;
  }

  async append(frame: Slab): Promise<void> {
    const { contents, catalog, emit, logLimitBytes } = this.setup;
    if (this.log && this.log.lengthBytes >= logLimitBytes) {
      await this.seal();
      this.flushSealed().catch((error: Error) => emit('backgroundError', error));
    }
    if (catalog.failure) throw catalog.failure;
    const log = (this.log ??= new LogWriter(contents.folder, this.logNumber));
    try {
      const durable = log.append(frame);
      // The frame before this one goes into the memstore while the disk is busy.
      contents.applyFrames();
      if (this.lastFrame) recycleFrame(this.lastFrame);
      this.lastFrame = frame;
      await durable;
      contents.addFrame(this.logNumber, { slab: frame, start: FRAME_HEADER_BYTES, end: frame.length }, log.lengthBytes);
    } catch (error) {
      catalog.stopWrites(error);
      throw error;
    }
  }

  /** Ends the current log. It first waits for the one before to be flushed, which bounds memory and holds a fast writer back. */
  async seal(): Promise<void> {
    if (this.setup.catalog.failure) throw this.setup.catalog.failure;
    await this.flushSealed();
    if (!this.log) return;
    this.close();
    this.logNumber++;
  }

  /** Resolves when every log sealed so far is in store files. After a failure, the next call tries again. */
  async flushSealed(): Promise<void> {
    const newest = this.logNumber - 1;
    while ((this.oldestSealed()?.logNumber ?? Infinity) <= newest) {
      await (this.flushing ??= this.flush(this.oldestSealed()!).finally(() => (this.flushing = undefined)));
    }
  }

  private oldestSealed(): Memstore | undefined {
    return this.setup.contents.memstores.find(({ logNumber }) => logNumber < this.logNumber);
  }

  private async flush({ logNumber, logBytes }: Memstore): Promise<void> {
    const { contents, catalog, emit } = this.setup;
    await this.setup.room();
    const startedAt = performance.now();
    const path = logPath(contents.folder, logNumber);
    const staging = catalog.stage();
    try {
      const families = contents.manifest.families.map(({ table, family, options }) => ({ table, family, options }));
      const [flushed] = await runTasks(flushTask, [{ logPath: path, logBytes, families, folder: staging.folder }], { inline: logBytes < LEAST_WORKER_BYTES });
      const files = flushed.flatMap((family) => family.files);
      await syncFiles(staging.folder, files);
      contents.applyFrames();
      await catalog.commit((draft) => {
        for (const family of flushed) {
          const record = findOrAddFamily(draft, family);
          record.runs = [...record.runs, { id: randomName(), files: family.files.map(toFileInfo), time: family.oldestTime }];
          record.isOnlyLoaded = false;
          record.ignoredIncrements += family.ignored.count;
        }
        draft.flushedLog = logNumber;
        draft.isBackup = false;
        return { incoming: { folder: staging.folder, files } };
      });
      catalog.remove(basename(path));
      for (const family of flushed) contents.ignored.settle(family, family.ignored);
      emit('flush', { families: flushed.map(({ table, family }) => ({ table, family })), writtenBytes: sizeOfFiles(files), milliseconds: performance.now() - startedAt });
    } finally {
      await staging.remove();
    }
  }

  /** The time of the oldest write in a memstore. */
  get oldestTime(): number {
    this.setup.contents.applyFrames();
    return Math.min(...this.setup.contents.memstores.flatMap(({ families }) => [...families.values()].map(({ oldestTime }) => oldestTime)));
  }

  async idle(): Promise<void> {
    while (this.flushing) await this.flushing.catch(() => undefined);
  }

  close(): void {
    const { log } = this;
    this.log = undefined;
    log?.close();
  }
}
