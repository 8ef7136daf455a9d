// Brings a handle's contents up to what is on disk. Readers do so again and again; a writer once, as its recovery.
import { hasCode } from '../base/errors.js';
import { MAX_OPEN_FILES } from '../base/limits.js';
import { decodeManifest, type Manifest, readManifestBytes } from '../manifest/manifest.js';
import { type LogPart, logPath, readLog } from '../memstore/log.js';
import type { Memstore } from '../memstore/memstore.js';
import type { Contents } from './contents.js';

const FRESH_MILLISECONDS = 100;

export class Follower {
  private readonly contents: Contents;
  private manifestBytes: Buffer | undefined = undefined;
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
        // What an old manifest names may be gone or half gone, and that is no damage.
        if (isCurrent() || !bytes) throw hasCode(error, 'STALE') ? (error as Error).cause : error;
      }
    }
    this.refreshedAt = performance.now();
  }

  private tryManifest(bytes: Buffer, isCurrent: () => boolean): boolean {
    const { contents } = this;
    const isNew = !this.manifestBytes?.equals(bytes);
    const manifest = isNew ? decodeManifest(bytes, contents.folder) : contents.manifest;
    const isFresh = isNew && isReplacement(manifest, contents.manifest);
    const memstores = isFresh ? [] : contents.memstores;
    // An open file stays readable when a compaction removes it.
    const held = isNew ? manifest.families.map((family) => contents.hold(family, family.runs)) : [];
    try {
      for (const file of held.flatMap(({ runs }) => runs.flatMap(({ files }) => files)).slice(0, MAX_OPEN_FILES)) file.source.size();
      // The newer log is read first: if it has anything, the older one was finished before this looks at it.
      const newer = this.readLog(manifest.flushedLog + 2, memstores, false);
      const older = this.readLog(manifest.flushedLog + 1, memstores, newer.end > 0);
      if (!isCurrent()) return false;
      if (isFresh) contents.forgetLogsAndLedger();
      if (isNew) contents.install(manifest);
      this.manifestBytes = bytes;
      [older, newer].forEach(({ payloads, end }, index) => payloads.forEach((payload) => contents.addFrame(manifest.flushedLog + 1 + index, payload, end)));
      contents.applyFrames();
      return true;
    } finally {
      for (const each of held) each.release();
    }
  }

  private readLog(logNumber: number, memstores: Memstore[], isComplete: boolean): LogPart {
    const position = memstores.find((memstore) => memstore.logNumber === logNumber)?.logBytes ?? 0;
    return readLog(logPath(this.contents.folder, logNumber), position, isComplete);
  }
}

/** Whether the folder may have been made anew, or restored, so that its logs and ledger do not go on from those read so far. */
function isReplacement(next: Manifest, last: Manifest): boolean {
  const isBehind = next.flushedLog < last.flushedLog || next.ledger.sizeBytes < last.ledger.sizeBytes;
  return isBehind || next.isBackup || next.storeId !== last.storeId || next.ledger.name !== last.ledger.name;
}
