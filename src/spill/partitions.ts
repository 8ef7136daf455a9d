import { copyBytes, type Slab, SLACK_BYTES } from '../base/bytes.js';
import { keepShape } from '../base/shapes.js';
import { LooseCells, type RareValue } from '../cell/loose-cells.js';
import { PARTITION_COUNT, type Partitioner } from './partitioner.js';

const PAGE_BYTES = 16 << 10;
/** A cell is its row's length (2), its qualifier's length with the top bit set for a Put (2), its value (8) and those two keys. */
const HEADER_BYTES = 12;
const PUT_BIT = 1 << 31;
const RARE_VALUE_BYTES = 200;

/** With room for one more batch of cells and a table's worth, so that an arena need not grow. */
export function arenaBytesFor(memoryBytes: number): number {
  return Math.ceil(memoryBytes) + (4 << 20);
}

/** Plain data, which another thread can read if the memory is shared. */
export interface PartedCells {
  memory: ArrayBufferLike;
  /** In key order. Each has the start and the end of each of its pages. */
  partitions: number[][];
  /** By the offset of the cell. */
  rareValues: Map<number, RareValue>;
}

/**
 * Unsorted cells, parted by row into ranges that each fit the processor's cache. One large hash table would miss the
 * cache several times for each cell, and again to sort it. Here a cell is written once and read once, both in sequence.
 */
export class Partitions {
  /** What the values that are not in the arena cost. */
  rareBytes = 0;
  private readonly partitioner: Partitioner;
  private readonly arena: Slab;
  private readonly arenaStart: number;
  /** The start and the end of each of a partition's pages that are full, and the start of the one in use. */
  private readonly pages: number[][] = Array.from({ length: PARTITION_COUNT }, () => []);
  /** For each partition, where its next cell goes and where its page ends. */
  private readonly cursors = new Int32Array(2 * PARTITION_COUNT);
  private targets = new Int32Array(0);
  private readonly rareValues = new Map<number, RareValue>();

  /** Cells go into the arena from its `length` on. */
  constructor(partitioner: Partitioner, arena: Slab) {
    this.partitioner = partitioner;
    this.arena = arena;
    this.arenaStart = arena.length;
    keepShape(this);
  }

  get memoryBytes(): number {
    return this.arena.length - this.arenaStart + this.rareBytes;
  }

  /** Adds the cells that the first `count` of `indexes` name. */
  add(cells: LooseCells, indexes: Int32Array, count: number): void {
    if (count > this.targets.length) this.targets = new Int32Array(cells.capacity);
    this.findTargets(cells, indexes, count);
    this.append(cells, indexes, count);
  }

  /** A loop of its own, so that the processor can run several searches at once. */
  private findTargets({ rowView, rowStarts, rowEnds }: LooseCells, indexes: Int32Array, count: number): void {
    const { partitioner, targets } = this;
    for (let each = 0; each < count; each++) targets[each] = partitioner.find(rowView, rowStarts[indexes[each]], rowEnds[indexes[each]]);
  }

  private append(cells: LooseCells, indexes: Int32Array, count: number): void {
    const { rowView, rowStarts, rowEnds, qualifierView, qualifierStarts, qualifierEnds, values } = cells;
    const { cursors, targets, arena } = this;
    const putBit = cells.puts ? PUT_BIT : 0;
    for (let each = 0; each < count; each++) {
      const index = indexes[each];
      const partition = targets[each];
      const rowLength = rowEnds[index] - rowStarts[index];
      const qualifierLength = qualifierEnds[index] - qualifierStarts[index];
      const size = HEADER_BYTES + rowLength + qualifierLength;
      if (cursors[2 * partition] + size > cursors[2 * partition + 1]) this.startPage(partition, size);
      const at = cursors[2 * partition];
      const { view } = arena;
      view.setInt32(at, rowLength | (qualifierLength << 16) | putBit, true);
      view.setFloat64(at + 4, values[index], true);
      copyBytes(rowView, rowStarts[index], rowEnds[index], view, at + HEADER_BYTES);
      copyBytes(qualifierView, qualifierStarts[index], qualifierEnds[index], view, at + HEADER_BYTES + rowLength);
      cursors[2 * partition] = at + size;
      if (Number.isNaN(values[index])) this.keepRare(at, cells.rareValues.get(index)!);
    }
  }

  private keepRare(at: number, value: RareValue): void {
    this.rareValues.set(at, value);
    this.rareBytes += RARE_VALUE_BYTES + (typeof value === 'object' ? value.length : 0);
  }

  private startPage(partition: number, leastBytes: number): void {
    const { arena, cursors } = this;
    const pages = this.pages[partition];
    if (pages.length > 0) pages.push(cursors[2 * partition]);
    pages.push((cursors[2 * partition] = arena.length));
    cursors[2 * partition + 1] = arena.length + Math.max(leastBytes, PAGE_BYTES - SLACK_BYTES);
    arena.reserve((arena.length = cursors[2 * partition + 1] + SLACK_BYTES));
  }

  /** Nothing may be added afterwards. */
  finish(): PartedCells {
    const partitions = this.pages.map((pages, partition) => (pages.length > 0 ? [...pages, this.cursors[2 * partition]] : []));
    return { memory: this.arena.bytes.buffer, partitions, rareValues: this.rareValues };
  }
}

/** Gives each partition's cells, the partitions in order, and undefined after each partition. */
export function* readPartitions({ memory, partitions, rareValues }: PartedCells): Generator<LooseCells | undefined> {
  const cells = new LooseCells();
  cells.rowView = cells.qualifierView = new DataView(memory);
  for (const pages of partitions) {
    for (let page = 0; page < pages.length; page += 2) {
      for (let at = pages[page]; at < pages[page + 1]; ) {
        at = readCells(at, pages[page + 1], rareValues, cells);
        if (at < pages[page + 1]) yield* handOver(cells);
      }
    }
    if (cells.count > 0) yield* handOver(cells);
    yield undefined;
  }
}

function* handOver(cells: LooseCells): Generator<LooseCells> {
  yield cells;
  cells.clear();
}

/** Adds neighbours to `cells` for as long as they fit and are of its kind, and returns where the next cell is. */
function readCells(at: number, end: number, rareValues: Map<number, RareValue>, cells: LooseCells): number {
  const { rowView: view, rowStarts, rowEnds, qualifierStarts, qualifierEnds, values, capacity } = cells;
  let { count } = cells;
  if (count === 0) cells.puts = view.getInt32(at, true) < 0;
  const putBit = cells.puts ? PUT_BIT : 0;
  for (; at < end && count < capacity; count++) {
    const lengths = view.getInt32(at, true) ^ putBit;
    if (lengths < 0) break;
    if (Number.isNaN((values[count] = view.getFloat64(at + 4, true)))) cells.rareValues.set(count, rareValues.get(at)!);
    rowStarts[count] = at += HEADER_BYTES;
    rowEnds[count] = qualifierStarts[count] = at += lengths & 0xffff;
    qualifierEnds[count] = at += lengths >> 16;
  }
  cells.count = count;
  return at;
}
