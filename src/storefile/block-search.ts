// Finds a row or a cell in a block without decoding it.
import { compareBytes, sharedLength, type Slab } from '../base/bytes.js';
import { type Column, COMPOUND, unpackColumn } from '../cell/column.js';
import { type FoundCell, HAS_CELL, ROW_CLEARED } from '../cell/fold.js';
import * as layout from './block-layout.js';
import { BUNDLE_ROWS, BUNDLE_SHIFT, readElement, touchElement } from './block-layout.js';
import type { Dictionary } from './dictionary.js';

// A search would wait for memory at each line that it finds from the one before. So it reads a byte from each line
// that it is about to need, and then waits for them all together. The bytes go here, or the reads would be dropped.
const touched = new Int32Array(1);
const LINE_BYTES = 64;

export function firstKeysOf(view: DataView, base: number): number {
  return base + view.getUint16(base + layout.PREFIX_OFFSET, true) + view.getUint16(base + layout.PREFIX_LENGTH, true);
}

export function suffixesOf(view: DataView, base: number, bundle: number): number {
  return base + view.getUint16(base + layout.SUFFIXES_OFFSET, true) + readElement(view, base, layout.BUNDLE_SUFFIXES, bundle);
}

/** Fetches the header and the first keys of a block that has a view of its own. */
export function touchHead(view: DataView, lengthBytes: number): void {
  if (lengthBytes <= 5 * LINE_BYTES) return;
  const first = view.getUint8(0) | view.getUint8(LINE_BYTES) | view.getUint8(2 * LINE_BYTES);
  touched[0] = first | view.getUint8(3 * LINE_BYTES) | view.getUint8(4 * LINE_BYTES) | view.getUint8(5 * LINE_BYTES);
}

/** The last bundle whose first key is not above the key, or -1. It also fetches what a search of that bundle will read. */
export function seekBundle(view: DataView, base: number, key: Slab): number {
  const prefix = base + view.getUint16(base + layout.PREFIX_OFFSET, true);
  const firstKeys = firstKeysOf(view, base);
  const prefixLength = firstKeys - prefix;
  let high = (view.getUint16(base + layout.ROW_COUNT, true) - 1) >> BUNDLE_SHIFT;
  const order = compareBytes(view, prefix, firstKeys, key.view, 0, Math.min(prefixLength, key.length));
  if (order !== 0) return order > 0 ? -1 : high;
  let bundle = -1;
  while (bundle < high) {
    const middle = (bundle + high + 1) >> 1;
    const start = firstKeys + readElement(view, base, layout.BUNDLE_FIRST_KEYS, middle);
    const end = firstKeys + readElement(view, base, layout.BUNDLE_FIRST_KEYS, middle + 1);
    const isAbove = compareBytes(key.view, prefixLength, key.length, view, start, end) >> 31;
    high ^= (high ^ (middle - 1)) & isAbove;
    bundle ^= (bundle ^ middle) & ~isAbove;
  }
  if (bundle >= 0) touchBundle(view, base, bundle);
  return bundle;
}

function touchBundle(view: DataView, base: number, bundle: number): void {
  const row = bundle << BUNDLE_SHIFT;
  const cell = readElement(view, base, layout.BUNDLE_CELLS, bundle);
  const suffixes = suffixesOf(view, base, bundle);
  const end = base + view.getInt32(base + layout.EXCEPTIONS_OFFSET, true);
  const ofKeys = view.getUint8(suffixes) | (suffixes + 2 * LINE_BYTES < end ? view.getUint8(suffixes + LINE_BYTES) | view.getUint8(suffixes + 2 * LINE_BYTES) : 0);
  const ofRows = touchElement(view, base, layout.SHARED_LENGTHS, row) | touchElement(view, base, layout.SUFFIX_LENGTHS, row) | touchElement(view, base, layout.CELL_COUNTS, row);
  const values = base + view.getUint16(base + layout.VALUE_CODES, true) + ((cell * view.getUint8(base + layout.VALUE_CODES + 4)) >> 3);
  touched[0] = ofKeys | ofRows | touchElement(view, base, layout.QUALIFIER_IDS, cell) | view.getUint8(values) | (values + LINE_BYTES < end ? view.getUint8(values + LINE_BYTES) : 0);
}

/** Returns twice the index of the first row that is not less than the key, plus one if it is the key. */
export function seekRow(view: DataView, base: number, key: Slab, bundle: number = seekBundle(view, base, key)): number {
  if (bundle < 0) return 0;
  const keyView = key.view;
  const keyLength = key.length;
  const rowCount = view.getUint16(base + layout.ROW_COUNT, true);
  const prefix = base + view.getUint16(base + layout.PREFIX_OFFSET, true);
  const firstKeys = firstKeysOf(view, base);
  let matched = sharedLength(view, prefix, keyView, 0, Math.min(firstKeys - prefix, keyLength));
  if (matched < firstKeys - prefix) return rowCount * 2;
  const endRow = Math.min(rowCount, (bundle + 1) << BUNDLE_SHIFT);
  let row = bundle << BUNDLE_SHIFT;
  let at = firstKeys + readElement(view, base, layout.BUNDLE_FIRST_KEYS, bundle);
  let length = firstKeys + readElement(view, base, layout.BUNDLE_FIRST_KEYS, bundle + 1) - at;
  // `matched` is how much of the key the row before has. A row that shares more with that row is still too small,
  // and one that shares less is too large, so only a row that shares just that much needs its bytes read.
  for (let next = suffixesOf(view, base, bundle); ; ) {
    const same = sharedLength(view, at, keyView, matched, Math.min(length, keyLength - matched));
    matched += same;
    if (matched === keyLength) return row * 2 + (same === length ? 1 : 0);
    if (same < length && view.getUint8(at + same) > keyView.getUint8(matched)) return row * 2;
    for (let shared = matched + 1; shared > matched; next += length) {
      if (++row === endRow || (shared = readElement(view, base, layout.SHARED_LENGTHS, row)) < matched) return row * 2;
      length = readElement(view, base, layout.SUFFIX_LENGTHS, row);
      at = next;
    }
  }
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
