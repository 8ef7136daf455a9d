import { copyBytes, least, sharedLength, Slab } from '../base/bytes.js';
import type { CellBatch } from '../cell/batch.js';
import { type Column, COMPOUND, packColumn } from '../cell/column.js';
import * as layout from './block-layout.js';
import { BUNDLE_ROWS, BUNDLE_SHIFT, MAX_BLOCK_CELLS, MAX_BLOCK_ROWS, MAX_WIDTH, packList } from './block-layout.js';
import type { DictionaryBuilder } from './dictionary.js';

/** A block is closed at about this size. Larger ones slow a get that misses the cache, and smaller ones everything else. */
const TARGET_BYTES = 4096;
const MAX_DECODED_KEY_BYTES = 64 << 10;
/** Values from here on are always exceptions. */
const LARGEST_CODED = 1 << (MAX_WIDTH - 1);
const MOST_LIST_BYTES = layout.HEADER_BYTES + 4 * (4 * MAX_BLOCK_CELLS + 6 * MAX_BLOCK_ROWS);

// V8 reaches into a constant array with fewer steps, so all encoders share what only `encode` uses.
const CODES = newList(MAX_BLOCK_CELLS);
const EXCEPTIONS = new Float64Array(MAX_BLOCK_CELLS);
const COUNTS_BY_WIDTH = new Int32Array(33);

/** With the spare element that `packList` needs. */
function newList(length: number): Int32Array {
  return new Int32Array(length + 1);
}

/** Collects the rows and cells of one block. Rows come first, and then their cells, each in a flat loop. */
export class BlockEncoder {
  rowCount = 0;
  cellCount = 0;
  /** The key of the last row, also of the block before while this one is empty. */
  readonly lastKey = new Slab();

  /** The first key of each bundle, whole, and what each other key adds to the one before it. */
  private readonly firstKeys = new Slab(TARGET_BYTES);
  private readonly suffixes = new Slab(2 * TARGET_BYTES);
  private readonly sharedLengths = newList(MAX_BLOCK_ROWS);
  private readonly suffixLengths = newList(MAX_BLOCK_ROWS);
  private readonly cleared = newList(MAX_BLOCK_ROWS);
  private readonly firstCells = newList(MAX_BLOCK_ROWS);
  private readonly bundleFirstKeys = newList((MAX_BLOCK_ROWS >> BUNDLE_SHIFT) + 1);
  private readonly bundleSuffixes = newList(MAX_BLOCK_ROWS >> BUNDLE_SHIFT);
  private readonly bundleCells = newList(MAX_BLOCK_ROWS >> BUNDLE_SHIFT);
  private prefixLength = 0;
  private keyBytes = 0;
  private anyCleared = 0;

  private readonly qualifierIds = newList(MAX_BLOCK_CELLS);
  private readonly timeIds = newList(MAX_BLOCK_CELLS);
  private readonly kinds = newList(MAX_BLOCK_CELLS);
  private readonly values = new Float64Array(MAX_BLOCK_CELLS);
  /** Zero while all cells have one kind and one time, as a load's do, which saves looking through those two lists. */
  private variety = 0;
  private exceptionCount = 0;
  private compounds: Buffer[] = [];
  private compoundBytes = 0;

  /** Whether a row of this many cells should go to the next block, if the rows so far have `cellCount`. */
  isFullFor(cells: number, cellCount: number): boolean {
    const isLarge = this.firstKeys.length + this.suffixes.length + this.compoundBytes + 2 * cellCount + this.rowCount >= TARGET_BYTES || this.keyBytes >= MAX_DECODED_KEY_BYTES;
    return isLarge || this.rowCount === MAX_BLOCK_ROWS || cellCount + cells >= MAX_BLOCK_CELLS;
  }

  /** Whether the block should end even in the middle of a row. */
  get isOverfull(): boolean {
    return this.cellCount === MAX_BLOCK_CELLS || this.compoundBytes >= 4 * TARGET_BYTES;
  }

  /** Adds the first row, and those after it up to `end` that fit with their cells. Returns the next row. */
  addRows({ keys: { view }, keyOffsets, cellOffsets, cleared }: CellBatch, first: number, end: number): number {
    const { lastKey } = this;
    const cellShift = this.cellCount - cellOffsets[first];
    let row = first;
    let shared = sharedLength(lastKey.view, 0, view, keyOffsets[row], least(lastKey.length, keyOffsets[row + 1] - keyOffsets[row]));
    for (;;) {
      const start = keyOffsets[row];
      const next = keyOffsets[row + 1];
      this.addRow(view, start, next, shared, cleared[row], cellShift + cellOffsets[row]);
      if (++row === end || this.isFullFor(cellOffsets[row + 1] - cellOffsets[row], cellShift + cellOffsets[row])) break;
      shared = sharedLength(view, start, view, next, least(next - start, keyOffsets[row + 1] - next));
    }
    lastKey.length = 0;
    lastKey.append(view, keyOffsets[row - 1], keyOffsets[row]);
    return row;
  }

  /** Starts an empty block with the last row of the one before. */
  repeatLastRow(cleared: number): void {
    this.addRow(this.lastKey.view, 0, this.lastKey.length, 0, cleared, 0);
  }

  private addRow(view: DataView, start: number, end: number, shared: number, cleared: number, firstCell: number): void {
    const row = this.rowCount++;
    if (row === 0) this.prefixLength = end - start;
    else if (shared < this.prefixLength) this.prefixLength = shared;
    if ((row & (BUNDLE_ROWS - 1)) === 0) this.startBundle(row >> BUNDLE_SHIFT, view, start, end, firstCell);
    else this.suffixes.append(view, start + shared, end);
    this.sharedLengths[row] = shared;
    this.suffixLengths[row] = end - start - shared;
    this.cleared[row] = cleared;
    this.anyCleared |= cleared;
    this.firstCells[row] = firstCell;
    this.keyBytes += end - start;
  }

  private startBundle(bundle: number, view: DataView, start: number, end: number, firstCell: number): void {
    this.firstKeys.append(view, start, end);
    this.bundleFirstKeys[bundle + 1] = this.firstKeys.length;
    this.bundleSuffixes[bundle] = this.suffixes.length;
    this.bundleCells[bundle] = firstCell;
  }

  /** Adds cells up to `end` while there is room, and stops after a compound one, which may be large. Returns the next cell. */
  addCells(batch: CellBatch, first: number, end: number, dictionary: DictionaryBuilder): number {
    const shift = this.cellCount - first;
    end = Math.min(end, MAX_BLOCK_CELLS - shift);
    if (batch.columns.length > 0) end = afterCompound(batch.kinds, first, end);
    this.values.set(batch.values.subarray(first, end), this.cellCount);
    if (batch.kinds[end - 1] === COMPOUND) this.values[shift + end - 1] = this.addCompound(batch.columns[batch.values[end - 1]]);
    if (batch.isUniform) this.fillKindsAndTimes(batch.kinds[0], dictionary.timeId(batch.times[0]), shift + end);
    else this.addKindsAndTimes(batch, first, end, dictionary);
    dictionary.findIds(batch.ranks, first, end, this.qualifierIds, shift);
    this.cellCount = shift + end;
    return end;
  }

  private fillKindsAndTimes(kind: number, timeId: number, end: number): void {
    this.variety |= (kind ^ this.kinds.fill(kind, this.cellCount, end)[0]) | (timeId ^ this.timeIds.fill(timeId, this.cellCount, end)[0]);
  }

  private addKindsAndTimes(batch: CellBatch, first: number, end: number, dictionary: DictionaryBuilder): void {
    const { timeIds, kinds } = this;
    const { kinds: batchKinds, times } = batch;
    const shift = this.cellCount - first;
    const firstKind = this.cellCount > 0 ? kinds[0] : batchKinds[first];
    const firstTimeId = this.cellCount > 0 ? timeIds[0] : dictionary.timeId(times[first]);
    let { variety } = this;
    for (let cell = first; cell < end; cell++) {
      const kind = (kinds[(shift + cell) | 0] = batchKinds[cell]);
      const timeId = (timeIds[(shift + cell) | 0] = dictionary.timeId(times[cell]));
      variety |= (kind ^ firstKind) | (timeId ^ firstTimeId);
    }
    this.variety = variety;
  }

  /** Returns the value that the cell is to have. */
  private addCompound(column: Column): number {
    const packed = packColumn(column);
    this.compoundBytes += packed.length;
    return this.compounds.push(packed) - 1;
  }

  /** Appends the block to the slab, and starts the next. */
  encode(output: Slab): void {
    const { rowCount, cellCount } = this;
    const base = output.length;
    output.reserve(base + MOST_LIST_BYTES + this.firstKeys.length + this.suffixes.length + 12 * cellCount + this.compoundBytes + 4);
    const view = new DataView(output.view.buffer, base);
    view.setUint16(layout.ROW_COUNT, rowCount, true);
    view.setUint16(layout.CELL_COUNT, cellCount, true);
    view.setUint16(layout.PREFIX_LENGTH, this.prefixLength, true);

    const bundleCount = this.layOutBundles();
    const variedCount = this.variety === 0 ? Math.min(1, cellCount) : cellCount;
    let at = packNarrowest(view, layout.BUNDLE_FIRST_KEYS, layout.HEADER_BYTES, this.bundleFirstKeys, bundleCount + 1);
    at = packNarrowest(view, layout.BUNDLE_SUFFIXES, at, this.bundleSuffixes, bundleCount);
    at = packNarrowest(view, layout.BUNDLE_CELLS, at, this.bundleCells, bundleCount);
    at = this.writeFirstKeys(view, at, bundleCount);
    at = packNarrowest(view, layout.SHARED_LENGTHS, at, this.sharedLengths, rowCount);
    at = packNarrowest(view, layout.SUFFIX_LENGTHS, at, this.suffixLengths, rowCount);
    at = packNarrowest(view, layout.CELL_COUNTS, at, this.countCells(), rowCount);
    at = packNarrowest(view, layout.CLEARED, at, this.cleared, this.anyCleared === 0 ? 1 : rowCount);
    at = packNarrowest(view, layout.QUALIFIER_IDS, at, this.qualifierIds, cellCount);
    at = packList(view, layout.VALUE_CODES, at, CODES, cellCount, 0, this.codeValues(view));
    at = packNarrowest(view, layout.KINDS, at, this.kinds, variedCount);
    at = packNarrowest(view, layout.TIME_IDS, at, this.timeIds, variedCount);
    view.setUint16(layout.SUFFIXES_OFFSET, at, true);
    copyBytes(this.suffixes.view, 0, this.suffixes.length, view, at);
    output.length = base + this.writeCompoundEnds(view, this.writeExceptions(view, at + this.suffixes.length));
    for (const packed of this.compounds) output.appendBytes(packed);

    this.rowCount = this.cellCount = this.firstKeys.length = this.suffixes.length = this.keyBytes = this.compoundBytes = this.variety = this.anyCleared = 0;
    this.compounds = [];
  }

  /** Takes the common prefix, which is known only now, off each bundle's first key. */
  private layOutBundles(): number {
    const { prefixLength } = this;
    const bundleCount = (this.rowCount + BUNDLE_ROWS - 1) >> BUNDLE_SHIFT;
    for (let bundle = 1; bundle <= bundleCount; bundle++) this.bundleFirstKeys[bundle] -= bundle * prefixLength;
    // The first row's two lengths are never read. Its neighbour's cost no more bits in their lists.
    this.sharedLengths[0] = this.rowCount > 1 ? this.sharedLengths[1] : 0;
    this.suffixLengths[0] = this.rowCount > 1 ? this.suffixLengths[1] : 0;
    return bundleCount;
  }

  /** Turns `firstCells` into counts, in place. */
  private countCells(): Int32Array {
    const { firstCells, rowCount } = this;
    firstCells[rowCount] = this.cellCount;
    for (let row = 0; row < rowCount; row++) firstCells[row] = firstCells[row + 1] - firstCells[row];
    return firstCells;
  }

  private writeFirstKeys(view: DataView, at: number, bundleCount: number): number {
    const { bundleFirstKeys: starts, prefixLength, firstKeys } = this;
    view.setUint16(layout.PREFIX_OFFSET, at, true);
    copyBytes(firstKeys.view, 0, prefixLength, view, at);
    for (let bundle = 0; bundle < bundleCount; bundle++) {
      const shift = (bundle + 1) * prefixLength;
      copyBytes(firstKeys.view, shift + starts[bundle], shift + starts[bundle + 1], view, at + prefixLength + starts[bundle]);
    }
    return at + prefixLength + starts[bundleCount];
  }

  /**
   * Turns values into codes, and returns their width. Counts are skewed: most are tiny and a few are huge. So a low
   * code is the value itself, and the highest codes number the exceptions, which are listed in full.
   */
  private codeValues(view: DataView): number {
    const { values, cellCount } = this;
    // Most blocks have no negative value. One that has is coded a second time.
    const flags = codeAndCount(view, values, cellCount, 0);
    if (flags & layout.ZIGZAG) codeAndCount(view, values, cellCount, 1);
    const { width, firstExceptionCode } = chooseWidth(cellCount, flags & layout.WIDE_EXCEPTIONS ? 64 : 32);
    this.exceptionCount = firstExceptionCode === 1 << width ? 0 : moveExceptions(values, cellCount, firstExceptionCode);
    view.setUint8(layout.FLAGS, flags);
    view.setUint32(layout.FIRST_EXCEPTION_CODE, firstExceptionCode, true);
    return width;
  }

  private writeExceptions(view: DataView, at: number): number {
    const isWide = view.getUint8(layout.FLAGS) & layout.WIDE_EXCEPTIONS;
    view.setUint32(layout.EXCEPTIONS_OFFSET, at, true);
    for (let index = 0; index < this.exceptionCount; index++, at += isWide ? 8 : 4) {
      if (isWide) view.setFloat64(at, EXCEPTIONS[index], true);
      else view.setInt32(at, EXCEPTIONS[index], true);
    }
    return at;
  }

  /** Writes where each compound cell starts, and where the last one ends. */
  private writeCompoundEnds(view: DataView, at: number): number {
    view.setUint32(layout.COMPOUNDS_OFFSET, at, true);
    if (this.compounds.length === 0) return at;
    const start = at + 4 * (this.compounds.length + 1);
    let end = start;
    view.setUint32(at, start, true);
    this.compounds.forEach((packed, index) => view.setUint32(at + 4 * (index + 1), (end += packed.length), true));
    return start;
  }
}

function afterCompound(kinds: Int32Array, first: number, end: number): number {
  for (let cell = first; cell < end; cell++) if (kinds[cell] === COMPOUND) return cell + 1;
  return end;
}

/** Fills in the codes, their counts by width and the header's sum, and returns the flags that the values call for. */
function codeAndCount(view: DataView, values: Float64Array, count: number, zigzag: number): number {
  let sum = 0;
  let magnitude = 0;
  let signs = 0;
  let flags = 0;
  COUNTS_BY_WIDTH.fill(0);
  for (let cell = 0; cell < count; cell++) {
    const value = values[cell];
    let code = (value << zigzag) ^ (value >> 31);
    signs |= value;
    if (Math.abs(value) >= LARGEST_CODED >> 1) {
      code = 1 << MAX_WIDTH;
      if ((value | 0) !== value) flags = layout.WIDE_EXCEPTIONS;
    }
    CODES[cell] = code;
    COUNTS_BY_WIDTH[32 - Math.clz32(code)]++;
    sum += value;
    magnitude += Math.abs(value);
  }
  view.setFloat64(layout.VALUE_SUM, magnitude <= Number.MAX_SAFE_INTEGER ? sum : NaN, true);
  return signs < 0 ? flags | layout.ZIGZAG : flags;
}

/** Returns how many there are. */
function moveExceptions(values: Float64Array, count: number, firstExceptionCode: number): number {
  let exceptionCount = 0;
  for (let cell = 0; cell < count; cell++) {
    if (CODES[cell] < firstExceptionCode) continue;
    EXCEPTIONS[exceptionCount] = values[cell];
    CODES[cell] = firstExceptionCode + exceptionCount++;
  }
  return exceptionCount;
}

function packNarrowest(view: DataView, list: number, at: number, values: Int32Array, count: number): number {
  let minimum = count > 0 ? values[0] : 0;
  let most = minimum;
  for (let index = 1; index < count; index++) {
    const value = values[index];
    if (value < minimum) minimum = value;
    if (value > most) most = value;
  }
  return packList(view, list, at, values, count, minimum, 32 - Math.clz32(most - minimum));
}

/** The width that makes codes and exceptions smallest together. */
function chooseWidth(cellCount: number, exceptionBits: number): { width: number; firstExceptionCode: number } {
  let best = { bits: Infinity, width: 0, firstExceptionCode: 0 };
  for (let width = 0, wider = cellCount; width <= MAX_WIDTH; width++) {
    // Codes in the upper half of the range may have to give way to exceptions, so they are counted as such.
    const atRisk = wider;
    wider -= COUNTS_BY_WIDTH[width];
    const exceptions = wider === 0 ? 0 : atRisk;
    const bits = cellCount * width + exceptions * exceptionBits;
    if (exceptions <= (1 << width) >> 1 && bits < best.bits) best = { bits, width, firstExceptionCode: (1 << width) - exceptions };
    if (wider === 0) break;
  }
  return best;
}
