// Blocks name qualifiers and times by id. One dictionary serves many blocks, usually a whole file, so a table with
// a qualifier for each day pays for each name once. A file with more than fit starts another.
import { ByteTable } from '../base/byte-table.js';
import { Slab } from '../base/bytes.js';
import { pack, unpack } from '../base/pack.js';
import { keepShape } from '../base/shapes.js';
import { COMMIT_TIME } from '../cell/column.js';
import { NO_QUALIFIERS, Qualifiers, ranksOf } from '../cell/qualifiers.js';
import { MAX_BLOCK_CELLS } from './block-layout.js';
import { bytesOfNumbers, float64sFrom, int32sFrom } from './numbers.js';

const MAX_ENTRIES = 1 << 14;
const MAX_QUALIFIER_BYTES = 256 << 10;
const REMEMBERED_RANKS = 32;

interface PackedDictionary {
  qualifiers: Uint8Array;
  offsets: Uint8Array;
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
    this.ranks = int32sFrom(packed.ranks);
    this.idsAreRanks = this.ranks.every((rank, id) => rank === id);
    this.qualifiers = new Qualifiers(Slab.of(packed.qualifiers), int32sFrom(packed.offsets), this.ranks.length);
    this.times = float64sFrom(packed.times);
    keepShape(this);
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
  private readonly timeIds = new Map<number, number>();
  /** A direct-mapped memo in front of `timeIds`, which would box each time and cost more than the rest of the cell. */
  private readonly memoTimes = new Float64Array(1 << TIME_MEMO_BITS).fill(NaN);
  private readonly memoIds = new Int32Array(1 << TIME_MEMO_BITS);

  /** Whether another block might not fit. */
  get isFull(): boolean {
    return Math.max(this.table.count, this.timeIds.size) > MAX_ENTRIES - MAX_BLOCK_CELLS || this.table.slab.length > MAX_QUALIFIER_BYTES;
  }

  /** Says what the ranks of the next cells refer to. */
  useQualifiers(source: Qualifiers): void {
    if (source === this.source) return;
    this.source = source;
    this.idOfRank = new Int32Array(source.count).fill(-1);
  }

  qualifierId(rank: number): number {
    const id = this.idOfRank[rank];
    return id >= 0 ? id : this.addQualifier(rank);
  }

  private addQualifier(rank: number): number {
    const { slab, offsets } = this.source;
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
    const packed: PackedDictionary = {
      qualifiers: slab.contents,
      offsets: bytesOfNumbers(offsets),
      ranks: bytesOfNumbers(ranksOf(order)),
      times: bytesOfNumbers(Float64Array.from(this.timeIds.keys())),
    };
    this.table.clear();
    this.idOfRank.fill(-1);
    this.timeIds.clear();
    this.memoTimes.fill(NaN);
    return pack(packed);
  }
}
