// Finds a row or a cell in a block without decoding it.
import { compareBytes, headOf, least, sharedLength, type Slab } from '../base/bytes.js';
import { type Column, COMPOUND, unpackColumn } from '../cell/column.js';
import { type FoundCell, HAS_CELL, ROW_CLEARED } from '../cell/fold.js';
import * as layout from './block-layout.js';
import { bitsAt, BUNDLE_ROWS, BUNDLE_SHIFT, listMinimum, listStart, listWidth, readElement } from './block-layout.js';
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

/** The last bundle whose first key is not above the key, or -1. */
export function seekBundle(view: DataView, base: number, key: Slab): number {
  const prefix = base + view.getUint16(base + layout.PREFIX_OFFSET, true);
  const firstKeys = firstKeysOf(view, base);
  const prefixLength = firstKeys - prefix;
  let high = (view.getUint16(base + layout.ROW_COUNT, true) - 1) >> BUNDLE_SHIFT;
  const order = compareBytes(view, prefix, firstKeys, key.view, 0, Math.min(prefixLength, key.length));
  if (order !== 0) return order > 0 ? -1 : high;
  const starts = listStart(view, base, layout.BUNDLE_FIRST_KEYS);
  const width = listWidth(view, base, layout.BUNDLE_FIRST_KEYS);
  const head = headOf(key.view, prefixLength, key.length);
  let bundle = -1;
  while (bundle < high) {
    const middle = (bundle + high + 1) >> 1;
    const start = firstKeys + bitsAt(view, starts, width, middle);
    const end = firstKeys + bitsAt(view, starts, width, middle + 1);
    const isAbove = (head - headOf(view, start, end) || compareBytes(key.view, prefixLength, key.length, view, start, end)) >> 31;
    high ^= (high ^ (middle - 1)) & isAbove;
    bundle ^= (bundle ^ middle) & ~isAbove;
  }
  return bundle;
}

/** Fetches the lines that a search of the bundle is most likely to read, in a block that has a view of its own. */
export function touchBundle(view: DataView, bundle: number, lastByte: number): void {
  const row = bundle << BUNDLE_SHIFT;
  const cell = readElement(view, 0, layout.BUNDLE_CELLS, bundle);
  const ofRows = touchElement(view, layout.SHARED_LENGTHS, row) | touchElement(view, layout.SUFFIX_LENGTHS, row) | touchElement(view, layout.CELL_COUNTS, row);
  const suffixes = suffixesOf(view, 0, bundle);
  const ofKeys = view.getUint8(suffixes) | view.getUint8(least(suffixes + LINE_BYTES, lastByte)) | view.getUint8(least(suffixes + 2 * LINE_BYTES, lastByte));
  touched[0] = ofRows | ofKeys | touchElement(view, layout.QUALIFIER_IDS, cell) | touchElement(view, layout.VALUE_CODES, cell);
}

function touchElement(view: DataView, list: number, index: number): number {
  return view.getUint8(listStart(view, 0, list) + (Math.imul(index, listWidth(view, 0, list)) >> 3));
}

/** Returns twice the index of the first row that is not less than the key, plus one if it is the key. */
export function seekRow(view: DataView, base: number, key: Slab, bundle: number = seekBundle(view, base, key)): number {
  if (bundle < 0) return 0;
  const keyView = key.view;
  const keyLength = key.length;
  const rowCount = view.getUint16(base + layout.ROW_COUNT, true);
  const prefix = base + view.getUint16(base + layout.PREFIX_OFFSET, true);
  const firstKeys = firstKeysOf(view, base);
  let matched = sharedLength(view, prefix, keyView, 0, least(firstKeys - prefix, keyLength));
  if (matched < firstKeys - prefix) return rowCount * 2;
  const endRow = Math.min(rowCount, (bundle + 1) << BUNDLE_SHIFT);
  let row = bundle << BUNDLE_SHIFT;
  let at = firstKeys + readElement(view, base, layout.BUNDLE_FIRST_KEYS, bundle);
  let length = firstKeys + readElement(view, base, layout.BUNDLE_FIRST_KEYS, bundle + 1) - at;
  const sharedStart = listStart(view, base, layout.SHARED_LENGTHS);
  const sharedWidth = listWidth(view, base, layout.SHARED_LENGTHS);
  const leastShared = listMinimum(view, base, layout.SHARED_LENGTHS);
  const lengthStart = listStart(view, base, layout.SUFFIX_LENGTHS);
  const lengthWidth = listWidth(view, base, layout.SUFFIX_LENGTHS);
  const leastLength = listMinimum(view, base, layout.SUFFIX_LENGTHS);
  // `matched` is how much of the key the row before has. A row that shares more with that row is still too small,
  // and one that shares less is too large, so only a row that shares just that much needs its bytes read.
  for (let next = suffixesOf(view, base, bundle); ; ) {
    const same = sharedLength(view, at, keyView, matched, least(length, keyLength - matched));
    matched += same;
    if (matched === keyLength) return row * 2 + (same === length ? 1 : 0);
    if (same < length && view.getUint8(at + same) > keyView.getUint8(matched)) return row * 2;
    for (let shared = matched + 1; shared > matched; next += length) {
      if (++row === endRow || (shared = leastShared + bitsAt(view, sharedStart, sharedWidth, row)) < matched) return row * 2;
      length = leastLength + bitsAt(view, lengthStart, lengthWidth, row);
      at = next;
    }
  }
}

export function firstCellOf(view: DataView, base: number, row: number): number {
  const minimum = listMinimum(view, base, layout.CELL_COUNTS);
  const width = listWidth(view, base, layout.CELL_COUNTS);
  if (width === 0) return row * minimum;
  const start = listStart(view, base, layout.CELL_COUNTS);
  let cell = readElement(view, base, layout.BUNDLE_CELLS, row >> BUNDLE_SHIFT) + minimum * (row & (BUNDLE_ROWS - 1));
  for (let before = row & ~(BUNDLE_ROWS - 1); before < row; before++) cell += bitsAt(view, start, width, before);
  return cell;
}

/** Returns HAS_CELL and ROW_CLEARED as they apply to the row. A `rank` of -1 is a qualifier that the block cannot have. */
export function findCell(view: DataView, row: number, rank: number, dictionary: Dictionary, commitTime: number, found: FoundCell): number {
  const cleared = readElement(view, 0, layout.CLEARED, row) * ROW_CLEARED;
  let count = readElement(view, 0, layout.CELL_COUNTS, row);
  if (rank < 0 || count === 0) return cleared;
  const { ranks } = dictionary;
  const start = listStart(view, 0, layout.QUALIFIER_IDS);
  const width = listWidth(view, 0, layout.QUALIFIER_IDS);
  const minimum = listMinimum(view, 0, layout.QUALIFIER_IDS);
  let cell = firstCellOf(view, 0, row);
  // The last cell whose rank is not above the one sought, found with no branch on a comparison.
  for (let half = count >> 1; half > 0; half = (count -= half) >> 1) cell += half & ((ranks[minimum + bitsAt(view, start, width, cell + half)] - rank - 1) >> 31);
  if (ranks[minimum + bitsAt(view, start, width, cell)] !== rank) return cleared;
  found.kind = readElement(view, 0, layout.KINDS, cell);
  found.value = valueOfCode(view, 0, readElement(view, 0, layout.VALUE_CODES, cell));
  found.time = dictionary.timeOf(readElement(view, 0, layout.TIME_IDS, cell), commitTime);
  found.column = found.kind === COMPOUND ? readCompound(view, 0, found.value, commitTime) : undefined;
  return cleared | HAS_CELL;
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
