// Rows too large for memory are written as store files into a temporary file. That file is unlinked as soon as it is
// open, so nothing is left however the process ends, and it is closed once its last row has been collected.
import { unlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DiskFile } from '../base/disk.js';
import { randomName } from '../base/names.js';
import type { CellBatch } from '../cell/batch.js';
import { COMMIT_TIME } from '../cell/column.js';
import type { BlockCache } from '../storefile/block-cache.js';
import { FileWriter } from '../storefile/file-writer.js';
import type { FileSource } from '../storefile/footer.js';
import type { OpenRun } from '../storefile/run-cursor.js';
import { StoreFile } from '../storefile/store-file.js';

/** Many rows share a file, or a loop over them would run out of descriptors before the collector ran. */
const SHARED_FILE_BYTES = 64 << 20;

interface SpillFile {
  file: DiskFile;
  sizeBytes: number;
  users: number;
}

export class RowSpill {
  private readonly cache: BlockCache;
  private readonly files = new Set<SpillFile>();
  private readonly collected = new FinalizationRegistry<SpillFile>((spill) => this.release(spill));

  constructor(cache: BlockCache) {
    this.cache = cache;
  }

  /** Writes the batches as a run, which lasts for as long as anything refers to it. */
  write(batches: Iterable<CellBatch>): OpenRun[] {
    const spill = [...this.files].find(({ sizeBytes }) => sizeBytes < SHARED_FILE_BYTES) ?? this.create();
    const { file, sizeBytes: base } = spill;
    spill.users++;
    try {
      const writer = new FileWriter({ write: (bytes, position) => file.write(bytes, base + position) });
      for (const batch of batches) writer.add(batch);
      if (writer.summary.rows === 0) return [];
      const info = writer.finish('');
      const source: FileSource = { path: file.path, size: () => info.sizeBytes, read: (bytes, position) => file.read(bytes, base + position), close() {} };
      spill.sizeBytes += info.sizeBytes;
      spill.users++;
      this.collected.register(source, spill);
      return [{ files: [new StoreFile(source, info, this.cache)], time: COMMIT_TIME, hidesBefore: undefined }];
    } finally {
      this.release(spill);
    }
  }

  private create(): SpillFile {
    const path = join(tmpdir(), `sumstone-row-${randomName()}`);
    const spill = { file: new DiskFile(path, 'wx+'), sizeBytes: 0, users: 0 };
    unlinkSync(path);
    this.files.add(spill);
    return spill;
  }

  private release(spill: SpillFile): void {
    if (--spill.users === 0 && this.files.delete(spill)) spill.file.close();
  }

  close(): void {
    for (const { file } of this.files) file.close();
    this.files.clear();
  }
}
