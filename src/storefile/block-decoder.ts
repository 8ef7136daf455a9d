// Decodes some or all rows of a block into a batch.
import { copyBytes, type Slab } from '../base/bytes.js';
import type { CellBatch } from '../cell/batch.js';
import { COMPOUND, PUT } from '../cell/column.js';
import * as layout from './block-layout.js';
import { bitsAt, BUNDLE_ROWS, BUNDLE_SHIFT, constantOf, listMinimum, listStart, listWidth, MAX_BLOCK_CELLS, readElement, unpackList } from './block-layout.js';
import { firstCellOf, firstKeysOf, readCompound, suffixesOf, valueOfCode } from './block-search.js';
import type { Dictionary } from './dictionary.js';

const scratch = new Int32Array(MAX_BLOCK_CELLS);
const EMPTY_VIEW = new DataView(new ArrayBuffer(0));

export function rowCountOf(view: DataView, base: number): number {
  return view.getUint16(base + layout.ROW_COUNT, true);
}

function highestKind(view: DataView, base: number): number {
  return listMinimum(view, base, layout.KINDS) + (1 << listWidth(view, base, layout.KINDS)) - 1;
}

function isPlain(view: DataView, base: number): boolean {
  return highestKind(view, base) <= PUT && constantOf(view, base, layout.CLEARED) === 0;
}

/** Some rows of a block, decoded into a batch in parts, so that a sum need not pay for keys and times. `decodeValues` comes first. */
export class BlockDecoder {
  private readonly batch: CellBatch;
  private view: DataView = EMPTY_VIEW;
  private base = 0;
  private firstRow = 0;
  private firstCell = 0;

  constructor(batch: CellBatch) {
    this.batch = batch;
  }

  /** Starts the batch with the rows from `firstRow` up to `endRow`, of which there is at least one. */
  decodeValues(view: DataView, base: number, firstRow: number, endRow: number, dictionary: Dictionary): void {
    const { batch } = this;
    this.view = view;
    this.base = base;
    this.firstRow = firstRow;
    this.firstCell = firstRow === 0 ? 0 : firstCellOf(view, base, firstRow);
    batch.reset(dictionary.qualifiers);
    batch.reserve(endRow - firstRow, 0);
    batch.rowCount = endRow - firstRow;
    batch.cellCount = decodeCellOffsets(view, base, firstRow, batch.rowCount, batch.cellOffsets);
    batch.reserve(0, batch.cellCount);
    decodeValues(view, base, this.firstCell, batch.cellCount, batch.values);
    batch.isPlain = isPlain(view, base);
  }

  /** In place of all else: makes the batch one cell with the whole block's sum. Returns false if the header cannot give that. */
  decodeSum(view: DataView, base: number): boolean {
    const { batch } = this;
    const sum = view.getFloat64(base + layout.VALUE_SUM, true);
    if (Number.isNaN(sum) || !isPlain(view, base)) return false;
    batch.reset(batch.qualifiers);
    batch.addCell(0, PUT, sum, 0);
    batch.cellOffsets[1] = batch.rowCount = 1;
    return true;
  }

  decodeRanks({ ranks: rankOfId, idsAreRanks }: Dictionary): void {
    const { ranks, cellCount } = this.batch;
    if (idsAreRanks) unpackList(this.view, this.base, layout.QUALIFIER_IDS, this.firstCell, cellCount, ranks);
    else unpackAndMap(this.view, this.base, this.firstCell, cellCount, rankOfId, ranks);
  }

  decodeKeys(): void {
    decodeKeys(this.view, this.base, this.firstRow, this.batch.rowCount, this.batch);
  }

  /** Times, kinds, deletes and compound cells. */
  decodeRest(dictionary: Dictionary, commitTime: number): void {
    const { view, base, firstCell, batch } = this;
    const { kinds, values, cellCount } = batch;
    unpackList(view, base, layout.CLEARED, this.firstRow, batch.rowCount, batch.cleared);
    unpackList(view, base, layout.KINDS, firstCell, cellCount, kinds);
    decodeTimes(view, base, firstCell, cellCount, dictionary, commitTime, batch.times);
    if (highestKind(view, base) < COMPOUND) return;
    for (let cell = 0; cell < cellCount; cell++) {
      if (kinds[cell] === COMPOUND) values[cell] = batch.columns.push(readCompound(view, base, values[cell], commitTime)) - 1;
    }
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
  const start = listStart(view, base, layout.CELL_COUNTS);
  const width = listWidth(view, base, layout.CELL_COUNTS);
  const minimum = listMinimum(view, base, layout.CELL_COUNTS);
  let cellCount = 0;
  for (let row = 0; row < rowCount; row++) cellOffsets[row + 1] = cellCount = (cellCount + minimum + bitsAt(view, start, width, (firstRow + row) | 0)) | 0;
  return cellCount;
}

function unpackAndMap(view: DataView, base: number, first: number, count: number, rankOfId: Int32Array, ranks: Int32Array): void {
  const start = listStart(view, base, layout.QUALIFIER_IDS);
  const width = listWidth(view, base, layout.QUALIFIER_IDS);
  const minimum = listMinimum(view, base, layout.QUALIFIER_IDS);
  for (let cell = 0; cell < count; cell++) ranks[cell] = rankOfId[minimum + bitsAt(view, start, width, (first + cell) | 0)];
}

function decodeValues(view: DataView, base: number, first: number, count: number, values: Float64Array): void {
  const start = listStart(view, base, layout.VALUE_CODES);
  const width = listWidth(view, base, layout.VALUE_CODES);
  const firstExceptionCode = view.getInt32(base + layout.FIRST_EXCEPTION_CODE, true);
  const zigzag = view.getUint8(base + layout.FLAGS) & layout.ZIGZAG;
  let exceptionCount = 0;
  // Exceptions fall at random, so they are noted without a branch and put right afterwards.
  for (let cell = 0; cell < count; cell++) {
    const code = bitsAt(view, start, width, (first + cell) | 0);
    values[cell] = (code >> zigzag) ^ (0 - (code & zigzag));
    scratch[exceptionCount] = cell;
    exceptionCount = (exceptionCount + ((firstExceptionCode - 1 - code) >>> 31)) | 0;
  }
  for (let index = 0; index < exceptionCount; index++) values[scratch[index]] = valueOfCode(view, base, bitsAt(view, start, width, first + scratch[index]));
}

function decodeTimes(view: DataView, base: number, first: number, count: number, dictionary: Dictionary, commitTime: number, times: Float64Array): void {
  const start = listStart(view, base, layout.TIME_IDS);
  const width = listWidth(view, base, layout.TIME_IDS);
  const minimum = listMinimum(view, base, layout.TIME_IDS);
  if (width > 0) for (let cell = 0; cell < count; cell++) times[cell] = dictionary.timeOf(minimum + bitsAt(view, start, width, (first + cell) | 0), commitTime);
  else times.fill(dictionary.timeOf(minimum, commitTime), 0, count);
}
