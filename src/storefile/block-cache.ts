import { LRUCache } from 'lru-cache';

/** What an entry costs beside its bytes: the view, its buffer and the cache's own lists. */
const OVERHEAD_BYTES = 320;

/** A file's blocks or dictionaries by number. Readers look here directly, which is far quicker than asking the cache. */
export class Shelf<Item> {
  readonly items: (Item | undefined)[];
  /** The cache's key for item 0. */
  readonly firstKey: number;

  constructor(count: number, firstKey: number) {
    this.items = new Array<Item | undefined>(count).fill(undefined);
    this.firstKey = firstKey;
  }
}

export interface CacheCounts {
  hits: number;
  misses: number;
}

/** Decides what stays on the shelves: checked blocks and dictionaries, up to a budget, least recently used first out. */
export class BlockCache {
  private readonly entries: LRUCache<number, Shelf<unknown>>;
  private nextKey = 0;
  /** Recency costs more to record than the rest of a hit, and matters only once the cache is getting full. */
  private isCrowded = false;

  constructor(budgetBytes: number) {
    this.entries = new LRUCache({
      maxSize: Math.max(1, budgetBytes),
      dispose(shelf, key) {
        shelf.items[key - shelf.firstKey] = undefined;
      },
    });
  }

  get usedBytes(): number {
    return this.entries.calculatedSize;
  }

  createShelf<Item>(count: number): Shelf<Item> {
    this.nextKey += count;
    return new Shelf(count, this.nextKey - count);
  }

  touch(shelf: Shelf<unknown>, index: number): void {
    if (this.isCrowded) this.entries.get(shelf.firstKey + index);
  }

  add<Item>(shelf: Shelf<Item>, index: number, item: Item, sizeBytes: number): void {
    const { entries } = this;
    const size = sizeBytes + OVERHEAD_BYTES;
    if (size > entries.maxSize) return;
    entries.set(shelf.firstKey + index, shelf, { size });
    shelf.items[index] = item;
    this.isCrowded = entries.calculatedSize > entries.maxSize * 0.75;
  }

  clear(shelf: Shelf<unknown>): void {
    shelf.items.forEach((item, index) => item && this.entries.delete(shelf.firstKey + index));
  }
}
