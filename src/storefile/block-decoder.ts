// Decodes some or all rows of a block into a batch.
import { copyBytes, type Slab } from '../base/bytes.js';
import type { CellBatch } from '../cell/batch.js';
import { COMPOUND, PUT } from '../cell/column.js';
import * as layout from './block-layout.js';
import { BUNDLE_ROWS, BUNDLE_SHIFT, constantOf, MAX_BLOCK_CELLS, readElement, unpackList } from './block-layout.js';
import { firstCellOf, firstKeysOf, readCompound, suffixesOf, valueOfCode } from './block-search.js';
import type { Dictionary } from './dictionary.js';

const scratch = new Int32Array(MAX_BLOCK_CELLS);

export function rowCountOf(view: DataView, base: number): number {
  return view.getUint16(base + layout.ROW_COUNT, true);
}

/** Fills the batch with the rows from `firstRow` up to `endRow`, of which there is at least one. */
export function decodeBlock(view: DataView, base: number, firstRow: number, endRow: number, dictionary: Dictionary, commitTime: number, batch: CellBatch): void {
  const rowCount = endRow - firstRow;
  batch.reset(dictionary.qualifiers);
  batch.reserve(rowCount, 0);
  batch.rowCount = rowCount;
  decodeKeys(view, base, firstRow, rowCount, batch);
  unpackList(view, base, layout.CLEARED, firstRow, rowCount, batch.cleared);
  const cellCount = decodeCellOffsets(view, base, firstRow, rowCount, batch.cellOffsets);

  const firstCell = firstCellOf(view, base, firstRow);
  batch.reserve(0, cellCount);
  batch.cellCount = cellCount;
  decodeRanks(view, base, firstCell, cellCount, dictionary, batch.ranks);
  decodeValues(view, base, firstCell, cellCount, batch.values);
  decodeTimes(view, base, firstCell, cellCount, dictionary, commitTime, batch.times);
  unpackList(view, base, layout.KINDS, firstCell, cellCount, batch.kinds);

  const highestKind = view.getUint16(base + layout.KINDS + 2, true) + (1 << view.getUint8(base + layout.KINDS + 4)) - 1;
  batch.isPlain = highestKind <= PUT && constantOf(view, base, layout.CLEARED) === 0;
  if (highestKind < COMPOUND) return;
  for (let cell = 0; cell < cellCount; cell++) {
    if (batch.kinds[cell] === COMPOUND) batch.values[cell] = batch.columns.push(readCompound(view, base, batch.values[cell], commitTime)) - 1;
  }
}

function decodeKeys(view: DataView, base: number, firstRow: number, rowCount: number, batch: CellBatch): void {
  const { keys, keyOffsets, shared } = batch;
  let at = decodeKey(view, base, firstRow, keys);
  unpackList(view, base, layout.SHARED_LENGTHS, firstRow, rowCount, shared);
  unpackList(view, base, layout.SUFFIX_LENGTHS, firstRow, rowCount, scratch);
  let end = (keyOffsets[1] = keys.length);
  for (let row = 1; row < rowCount; row++) keyOffsets[row + 1] = end += shared[row] + scratch[row];
  keys.reserve((keys.length = end));
  const target = keys.view;
  const firstKeys = firstKeysOf(view, base);
  for (let row = 1; row < rowCount; row++) {
    const previous = keyOffsets[row - 1];
    const start = keyOffsets[row];
    // A bundle's first key is read from its own place, and there its suffix is the last of its bytes.
    const isFirst = ((firstRow + row) & (BUNDLE_ROWS - 1)) === 0;
    const suffixEnd = isFirst ? firstKeys + readElement(view, base, layout.BUNDLE_FIRST_KEYS, ((firstRow + row) >> BUNDLE_SHIFT) + 1) : (at += scratch[row]);
    copyBytes(target, previous, previous + shared[row], target, start);
    copyBytes(view, suffixEnd - scratch[row], suffixEnd, target, start + shared[row]);
  }
}

/** Builds one row's key in the slab, from its bundle's first. Returns where the next suffix is. */
function decodeKey(view: DataView, base: number, row: number, key: Slab): number {
  const bundle = row >> BUNDLE_SHIFT;
  const firstKeys = firstKeysOf(view, base);
  key.length = 0;
  key.append(view, base + view.getUint16(base + layout.PREFIX_OFFSET, true), firstKeys);
  key.append(view, firstKeys + readElement(view, base, layout.BUNDLE_FIRST_KEYS, bundle), firstKeys + readElement(view, base, layout.BUNDLE_FIRST_KEYS, bundle + 1));
  let at = suffixesOf(view, base, bundle);
  for (let next = (bundle << BUNDLE_SHIFT) + 1; next <= row; next++) {
    key.length = readElement(view, base, layout.SHARED_LENGTHS, next);
    key.append(view, at, (at += readElement(view, base, layout.SUFFIX_LENGTHS, next)));
  }
  return at;
}

function decodeCellOffsets(view: DataView, base: number, firstRow: number, rowCount: number, cellOffsets: Int32Array): number {
  unpackList(view, base, layout.CELL_COUNTS, firstRow, rowCount, scratch);
  let cellCount = 0;
  for (let row = 0; row < rowCount; row++) cellOffsets[row + 1] = cellCount += scratch[row];
  return cellCount;
}

function decodeRanks(view: DataView, base: number, first: number, count: number, dictionary: Dictionary, ranks: Int32Array): void {
  const rankOfId = dictionary.ranks;
  unpackList(view, base, layout.QUALIFIER_IDS, first, count, ranks);
  if (!dictionary.idsAreRanks) for (let cell = 0; cell < count; cell++) ranks[cell] = rankOfId[ranks[cell]];
}

function decodeValues(view: DataView, base: number, first: number, count: number, values: Float64Array): void {
  unpackList(view, base, layout.VALUE_CODES, first, count, scratch);
  const firstExceptionCode = view.getInt32(base + layout.FIRST_EXCEPTION_CODE, true);
  const zigzag = view.getUint8(base + layout.FLAGS) & layout.ZIGZAG;
  for (let cell = 0; cell < count; cell++) {
    const code = scratch[cell];
    if (code < firstExceptionCode) values[cell] = (code >> zigzag) ^ -(code & zigzag);
    else values[cell] = valueOfCode(view, base, code);
  }
}

function decodeTimes(view: DataView, base: number, first: number, count: number, dictionary: Dictionary, commitTime: number, times: Float64Array): void {
  const onlyId = constantOf(view, base, layout.TIME_IDS);
  if (onlyId >= 0) {
    times.fill(dictionary.timeOf(onlyId, commitTime), 0, count);
    return;
  }
  unpackList(view, base, layout.TIME_IDS, first, count, scratch);
  for (let cell = 0; cell < count; cell++) times[cell] = dictionary.timeOf(scratch[cell], commitTime);
}
