import { join } from 'node:path';
import { DiskFile } from '../base/disk.js';
import { allEnded } from '../base/mutex.js';
import { randomName } from '../base/names.js';
import { keepShape } from '../base/shapes.js';
import type { CellBatch } from '../cell/batch.js';
import { FileWriter } from './file-writer.js';
import { type FileInfo, type Label, STORE_FILE_SUFFIX, type WrittenFile } from './footer.js';

/** A writer keeps a file's row hashes and index in memory, so these bound its memory. */
const MAX_FILE_ROWS = 1 << 20;
const MAX_FILE_BYTES = 256 << 20;

/** Writes a sorted run as one or more files in a folder. No row is divided between files. Nothing is synced. */
export class RunWriter {
  private readonly folder: string;
  private readonly label: Label | undefined;
  private readonly files: WrittenFile[] = [];
  private current: { name: string; file: DiskFile; writer: FileWriter } | undefined = undefined;

  constructor(folder: string, label?: Label) {
    this.folder = folder;
    this.label = label;
    keepShape(this);
  }

  add(batch: CellBatch): void {
    if (batch.rowCount === 0) return;
    const writer = this.current?.writer;
    if (writer && (writer.summary.rows >= MAX_FILE_ROWS || writer.sizeBytes >= MAX_FILE_BYTES) && !writer.summary.isContinuedBy(batch)) this.finish();
    if (!this.current) {
      const name = randomName() + STORE_FILE_SUFFIX;
      const file = new DiskFile(join(this.folder, name), 'wx');
      this.current = { name, file, writer: new FileWriter(file, this.label) };
    }
    this.current.writer.add(batch);
  }

  finish(): WrittenFile[] {
    if (this.current) this.files.push(this.current.writer.finish(this.current.name));
    this.close();
    return this.files;
  }

  /** Lets go of an unfinished file. Whoever owns the folder removes it. */
  close(): void {
    const file = this.current?.file;
    this.current = undefined;
    file?.close();
  }
}

const SYNCS_AT_ONCE = 8;

/** Makes the files' contents durable. Writers leave this to the end, when it is known which files are kept. */
export async function syncFiles(folder: string, files: readonly FileInfo[]): Promise<void> {
  for (let first = 0; first < files.length; first += SYNCS_AT_ONCE) {
    await allEnded(files.slice(first, first + SYNCS_AT_ONCE).map(async ({ name }) => {
      const file = new DiskFile(join(folder, name), 'r');
      await file.sync().finally(() => file.close());
    }));
  }
}
