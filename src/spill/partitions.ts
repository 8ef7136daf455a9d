import { copyBytes, Slab, SLACK_BYTES } from '../base/bytes.js';
import { keepShape } from '../base/shapes.js';
import { SortedKeys } from '../base/sorted-keys.js';
import { LooseCells, type RareValue } from '../cell/loose-cells.js';

const PAGE_BYTES = 8 << 10;
/** A cell is its row's length (2), its qualifier's length with the top bit set for a Put (2), its value (8) and those two keys. */
const HEADER_BYTES = 12;
const PUT_BIT = 1 << 31;
const RARE_VALUE_BYTES = 200;

/** Touching fresh memory costs more than filling it, so a thread uses its last arena again unless that has been collected. */
let spareArena: WeakRef<Slab> | undefined;

/**
 * Unsorted cells, parted by row into ranges that each fit the processor's cache. One large hash table would miss the
 * cache several times for each cell, and again to sort it. Here a cell is written once and read once, both in sequence.
 */
export class Partitions {
  private readonly bounds: SortedKeys;
  private readonly arena: Slab;
  /** The start and the end of each of a partition's pages that are full, and the start of the one in use. */
  private readonly pages: number[][];
  /** For each partition, where its next cell goes and where its page ends. */
  private readonly cursors: Int32Array;
  private readonly targets = new Int32Array(4096);
  /** By the offset of the cell. */
  private readonly rareValues = new Map<number, RareValue>();
  private rareBytes = 0;

  /** `bounds` are row keys in order. */
  constructor(bounds: Uint8Array[], memoryBytes: number) {
    const offsets = new Int32Array(bounds.length + 2);
    bounds.forEach((bound, index) => (offsets[index + 2] = offsets[index + 1] + bound.length));
    this.bounds = new SortedKeys(Slab.of(Buffer.concat(bounds)), offsets);
    this.pages = Array.from({ length: bounds.length + 1 }, () => []);
    this.cursors = new Int32Array(2 * this.pages.length);
    const spare = spareArena?.deref();
    // With room for one more batch of cells, so that it need not grow.
    this.arena = spare && spare.capacity >= memoryBytes ? spare : new Slab(memoryBytes + (4 << 20));
    this.arena.length = 0;
    spareArena = undefined;
    keepShape(this);
  }

  get memoryBytes(): number {
    return this.arena.length + this.rareBytes;
  }

  add(cells: LooseCells, first: number): void {
    for (; first < cells.count; first += this.targets.length) {
      const end = Math.min(cells.count, first + this.targets.length);
      this.findTargets(cells, first, end);
      this.append(cells, first, end);
    }
  }

  /** A loop of its own, so that the processor can run several searches at once. */
  private findTargets({ rowView, rowStarts, rowEnds }: LooseCells, first: number, end: number): void {
    const { bounds, targets } = this;
    for (let index = first; index < end; index++) targets[index - first] = bounds.find(rowView, rowStarts[index], rowEnds[index]);
  }

  private append(cells: LooseCells, first: number, end: number): void {
    const { rowView, rowStarts, rowEnds, qualifierView, qualifierStarts, qualifierEnds, values } = cells;
    const { cursors, targets, arena } = this;
    const putBit = cells.puts ? PUT_BIT : 0;
    for (let index = first; index < end; index++) {
      const partition = targets[index - first];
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

  /** Gives each partition's cells, the partitions in order, and undefined after each partition. It can be done once. */
  *drain(): Generator<LooseCells | undefined> {
    const cells = new LooseCells();
    cells.rowView = cells.qualifierView = this.arena.view;
    for (const [partition, pages] of this.pages.entries()) {
      if (pages.length > 0) pages.push(this.cursors[2 * partition]);
      for (let page = 0; page < pages.length; page += 2) {
        for (let at = pages[page]; at < pages[page + 1]; ) {
          at = this.read(at, pages[page + 1], cells);
          yield cells;
        }
      }
      yield undefined;
    }
    spareArena = new WeakRef(this.arena);
  }

  /** Fills `cells` with neighbours of one kind, and returns where the next cell is. */
  private read(at: number, end: number, cells: LooseCells): number {
    const { view } = this.arena;
    const { rowStarts, rowEnds, qualifierStarts, qualifierEnds, values, capacity } = cells;
    const putBit = view.getInt32(at, true) & PUT_BIT;
    let count = 0;
    cells.clear();
    for (; at < end && count < capacity; count++) {
      const lengths = view.getInt32(at, true) ^ putBit;
      if (lengths < 0) break;
      if (Number.isNaN((values[count] = view.getFloat64(at + 4, true)))) cells.rareValues.set(count, this.rareValues.get(at)!);
      rowStarts[count] = at += HEADER_BYTES;
      rowEnds[count] = qualifierStarts[count] = at += lengths & 0xffff;
      qualifierEnds[count] = at += lengths >> 16;
    }
    cells.puts = putBit !== 0;
    cells.count = count;
    return at;
  }
}
