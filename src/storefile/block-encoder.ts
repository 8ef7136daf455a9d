import { copyBytes, sharedLength, Slab } from '../base/bytes.js';
import * as layout from './block-layout.js';
import { BUNDLE_ROWS, BUNDLE_SHIFT, MAX_BLOCK_CELLS, MAX_BLOCK_ROWS, MAX_WIDTH, packList } from './block-layout.js';

/** A block is closed at about this size. Larger ones slow a get that misses the cache, and smaller ones everything else. */
const TARGET_BYTES = 4096;
const MAX_DECODED_KEY_BYTES = 64 << 10;
/** Values from here on are always exceptions. */
const LARGEST_CODED = 1 << (MAX_WIDTH - 1);
const MOST_LIST_BYTES = layout.HEADER_BYTES + 4 * (4 * MAX_BLOCK_CELLS + 6 * MAX_BLOCK_ROWS);

/** Collects the rows and cells of one block. The writer fills the cell arrays itself, in its own loop. */
export class BlockEncoder {
  rowCount = 0;
  cellCount = 0;
  readonly qualifierIds = new Int32Array(MAX_BLOCK_CELLS);
  readonly timeIds = new Int32Array(MAX_BLOCK_CELLS);
  readonly kinds = new Int32Array(MAX_BLOCK_CELLS);
  readonly values = new Float64Array(MAX_BLOCK_CELLS);
  readonly cellCounts = new Int32Array(MAX_BLOCK_ROWS);

  private readonly keys = new Slab(1 << 14);
  private readonly keyOffsets = new Int32Array(MAX_BLOCK_ROWS + 1);
  private readonly sharedLengths = new Int32Array(MAX_BLOCK_ROWS);
  private readonly suffixLengths = new Int32Array(MAX_BLOCK_ROWS);
  private readonly cleared = new Int32Array(MAX_BLOCK_ROWS);
  private readonly bundleKeys = new Int32Array(MAX_BLOCK_ROWS >> BUNDLE_SHIFT);
  private readonly bundleCells = new Int32Array(MAX_BLOCK_ROWS >> BUNDLE_SHIFT);
  private readonly codes = new Int32Array(MAX_BLOCK_CELLS);
  private readonly exceptions = new Float64Array(MAX_BLOCK_CELLS);
  private readonly countsByWidth = new Int32Array(33);
  private exceptionCount = 0;
  private compounds: Buffer[] = [];
  private compoundBytes = 0;
  private suffixBytes = 0;
  private prefixLength = 0;

  /** Whether a row of this many cells should go to the next block. */
  isFullFor(cells: number): boolean {
    const estimatedBytes = this.suffixBytes + this.compoundBytes + 2 * this.cellCount + this.rowCount;
    const isLarge = estimatedBytes >= TARGET_BYTES || this.keys.length >= MAX_DECODED_KEY_BYTES;
    return isLarge || this.rowCount === MAX_BLOCK_ROWS || this.cellCount + Math.max(cells, 1) > MAX_BLOCK_CELLS;
  }

  /** Whether the block should end even in the middle of a row. */
  get isOverfull(): boolean {
    return this.cellCount === MAX_BLOCK_CELLS || this.compoundBytes >= 4 * TARGET_BYTES;
  }

  startRow(view: DataView, start: number, end: number, cleared: number): void {
    const row = this.rowCount++;
    const { keys, keyOffsets } = this;
    const length = end - start;
    const shared = row === 0 ? length : sharedLength(keys.view, keyOffsets[row - 1], view, start, Math.min(length, keys.length - keyOffsets[row - 1]));
    this.prefixLength = row === 0 ? length : Math.min(this.prefixLength, shared);
    this.suffixBytes += length - shared;
    keys.append(view, start, end);
    keyOffsets[row + 1] = keys.length;
    this.sharedLengths[row] = shared;
    this.cleared[row] = cleared;
    this.cellCounts[row] = 0;
  }

  /** Copies the key of the last row. It holds until the next row starts, also across `encode`. */
  copyLastKey(target: Slab): void {
    target.length = 0;
    target.append(this.keys.view, this.keyOffsets[this.rowCount - 1], this.keyOffsets[this.rowCount]);
  }

  /** Keeps a packed Column, and returns the value that its cell is to have. */
  addCompound(packed: Buffer): number {
    this.compoundBytes += packed.length;
    return this.compounds.push(packed) - 1;
  }

  /** Appends the block to the slab, and starts the next. */
  encode(output: Slab): void {
    const { rowCount, cellCount } = this;
    const base = output.length;
    output.reserve(base + MOST_LIST_BYTES + this.keys.length + 12 * cellCount + this.compoundBytes + 4);
    const view = new DataView(output.view.buffer, base);
    view.setUint16(layout.ROW_COUNT, rowCount, true);
    view.setUint16(layout.CELL_COUNT, cellCount, true);
    view.setUint16(layout.PREFIX_LENGTH, this.prefixLength, true);

    const bundleCount = this.layOutBundles();
    let at = packNarrowest(view, layout.BUNDLE_KEYS, layout.HEADER_BYTES, this.bundleKeys, bundleCount);
    at = packNarrowest(view, layout.BUNDLE_CELLS, at, this.bundleCells, bundleCount);
    at = packNarrowest(view, layout.SHARED_LENGTHS, at, this.sharedLengths, rowCount);
    at = packNarrowest(view, layout.SUFFIX_LENGTHS, at, this.suffixLengths, rowCount);
    at = packNarrowest(view, layout.CELL_COUNTS, at, this.cellCounts, rowCount);
    at = packNarrowest(view, layout.CLEARED, at, this.cleared, rowCount);
    at = packNarrowest(view, layout.QUALIFIER_IDS, at, this.qualifierIds, cellCount);
    at = packList(view, layout.VALUE_CODES, at, this.codes, cellCount, 0, this.codeValues(view));
    at = packNarrowest(view, layout.KINDS, at, this.kinds, cellCount);
    at = packNarrowest(view, layout.TIME_IDS, at, this.timeIds, cellCount);
    at = this.writeExceptions(view, this.writeKeys(view, at));
    output.length = base + this.writeCompoundEnds(view, at);
    for (const packed of this.compounds) output.appendBytes(packed);

    this.rowCount = this.cellCount = this.keys.length = this.suffixBytes = this.compoundBytes = 0;
    this.compounds = [];
  }

  private layOutBundles(): number {
    const { sharedLengths, suffixLengths, keyOffsets, cellCounts, rowCount } = this;
    for (let row = 0, keyBytes = 0, cells = 0; row < rowCount; row++) {
      if ((row & (BUNDLE_ROWS - 1)) === 0) {
        sharedLengths[row] = this.prefixLength;
        this.bundleKeys[row >> BUNDLE_SHIFT] = keyBytes;
        this.bundleCells[row >> BUNDLE_SHIFT] = cells;
      }
      keyBytes += suffixLengths[row] = keyOffsets[row + 1] - keyOffsets[row] - sharedLengths[row];
      cells += cellCounts[row];
    }
    return (rowCount + BUNDLE_ROWS - 1) >> BUNDLE_SHIFT;
  }

  private writeKeys(view: DataView, at: number): number {
    const { keyOffsets, sharedLengths, suffixLengths, rowCount } = this;
    const keys = this.keys.view;
    view.setUint32(layout.KEYS_OFFSET, at, true);
    copyBytes(keys, 0, this.prefixLength, view, at);
    at += this.prefixLength;
    for (let row = 0; row < rowCount; row++) {
      copyBytes(keys, keyOffsets[row] + sharedLengths[row], keyOffsets[row + 1], view, at);
      at += suffixLengths[row];
    }
    return at;
  }

  /**
   * Turns values into codes, and returns their width. Counts are skewed: most are tiny and a few are huge. So a low
   * code is the value itself, and the highest codes number the exceptions, which are listed in full.
   */
  private codeValues(view: DataView): number {
    const { values, codes, exceptions, cellCount } = this;
    let signs = 0;
    let flags = 0;
    for (let cell = 0; cell < cellCount; cell++) {
      const value = values[cell];
      const low = value | 0;
      if (low !== value) flags = layout.WIDE_EXCEPTIONS;
      signs |= low;
    }
    const zigzag = signs < 0 ? 1 : 0;
    const counts = this.countsByWidth.fill(0);
    for (let cell = 0; cell < cellCount; cell++) {
      const value = values[cell];
      const low = value | 0;
      const code = Math.abs(value) < LARGEST_CODED >> 1 ? (low << zigzag) ^ (low >> 31) : 1 << MAX_WIDTH;
      codes[cell] = code;
      counts[32 - Math.clz32(code)]++;
    }
    const { width, firstExceptionCode } = chooseWidth(counts, cellCount, flags ? 64 : 32);
    let exceptionCount = 0;
    for (let cell = 0; cell < cellCount; cell++) {
      if (codes[cell] < firstExceptionCode) continue;
      exceptions[exceptionCount] = values[cell];
      codes[cell] = firstExceptionCode + exceptionCount++;
    }
    this.exceptionCount = exceptionCount;
    view.setUint8(layout.FLAGS, flags | (zigzag ? layout.ZIGZAG : 0));
    view.setUint32(layout.FIRST_EXCEPTION_CODE, firstExceptionCode, true);
    return width;
  }

  private writeExceptions(view: DataView, at: number): number {
    const isWide = view.getUint8(layout.FLAGS) & layout.WIDE_EXCEPTIONS;
    view.setUint32(layout.EXCEPTIONS_OFFSET, at, true);
    for (let index = 0; index < this.exceptionCount; index++, at += isWide ? 8 : 4) {
      if (isWide) view.setFloat64(at, this.exceptions[index], true);
      else view.setInt32(at, this.exceptions[index], true);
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

function packNarrowest(view: DataView, list: number, at: number, values: Int32Array, count: number): number {
  let least = count > 0 ? values[0] : 0;
  let most = least;
  for (let index = 1; index < count; index++) {
    const value = values[index];
    if (value < least) least = value;
    if (value > most) most = value;
  }
  return packList(view, list, at, values, count, least, 32 - Math.clz32(most - least));
}

/** The width that makes codes and exceptions smallest together. `counts` says how many codes need each number of bits. */
function chooseWidth(counts: Int32Array, cellCount: number, exceptionBits: number): { width: number; firstExceptionCode: number } {
  let best = { bits: Infinity, width: 0, firstExceptionCode: 0 };
  for (let width = 0, wider = cellCount; width <= MAX_WIDTH; width++) {
    // Codes in the upper half of the range may have to give way to exceptions, so they are counted as such.
    const atRisk = wider;
    wider -= counts[width];
    const exceptions = wider === 0 ? 0 : atRisk;
    const bits = cellCount * width + exceptions * exceptionBits;
    if (exceptions <= (1 << width) >> 1 && bits < best.bits) best = { bits, width, firstExceptionCode: (1 << width) - exceptions };
    if (wider === 0) break;
  }
  return best;
}
