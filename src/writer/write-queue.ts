// Commits in call order. Writes that come in one turn of the event loop, or while a sync is under way, form a group
// with one frame, one sync and one promise. A task, such as a load's commit, has the store to itself between groups.
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Slab } from '../base/bytes.js';
import { CHECKSUM_BYTES, seal } from '../base/checksum.js';
import type { Clock } from '../base/clock.js';
import { DiskFile } from '../base/disk.js';
import { startFrame } from '../base/frames.js';
import type { Staging } from '../load/perform.js';
import { addScale, appendTime, type AssumedScale, type Changes } from '../memstore/changes.js';
import { readSealed } from '../storefile/footer.js';

const MAX_GROUP_BYTES = 4 << 20;

interface Item {
  time: number;
  run(): Promise<void>;
}

class Group {
  /** Undefined while it waits on disk. */
  frame: Slab | undefined;
  sizeBytes = 0;
  overflowOffset = 0;
  readonly scales: AssumedScale[] = [];
  lastTime = -1;
  durable!: Promise<void>;
}

export interface QueueSetup {
  clock: Clock;
  /** The most that waiting writes may take of memory. */
  memoryBytes: number;
  stage(): Staging;
  /** Resolves when the frame is durable. */
  commit(frame: Slab, scales: AssumedScale[]): Promise<void>;
}

export class WriteQueue {
  private readonly setup: QueueSetup;
  private readonly items: Item[] = [];
  private open: Group | undefined;
  private draining: Promise<void> | undefined;
  private waitingBytes = 0;
  /** Takes full groups when a synchronous loop writes faster than anything can be committed. */
  private overflow: { staging: Staging; file: DiskFile | undefined; sizeBytes: number } | undefined;

  constructor(setup: QueueSetup) {
    this.setup = setup;
  }

  /** The time of the oldest commit that is not done yet. */
  get oldestTime(): number {
    return this.items[0]?.time ?? Infinity;
  }

  /** The changes are copied before it returns. */
  write({ slab, scales }: Pick<Changes, 'slab' | 'scales'>): Promise<void> {
    const time = this.setup.clock.now();
    if (this.open && this.open.frame!.length + slab.length > Math.min(MAX_GROUP_BYTES, this.setup.memoryBytes)) this.closeGroup();
    const group = (this.open ??= this.startGroup(time, slab.length));
    if (time !== group.lastTime) appendTime(group.frame!, (group.lastTime = time));
    group.frame!.appendBytes(slab.contents);
    for (const scale of scales) addScale(group.scales, scale);
    return group.durable;
  }

  /** Commits the changes in a group of their own. They are not copied. */
  writeAlone({ slab, scales }: Pick<Changes, 'slab' | 'scales'>): Promise<void> {
    return this.exclusive((time) => {
      const frame = startFrame(slab.length + 64);
      appendTime(frame, time);
      frame.appendBytes(slab.contents);
      return this.setup.commit(frame, scales);
    });
  }

  /** Runs the task once all that came before is committed, and holds back what comes after. It is given its commit time. */
  exclusive<Result>(task: (time: number) => Promise<Result> | Result): Promise<Result> {
    this.closeGroup();
    const time = this.setup.clock.now();
    return this.enqueue(time, () => task(time));
  }

  private enqueue<Result>(time: number, work: () => Promise<Result> | Result): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.items.push({ time, run: () => Promise.resolve().then(work).then(resolve, reject) });
      this.draining ??= nextTurn().then(() => this.drain());
    });
  }

  private async drain(): Promise<void> {
    while (this.items.length > 0) {
      await this.items[0].run();
      this.items.shift();
      // Callers whose writes have just resolved get this turn to make more, which then share a group.
      if (this.items.length > 0) await nextTurn();
      else if (this.overflow) await this.removeOverflow();
    }
    this.draining = undefined;
  }

  private async removeOverflow(): Promise<void> {
    const { overflow } = this;
    this.overflow = undefined;
    overflow?.file?.close();
    await overflow?.staging.remove();
  }

  private startGroup(time: number, firstBytes: number): Group {
    const group = new Group();
    group.frame = startFrame(firstBytes + 64);
    group.durable = this.enqueue(time, () => this.setup.commit(this.takeFrame(group), group.scales));
    return group;
  }

  private closeGroup(): void {
    const group = this.open;
    if (!group) return;
    group.sizeBytes = group.frame!.length;
    if (this.waitingBytes + group.sizeBytes <= this.setup.memoryBytes) this.waitingBytes += group.sizeBytes;
    else this.moveToDisk(group);
    this.open = undefined;
  }

  private moveToDisk(group: Group): void {
    this.overflow ??= { staging: this.setup.stage(), file: undefined, sizeBytes: 0 };
    this.overflow.file ??= new DiskFile(join(this.overflow.staging.folder, 'waiting-writes'), 'wx+');
    group.overflowOffset = this.overflow.sizeBytes;
    seal(group.frame!, 0, group.overflowOffset);
    try {
      this.overflow.file.write(group.frame!.contents, group.overflowOffset);
    } finally {
      group.frame!.length = group.sizeBytes;
    }
    this.overflow.sizeBytes += group.sizeBytes + CHECKSUM_BYTES;
    group.frame = undefined;
  }

  private takeFrame(group: Group): Slab {
    if (group === this.open) this.open = undefined;
    if (!group.frame) return readSealed(this.overflow!.file!, [group.overflowOffset, group.sizeBytes + CHECKSUM_BYTES]);
    this.waitingBytes -= group.sizeBytes;
    return group.frame;
  }

  async idle(): Promise<void> {
    while (this.draining) await this.draining;
  }
}
