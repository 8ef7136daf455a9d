import { rmSync } from 'node:fs';
import { EntryWriter, type EntryShape } from './entries.js';
import { byBucket, Spool, type Block } from './spool.js';

/** What one group or join of a task may use. */
export interface Workspace {
  folder: string;
  memoryBytes: number;
  /** Told of each write to disk that the lack of memory caused. */
  spilled(bytes: number): void;
}

/** Entries that did not fit in memory, dealt by key into buckets on disk. */
export class Overflow {
  private readonly space: Workspace;
  private readonly buckets: number;
  private readonly depth: number;
  private readonly spool: Spool;
  private readonly writers: EntryWriter[] = [];

  constructor(space: Workspace, buckets: number, depth: number) {
    this.space = space;
    this.buckets = buckets;
    this.depth = depth;
    this.spool = new Spool(space.folder, 0);
  }

  writer(shape: EntryShape, channel: number): EntryWriter {
    const target = { sink: this.spool, channel, buckets: this.buckets, seed: this.depth, memoryBytes: this.space.memoryBytes / 4 };
    this.writers.push(new EntryWriter(shape, target));
    return this.writers.at(-1)!;
  }

  /** Ends writing, and gives the blocks of each bucket that has any. */
  finish(): Iterable<Block[]> {
    for (const writer of this.writers) writer.flush();
    this.spool.close();
    this.space.spilled(this.spool.spilledBytes);
    return byBucket(this.spool.blocks).values();
  }

  discard(): void {
    this.spool.close();
    if (this.spool.path) rmSync(this.spool.path, { force: true });
  }
}
