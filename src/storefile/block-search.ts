// Finds a row or a cell in a block without decoding it.
import { compareBytes, sharedLength, type Slab } from '../base/bytes.js';
import { type Column, COMPOUND, unpackColumn } from '../cell/column.js';
import { type FoundCell, HAS_CELL, ROW_CLEARED } from '../cell/fold.js';
import * as layout from './block-layout.js';
import { BUNDLE_ROWS, BUNDLE_SHIFT, readElement } from './block-layout.js';
import type { Dictionary } from './dictionary.js';

const CACHE_LINE_BYTES = 64;
const MOST_PREFETCHED_BYTES = 5 << 10;
const prefetched = new Int32Array(1);

/**
 * Reads a byte of each cache line. A search goes through a dozen lines, each found from the one before, and would wait
 * for memory at every one. These reads do not depend on each other, so they all wait together.
 */
export function prefetch(view: DataView): void {
  let bits = 0;
  for (let at = Math.min(view.byteLength, MOST_PREFETCHED_BYTES) - 1; at >= 0; at -= CACHE_LINE_BYTES) bits |= view.getUint8(at);
  prefetched[0] = bits;
}

/** Returns twice the index of the first row that is not less than the key, plus one if it is the key. */
export function seekRow(view: DataView, base: number, key: Slab): number {
  const rowCount = view.getUint16(base + layout.ROW_COUNT, true);
  const prefixLength = view.getUint16(base + layout.PREFIX_LENGTH, true);
  const prefix = base + view.getUint32(base + layout.KEYS_OFFSET, true);
  const suffixes = prefix + prefixLength;
  const keyView = key.view;
  const keyLength = key.length;
  const order = compareBytes(view, prefix, suffixes, keyView, 0, Math.min(prefixLength, keyLength));
  if (order !== 0) return order > 0 ? 0 : rowCount * 2;

  let bundle = 0;
  for (let high = (rowCount - 1) >> BUNDLE_SHIFT; bundle < high; ) {
    const middle = (bundle + high + 1) >> 1;
    const start = suffixes + readElement(view, base, layout.BUNDLE_KEYS, middle);
    const end = start + readElement(view, base, layout.SUFFIX_LENGTHS, middle << BUNDLE_SHIFT);
    if (compareBytes(view, start, end, keyView, prefixLength, keyLength) <= 0) bundle = middle;
    else high = middle - 1;
  }

  // `matched` is how much of the key the row before has. A row that shares more with that row is still too small,
  // and one that shares less is too large, so only a row that shares just that much needs its bytes read.
  const endRow = Math.min(rowCount, (bundle + 1) << BUNDLE_SHIFT);
  let at = suffixes + readElement(view, base, layout.BUNDLE_KEYS, bundle);
  for (let row = bundle << BUNDLE_SHIFT, matched = prefixLength; row < endRow; row++) {
    const shared = readElement(view, base, layout.SHARED_LENGTHS, row);
    if (shared < matched) return row * 2;
    const length = readElement(view, base, layout.SUFFIX_LENGTHS, row);
    if (shared === matched) {
      const same = sharedLength(view, at, keyView, matched, Math.min(length, keyLength - matched));
      matched += same;
      if (matched === keyLength) return row * 2 + (same === length ? 1 : 0);
      if (same < length && view.getUint8(at + same) > keyView.getUint8(matched)) return row * 2;
    }
    at += length;
  }
  return endRow * 2;
}

export function firstCellOf(view: DataView, base: number, row: number): number {
  const cellsInEach = layout.constantOf(view, base, layout.CELL_COUNTS);
  if (cellsInEach >= 0) return row * cellsInEach;
  let cell = readElement(view, base, layout.BUNDLE_CELLS, row >> BUNDLE_SHIFT);
  for (let before = row & ~(BUNDLE_ROWS - 1); before < row; before++) cell += readElement(view, base, layout.CELL_COUNTS, before);
  return cell;
}

/** Returns HAS_CELL and ROW_CLEARED as they apply to the row. A `rank` of -1 is a qualifier that the block cannot have. */
export function findCell(view: DataView, row: number, rank: number, dictionary: Dictionary, commitTime: number, found: FoundCell): number {
  const cleared = readElement(view, 0, layout.CLEARED, row) * ROW_CLEARED;
  if (rank < 0) return cleared;
  let low = firstCellOf(view, 0, row);
  for (let high = low + readElement(view, 0, layout.CELL_COUNTS, row); low < high; ) {
    const cell = (low + high) >> 1;
    const order = dictionary.ranks[readElement(view, 0, layout.QUALIFIER_IDS, cell)] - rank;
    if (order < 0) {
      low = cell + 1;
    } else if (order > 0) {
      high = cell;
    } else {
      found.kind = readElement(view, 0, layout.KINDS, cell);
      found.value = valueOfCode(view, 0, readElement(view, 0, layout.VALUE_CODES, cell));
      found.time = dictionary.timeOf(readElement(view, 0, layout.TIME_IDS, cell), commitTime);
      found.column = found.kind === COMPOUND ? readCompound(view, 0, found.value, commitTime) : undefined;
      return cleared | HAS_CELL;
    }
  }
  return cleared;
}

export function valueOfCode(view: DataView, base: number, code: number): number {
  const flags = view.getUint8(base + layout.FLAGS);
  const exception = code - view.getInt32(base + layout.FIRST_EXCEPTION_CODE, true);
  if (exception < 0) return flags & layout.ZIGZAG ? (code >> 1) ^ -(code & 1) : code;
  const exceptions = base + view.getInt32(base + layout.EXCEPTIONS_OFFSET, true);
  return flags & layout.WIDE_EXCEPTIONS ? view.getFloat64(exceptions + 8 * exception, true) : view.getInt32(exceptions + 4 * exception, true);
}

export function readCompound(view: DataView, base: number, index: number, commitTime: number): Column {
  const entry = base + view.getUint32(base + layout.COMPOUNDS_OFFSET, true) + 4 * index;
  const start = view.getUint32(entry, true);
  return unpackColumn(Buffer.from(view.buffer, view.byteOffset + base + start, view.getUint32(entry + 4, true) - start), commitTime);
}
