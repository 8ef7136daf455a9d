// Threads that sort unsorted input each on their own would write runs that overlap, and need a merge. So they part
// their cells by the same bounds, in shared memory, and then each takes a range of all their partitions.
import { MAX_BOUNDS_BYTES, PARTITION_COUNT } from './partitioner.js';
import { arenaBytesFor, type PartedCells } from './partitions.js';

/** The memory starts with one of these, and then the bounds. */
const NO_BOUNDS = 0;
const BOUNDS_COMING = 1;
const BOUNDS_READY = 2;
const BOUNDS_START = 8;
const ARENAS_START = BOUNDS_START + MAX_BOUNDS_BYTES;

const COPY_MILLISECONDS = 100;
const SPARE_MILLISECONDS = 10_000;

/** One thread's part of the shared memory. Plain data. */
export interface ExchangeSlot {
  memory: SharedArrayBuffer;
  start: number;
  end: number;
}

/** Touching fresh memory costs more than filling it, and idle workers would hold on to the old, so it is used again. */
let spare: { memory: SharedArrayBuffer; timer: NodeJS.Timeout } | undefined;

/** The calling side. Memory that no thread touches costs nothing. */
export class Exchange {
  private memory: SharedArrayBuffer | undefined;

  /** Every thread's slot must be asked for, in order, before any starts. */
  slotFor(index: number, count: number, memoryBytes: number): ExchangeSlot {
    const slotBytes = arenaBytesFor(memoryBytes);
    if (index === 0) {
      this.release();
      this.memory = takeMemory(ARENAS_START + count * slotBytes);
      new Int32Array(this.memory, 0, 1)[0] = NO_BOUNDS;
    }
    const start = ARENAS_START + index * slotBytes;
    return { memory: this.memory!, start, end: start + slotBytes };
  }

  /** Call it once no thread uses the memory. */
  release(): void {
    if (!this.memory) return;
    clearTimeout(spare?.timer);
    spare = { memory: this.memory, timer: setTimeout(() => (spare = undefined), SPARE_MILLISECONDS).unref() };
    this.memory = undefined;
  }
}

function takeMemory(sizeBytes: number): SharedArrayBuffer {
  const memory = spare?.memory;
  clearTimeout(spare?.timer);
  spare = undefined;
  return memory && memory.byteLength >= sizeBytes ? memory : new SharedArrayBuffer(sizeBytes);
}

/** The bounds of the first thread that offered any, unless that one has stalled in the middle of it. */
export function agreeOnBounds({ memory }: ExchangeSlot, offered: Uint8Array): Uint8Array | undefined {
  const state = new Int32Array(memory, 0, 1);
  const bounds = new Uint8Array(memory, BOUNDS_START, MAX_BOUNDS_BYTES);
  if (Atomics.compareExchange(state, 0, NO_BOUNDS, BOUNDS_COMING) === NO_BOUNDS) {
    bounds.set(offered);
    Atomics.store(state, 0, BOUNDS_READY);
    Atomics.notify(state, 0);
  }
  Atomics.wait(state, 0, BOUNDS_COMING, COPY_MILLISECONDS);
  return Atomics.load(state, 0) === BOUNDS_READY ? bounds : undefined;
}

export function sizeOfPages(pages: number[]): number {
  return pages.reduce((sum, offset, index) => sum + (index % 2 === 0 ? -offset : offset), 0);
}

/** Joins what the threads hold in one memory, and cuts it into at most `count` ranges of about equal size. */
export function redivide(held: PartedCells[], count: number): PartedCells[] {
  const partitions = Array.from({ length: PARTITION_COUNT }, (_, partition) => held.flatMap((cells) => cells.partitions[partition]));
  const rareValues = new Map(held.flatMap((cells) => [...cells.rareValues]));
  const rangeBytes = sizeOfPages(partitions.flat()) / count;
  const ranges: number[][][] = Array.from({ length: count }, () => []);
  let bytesBefore = 0;
  for (const pages of partitions.filter(({ length }) => length > 0)) {
    const sizeBytes = sizeOfPages(pages);
    ranges[Math.floor((bytesBefore + sizeBytes / 2) / rangeBytes)].push(pages);
    bytesBefore += sizeBytes;
  }
  return ranges.filter(({ length }) => length > 0).map((range) => ({ memory: held[0].memory, partitions: range, rareValues }));
}
