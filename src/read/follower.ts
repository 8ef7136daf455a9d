// Brings a handle's contents up to what is on disk. Readers do so again and again; a writer once, as its recovery.
import { hasCode } from '../base/errors.js';
import { MAX_OPEN_FILES } from '../base/limits.js';
import { decodeManifest, readManifestBytes } from '../manifest/manifest.js';
import { type LogPart, logPath, readLog } from '../memstore/log.js';
import type { Contents } from './contents.js';

const FRESH_MILLISECONDS = 100;

export class Follower {
  private readonly contents: Contents;
  private manifestBytes: Buffer | undefined;
  private refreshedAt = -Infinity;

  constructor(contents: Contents) {
    this.contents = contents;
  }

  /** Whether the folder had a manifest when it was last looked at. */
  get hasManifest(): boolean {
    return this.manifestBytes !== undefined;
  }

  /** Reads call this. A timer would not do, since a synchronous loop of reads never lets one fire. */
  refreshIfDue(): void {
    if (performance.now() - this.refreshedAt >= FRESH_MILLISECONDS) this.refresh();
  }

  /** Makes the next read look at the disk. */
  expire(): void {
    this.refreshedAt = -Infinity;
  }

  /** Reads the manifest, opens its files, reads the logs, and starts again if the manifest has changed meanwhile. */
  refresh(): void {
    const { folder } = this.contents;
    for (let bytes = readManifestBytes(folder); bytes; ) {
      const attempted: Buffer = bytes;
      const isCurrent = (): boolean => (bytes = readManifestBytes(folder))?.equals(attempted) ?? false;
      try {
        if (this.tryManifest(attempted, isCurrent)) break;
      } catch (error) {
        if (!hasCode(error, 'STALE')) throw error;
        if (isCurrent()) throw (error as Error).cause;
      }
    }
    this.refreshedAt = performance.now();
  }

  private tryManifest(bytes: Buffer, isCurrent: () => boolean): boolean {
    const { contents } = this;
    const isNew = !this.manifestBytes?.equals(bytes);
    const manifest = isNew ? decodeManifest(bytes, contents.folder) : contents.manifest;
    // An open file stays readable when a compaction removes it.
    const held = isNew ? manifest.families.map((family) => contents.hold(family, family.runs)) : [];
    try {
      for (const file of held.flatMap(({ runs }) => runs.flatMap(({ files }) => files)).slice(0, MAX_OPEN_FILES)) file.source.size();
      // The newer log is read first: if it has anything, the older one was finished before this looks at it.
      const newer = this.readLog(manifest.flushedLog + 2, false);
      const older = this.readLog(manifest.flushedLog + 1, newer.end > 0);
      if (!isCurrent()) return false;
      if (isNew) contents.install(manifest);
      this.manifestBytes = bytes;
      [older, newer].forEach(({ payloads, end }, index) => payloads.forEach((payload) => contents.addFrame(manifest.flushedLog + 1 + index, payload, end)));
      contents.applyFrames();
      return true;
    } finally {
      for (const each of held) each.release();
    }
  }

  private readLog(logNumber: number, isComplete: boolean): LogPart {
    const { folder, memstores } = this.contents;
    return readLog(logPath(folder, logNumber), memstores.find((memstore) => memstore.logNumber === logNumber)?.logBytes ?? 0, isComplete);
  }
}
