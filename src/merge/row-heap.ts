// The heap that orders the rows of a merge: a tournament tree of losers, with offset-value codes.
//
// A code says where a key first differs from the last winner, and its byte there. Of two such keys the one with the
// smaller code is smaller, so most matches compare two integers and never touch the keys' long common prefix. Front
// coding gives each next key's code for nothing, and the code 0 marks another run's copy of the same row.
import { least, sharedLength } from '../base/bytes.js';
import { MAX_ROW_BYTES } from '../base/limits.js';
import type { CellBatch } from '../cell/batch.js';

const SAME_ROW = 0;
const EXHAUSTED = 1 << 29;

/** The code of the key from `start` to `end`, which shares `shared` bytes with a key that is not greater. SAME_ROW if that is all of it. */
function codeOf(view: DataView, start: number, end: number, shared: number): number {
  return (((MAX_ROW_BYTES + 1 - shared) << 8) | view.getUint8(start + shared)) & ((start + shared - end) >> 31);
}

export interface HeapEntry {
  readonly batch: CellBatch;
  /** The batch's row that is in the heap. */
  row: number;
}

/** Of equal rows, the one of the earlier entry comes first. */
export class RowHeap {
  /** The entry with the least row. */
  winner = 0;
  private entries: HeapEntry[] = [];
  private readonly codes: Int32Array;
  /** Node n holds the loser of the match between the winners below it, at 2n and 2n + 1. Entry e is node count + e. */
  private readonly losers: Int32Array;
  /** Where each entry's key is, so that a tie need not find it through the entry's batch. */
  private readonly views: DataView[] = [];
  private readonly starts: Int32Array;
  private readonly ends: Int32Array;

  constructor(capacity: number) {
    this.codes = new Int32Array(capacity);
    this.losers = new Int32Array(capacity);
    this.starts = new Int32Array(capacity);
    this.ends = new Int32Array(capacity);
  }

  /** Every entry must have a row left. */
  build(entries: HeapEntry[]): void {
    this.entries = entries;
    entries.forEach(({ batch, row }, entry) => {
      this.views[entry] = batch.keys.view;
      this.enter(entry, batch.keyOffsets, row, 0);
    });
    this.winner = this.playBelow(1);
  }

  private enter(entry: number, keyOffsets: Int32Array, row: number, shared: number): void {
    this.codes[entry] = codeOf(this.views[entry], (this.starts[entry] = keyOffsets[row]), (this.ends[entry] = keyOffsets[row + 1]), shared);
  }

  private playBelow(node: number): number {
    if (node >= this.entries.length) return node - this.entries.length;
    const left = this.playBelow(2 * node);
    this.losers[node] = this.playBelow(2 * node + 1);
    return this.play(node, left);
  }

  /** Moves the winner to its next row, if it has one, and returns whether the new winner has the same row as the old. */
  advance(): boolean {
    let winner = this.winner;
    const entry = this.entries[winner];
    const { batch } = entry;
    const row = ++entry.row;
    if (row < batch.rowCount) this.enter(winner, batch.keyOffsets, row, batch.shared[row]);
    else this.codes[winner] = EXHAUSTED;
    for (let node = (this.entries.length + winner) >> 1; node > 0; node >>= 1) winner = this.play(node, winner);
    this.winner = winner;
    return this.codes[winner] === SAME_ROW;
  }

  /** Plays an entry against the one at a node, leaves the loser there, and returns the winner. */
  private play(node: number, challenger: number): number {
    const holder = this.losers[node];
    let order = this.codes[holder] - this.codes[challenger];
    if (order === 0) order = this.breakTie(holder, challenger);
    // Who wins is a coin toss, so the two are swapped by a mask and not by a branch.
    const swap = (holder ^ challenger) & (order >> 31);
    this.losers[node] = holder ^ swap;
    return challenger ^ swap;
  }

  /** Orders two entries with one code by their further bytes, and gives the greater its code against the lesser. */
  private breakTie(left: number, right: number): number {
    const code = this.codes[left];
    if (code === SAME_ROW || code === EXHAUSTED) return left - right;
    const known = MAX_ROW_BYTES + 2 - (code >> 8);
    const { views, starts, ends } = this;
    const leftView = views[left];
    const rightView = views[right];
    const leftStart = starts[left];
    const leftEnd = ends[left];
    const rightStart = starts[right];
    const rightEnd = ends[right];
    const most = least(leftEnd - leftStart, rightEnd - rightStart) - known;
    const shared = known + sharedLength(leftView, leftStart + known, rightView, rightStart + known, most);
    const leftCode = codeOf(leftView, leftStart, leftEnd, shared);
    const rightCode = codeOf(rightView, rightStart, rightEnd, shared);
    // As in `play`, masks stand in for branches. Equal keys go by their entries.
    const difference = leftCode - rightCode;
    const order = difference | ((left - right) & ~((difference | (0 - difference)) >> 31));
    const isLeftLess = order >> 31;
    this.codes[left ^ ((left ^ right) & isLeftLess)] = leftCode ^ ((leftCode ^ rightCode) & isLeftLess);
    return order;
  }
}
