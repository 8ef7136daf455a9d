// Where store files are read from: a disk, through a bounded pool of descriptors, or memory.
import { LRUCache } from 'lru-cache';
import { Slab } from '../base/bytes.js';
import { DiskFile } from '../base/disk.js';
import type { FileTarget } from './file-writer.js';
import type { FileSource } from './footer.js';

/** Keeps a limited number of files open, and opens the others again when they are read. */
export class DescriptorPool {
  private readonly files: LRUCache<FileSource, DiskFile>;
  private readonly explain: (error: unknown, path: string) => unknown;

  /** `explain` may put a better error in place of a failure to open. */
  constructor(maxOpenFiles: number, explain: (error: unknown, path: string) => unknown = (error) => error) {
    this.files = new LRUCache({ max: maxOpenFiles, dispose: (file) => file.close() });
    this.explain = explain;
  }

  source(path: string): FileSource {
    const source: FileSource = {
      path,
      size: () => this.open(source).size(),
      read: (bytes, position) => this.open(source).read(bytes, position),
      close: () => void this.files.delete(source),
    };
    return source;
  }

  private open(source: FileSource): DiskFile {
    let file = this.files.get(source);
    try {
      if (!file) this.files.set(source, (file = new DiskFile(source.path, 'r')));
    } catch (error) {
      throw this.explain(error, source.path);
    }
    return file;
  }

  close(): void {
    this.files.clear();
  }
}

/** A store file that lives in memory. */
export class MemoryFile implements FileSource, FileTarget {
  readonly path = 'a file in memory';
  private readonly slab = new Slab(0);

  get bytes(): Buffer {
    return this.slab.contents;
  }

  size(): number {
    return this.slab.length;
  }

  write(bytes: Uint8Array): void {
    this.slab.appendBytes(bytes);
  }

  read(bytes: Uint8Array, position: number): void {
    this.slab.bytes.copy(bytes, 0, position, position + bytes.length);
  }

  close(): void {}
}
