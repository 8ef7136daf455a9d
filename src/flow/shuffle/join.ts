// A hash join. The right side is held in memory while the left streams past it.
//
// A right side that is too large is dealt into buckets with the left, and each bucket is joined by itself. That cannot
// divide one hot key, so what is still too large is taken in pieces, with a pass over the left for each.
import type { JoinKind } from '../operations.js';
import { ORIGIN_WIDTH, readEntries, weigh, type EntryShape } from './entries.js';
import { KeyIndex } from './key-index.js';
import { Overflow, type Workspace } from './overflow.js';
import { sizeOf, type Block } from './spool.js';

export interface JoinSpec {
  kind: JoinKind;
  left: EntryShape;
  right: EntryShape;
  leftChannel: number;
}

/** The key, the left's other fields, the right's other fields and an origin. Undefined tells the caller to pause. */
type Joined = Generator<unknown[] | undefined>;

const OVERFLOW_BUCKETS = 32;

/** A part of the right side, with a chain of entries for each key. */
class RightPiece {
  readonly keys: KeyIndex;
  readonly values: unknown[] = [];
  /** By key: its last entry. By entry: the one before it with the same key, or -1. */
  readonly lasts: number[] = [];
  readonly earlier: number[] = [];
  /** How many of the blocks it took. */
  blockCount = 0;

  constructor(blocks: readonly Block[], { width, keyWidth }: EntryShape, memoryBytes: number) {
    this.keys = new KeyIndex(keyWidth);
    let valueBytes = 0;
    while (this.blockCount < blocks.length && (this.blockCount === 0 || valueBytes + this.keys.sizeBytes < memoryBytes)) {
      const values = readEntries(blocks[this.blockCount++]);
      for (let at = 0; at < values.length; at += width) {
        const key = this.keys.intern(values, at);
        this.earlier.push(this.lasts[key] ?? -1);
        this.lasts[key] = this.earlier.length - 1;
      }
      for (const value of values) {
        valueBytes += weigh(value);
        this.values.push(value);
      }
    }
  }
}

export function* joinBlocks(blocks: readonly Block[], spec: JoinSpec, space: Workspace, depth = 1, parentBytes = Infinity): Joined {
  const left = blocks.filter((block) => block.channel === spec.leftChannel);
  let right = blocks.filter((block) => block.channel !== spec.leftChannel);
  const rightBytes = sizeOf(right);
  let piece: RightPiece | undefined = new RightPiece(right, spec.right, space.memoryBytes);
  if (piece.blockCount < right.length && rightBytes < parentBytes / 2) {
    // eslint-disable-next-line no-useless-assignment -- frees its memory for the buckets
    piece = undefined;
    return yield* joinInBuckets(blocks, spec, space, depth, rightBytes);
  }
  // For each block of the left, which of its entries an earlier piece matched.
  const matched: Uint8Array[] = [];
  for (;;) {
    right = right.slice(piece.blockCount);
    yield* joinPiece(left, piece, spec, matched, right.length === 0);
    if (right.length === 0) return;
    piece = new RightPiece(right, spec.right, space.memoryBytes);
  }
}

function* joinInBuckets(blocks: readonly Block[], spec: JoinSpec, space: Workspace, depth: number, rightBytes: number): Joined {
  const overflow = new Overflow(space, OVERFLOW_BUCKETS, depth);
  try {
    const writers = [overflow.writer(spec.left, spec.leftChannel), overflow.writer(spec.right, spec.leftChannel + 1)];
    for (const block of blocks) {
      const side = block.channel - spec.leftChannel;
      const { width } = side === 0 ? spec.left : spec.right;
      const values = readEntries(block);
      for (let at = 0; at < values.length; at += width) writers[side].add(values, at);
      yield undefined;
    }
    for (const bucket of overflow.finish()) yield* joinBlocks(bucket, spec, space, depth + 1, rightBytes);
  } finally {
    overflow.discard();
  }
}

function* joinPiece(left: readonly Block[], piece: RightPiece, spec: JoinSpec, matched: Uint8Array[], isLast: boolean): Joined {
  const { width, keyWidth } = spec.left;
  const keepsLeft = spec.kind === 'left' || spec.kind === 'outer';
  const matchedKeys = new Uint8Array(piece.keys.count);
  const joined = new JoinedEntry(spec);
  for (const [index, block] of left.entries()) {
    const values = readEntries(block);
    const flags = matched[index] ?? new Uint8Array(values.length / width);
    if (keepsLeft && !isLast) matched[index] = flags;
    for (let entry = 0, at = 0; at < values.length; entry++, at += width) {
      const key = hasNull(values, at, keyWidth) ? -1 : piece.keys.find(values, at);
      if (key >= 0) {
        flags[entry] = matchedKeys[key] = 1;
        for (let match = piece.lasts[key]; match >= 0; match = piece.earlier[match]) yield joined.of(values, at, piece.values, match * spec.right.width);
      } else if (keepsLeft && isLast && !flags[entry]) {
        yield joined.of(values, at, undefined, 0);
      }
    }
    yield undefined;
  }
  if (spec.kind !== 'right' && spec.kind !== 'outer') return;
  for (let key = 0; key < matchedKeys.length; key++) {
    if (matchedKeys[key]) continue;
    for (let match = piece.lasts[key]; match >= 0; match = piece.earlier[match]) yield joined.of(undefined, 0, piece.values, match * spec.right.width);
  }
}

/** As in SQL, a key with a null matches nothing. */
function hasNull(values: readonly unknown[], at: number, keyWidth: number): boolean {
  for (let field = 0; field < keyWidth; field++) if (values[at + field] === null) return true;
  return false;
}

class JoinedEntry {
  private readonly spec: JoinSpec;
  private readonly entry: unknown[] = [];

  constructor(spec: JoinSpec) {
    this.spec = spec;
  }

  /** A missing side gives nulls. The key and the origin are the left's if there is one. */
  of(left: unknown[] | undefined, leftAt: number, right: unknown[] | undefined, rightAt: number): unknown[] {
    const { entry, spec } = this;
    const { keyWidth } = spec.left;
    const main = (left ?? right)!;
    const mainAt = left ? leftAt : rightAt;
    const originAt = mainAt + (left ? spec.left : spec.right).width - ORIGIN_WIDTH;
    let count = 0;
    for (let field = 0; field < keyWidth; field++) entry[count++] = main[mainAt + field];
    for (let field = keyWidth; field < spec.left.width - ORIGIN_WIDTH; field++) entry[count++] = left ? left[leftAt + field] : null;
    for (let field = keyWidth; field < spec.right.width - ORIGIN_WIDTH; field++) entry[count++] = right ? right[rightAt + field] : null;
    for (let field = 0; field < ORIGIN_WIDTH; field++) entry[count++] = main[originAt + field];
    return entry;
  }
}
