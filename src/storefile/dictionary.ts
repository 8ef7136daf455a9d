// Blocks name qualifiers and times by id. One dictionary serves many blocks, usually a whole file, so a table with
// a qualifier for each day pays for each name once. A file with more than fit starts another.
import { ByteTable } from '../base/byte-table.js';
import { Slab } from '../base/bytes.js';
import { pack, unpack } from '../base/pack.js';
import { keepShape } from '../base/shapes.js';
import { identityOrder } from '../base/sort-slices.js';
import { COMMIT_TIME } from '../cell/column.js';
import { NO_QUALIFIERS, Qualifiers, ranksOf } from '../cell/qualifiers.js';
import { MAX_BLOCK_CELLS } from './block-layout.js';
import { bytesOfNumbers, float64sFrom, uint16sFrom } from './numbers.js';

const MAX_ENTRIES = 1 << 14;
const SMALL_ENTRIES = 512;
const MAX_QUALIFIER_BYTES = 256 << 10;
const REMEMBERED_RANKS = 32;
const OWN_RANKS = identityOrder(MAX_ENTRIES);

interface PackedDictionary {
  qualifiers: Uint8Array;
  lengths: Uint8Array;
  /** Empty if each id is its own rank. */
  ranks: Uint8Array;
  times: Uint8Array;
}

export class Dictionary {
  readonly qualifiers: Qualifiers;
  /** The rank of each id. Ids are in the order of first use, since blocks are written before all qualifiers are known. */
  readonly ranks: Int32Array;
  readonly idsAreRanks: boolean;
  private readonly times: Float64Array;
  /** The serials and ranks of the qualifiers that gets have asked for. */
  private readonly remembered = new Float64Array(2 * REMEMBERED_RANKS);

  constructor(bytes: Uint8Array) {
    const packed = unpack<PackedDictionary>(bytes);
    const lengths = uint16sFrom(packed.lengths);
    const offsets = new Int32Array(lengths.length + 1);
    for (let rank = 0; rank < lengths.length; rank++) offsets[rank + 1] = offsets[rank] + lengths[rank];
    this.idsAreRanks = packed.ranks.length === 0;
    this.ranks = this.idsAreRanks ? OWN_RANKS : new Int32Array(uint16sFrom(packed.ranks));
    this.qualifiers = new Qualifiers(Slab.of(packed.qualifiers), offsets, lengths.length);
    this.times = float64sFrom(packed.times);
    keepShape(this);
  }

  get memoryBytes(): number {
    return this.qualifiers.slab.length + 8 * (this.qualifiers.count + this.times.length) + 2048;
  }

  timeOf(id: number, commitTime: number): number {
    const time = this.times[id];
    return time === COMMIT_TIME ? commitTime : time;
  }

  /** The qualifier's rank, or -1. */
  rankOf(qualifier: Slab, serial: number): number {
    const slot = 2 * (serial & (REMEMBERED_RANKS - 1));
    if (this.remembered[slot] !== serial) this.remember(slot, qualifier, serial);
    return this.remembered[slot + 1] | 0;
  }

  private remember(slot: number, qualifier: Slab, serial: number): void {
    const rank = this.qualifiers.seek(qualifier);
    this.remembered[slot] = serial;
    this.remembered[slot + 1] = rank < this.qualifiers.count && this.qualifiers.compare(rank, qualifier) === 0 ? rank : -1;
  }
}

const TIME_MEMO_BITS = 10;

export class DictionaryBuilder {
  private readonly table = new ByteTable();
  private source: Qualifiers = NO_QUALIFIERS;
  /** For each rank of the source, its id, or -1 until a cell uses it. */
  private idOfRank = new Int32Array(0);
  private usedRanks: number[] = [];
  private readonly timeIds = new Map<number, number>();
  /** A direct-mapped memo in front of `timeIds`, which would box each time and cost more than the rest of the cell. */
  private readonly memoTimes = new Float64Array(1 << TIME_MEMO_BITS).fill(NaN);
  private readonly memoIds = new Int32Array(1 << TIME_MEMO_BITS);
  private cellCount = 0;
  private smallOnesLeft = 0;
  private smallStreak = 64;

  /**
   * Says that a block has ended, and returns whether the dictionary should end with it. A large one pays only if its
   * qualifiers come again, and a get must read it whole. So after one that did not pay, ever more are kept small.
   */
  endsAfterBlock(cellCount: number): boolean {
    const { count, slab } = this.table;
    this.cellCount += cellCount;
    if (this.smallOnesLeft > 0 && count >= SMALL_ENTRIES) return this.smallOnesLeft-- > 0;
    const isFull = count > MAX_ENTRIES - MAX_BLOCK_CELLS || slab.length > MAX_QUALIFIER_BYTES;
    if (isFull && this.cellCount < 2 * count) this.smallOnesLeft = this.smallStreak *= 4;
    return isFull || this.timeIds.size > MAX_ENTRIES - MAX_BLOCK_CELLS;
  }

  /** Says what the ranks of the next cells refer to. */
  useQualifiers(source: Qualifiers): void {
    if (source === this.source) return;
    this.source = source;
    this.usedRanks = [];
    this.idOfRank = new Int32Array(source.count).fill(-1);
  }

  /** Puts the id of the qualifier of each cell from `first` up to `end` into `ids`, `shift` places further on. */
  findIds(ranks: Int32Array, first: number, end: number, ids: Int32Array, shift: number): void {
    const { idOfRank } = this;
    for (let cell = first; cell < end; cell++) {
      const id = idOfRank[ranks[cell]];
      ids[(cell + shift) | 0] = id >= 0 ? id : this.addQualifier(ranks[cell]);
    }
  }

  private addQualifier(rank: number): number {
    const { slab, offsets } = this.source;
    this.usedRanks.push(rank);
    return (this.idOfRank[rank] = this.table.intern(slab.view, offsets[rank], offsets[rank + 1]));
  }

  timeId(time: number): number {
    const slot = Math.imul(time | 0, 0x9e3779b1) >>> (32 - TIME_MEMO_BITS);
    return this.memoTimes[slot] === time ? this.memoIds[slot] : this.addTime(slot, time);
  }

  private addTime(slot: number, time: number): number {
    if (!this.timeIds.has(time)) this.timeIds.set(time, this.timeIds.size);
    this.memoTimes[slot] = time;
    return (this.memoIds[slot] = this.timeIds.get(time)!);
  }

  /** Returns the dictionary's bytes, and starts the next. */
  finish(): Buffer {
    const order = this.table.sortedIds();
    const { slab, offsets } = Qualifiers.pick(this.table.slab, this.table.offsets, order);
    const lengths = new Uint16Array(order.length);
    for (let rank = 0; rank < order.length; rank++) lengths[rank] = offsets[rank + 1] - offsets[rank];
    const packed: PackedDictionary = {
      qualifiers: slab.contents,
      lengths: bytesOfNumbers(lengths),
      ranks: bytesOfNumbers(new Uint16Array(order.every((id, rank) => id === rank) ? [] : ranksOf(order))),
      times: bytesOfNumbers(Float64Array.from(this.timeIds.keys())),
    };
    this.table.clear();
    for (const rank of this.usedRanks.splice(0)) this.idOfRank[rank] = -1;
    this.cellCount = 0;
    this.timeIds.clear();
    this.memoTimes.fill(NaN);
    return pack(packed);
  }
}
