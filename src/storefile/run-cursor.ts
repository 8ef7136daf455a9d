import { afterKey, Slab } from '../base/bytes.js';
import { checkSeal } from '../base/checksum.js';
import { CellBatch } from '../cell/batch.js';
import { Qualifiers } from '../cell/qualifiers.js';
import { BlockDecoder, rowCountOf } from './block-decoder.js';
import { EMPTY_KEY } from './block-index.js';
import { seekRow } from './block-search.js';
import type { Dictionary } from './dictionary.js';
import { compareKeys, type KeyRange } from './key-range.js';
import type { StoreFile } from './store-file.js';

/** A sorted run, ready to be read. */
export interface OpenRun {
  /** In key order, with no row in two of them. */
  files: StoreFile[];
  /** The commit time, for the cells of a load. */
  time: number;
  /** Hides the qualifiers below this one in all older runs. */
  hidesBefore: Slab | undefined;
}

/** The first of the run's files whose last row is not below the key, or else `high`. */
export function seekFile(files: StoreFile[], row: Slab, high: number = files.length): number {
  let low = 0;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (compareKeys(files[middle].lastRow, row) < 0) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** A scan's first blocks go through the cache, as a get's do. A longer scan would only push out what others need. */
const CACHED_BLOCKS = 4;
/** Above this many qualifiers, a short scan cuts a dictionary down to those it meets, or uniting them would be all its cost. */
const LARGE_DICTIONARY = 2048;

/**
 * How much of a plain block its reader needs. With 'rowSums' it gets values and cell offsets, and keys when it calls
 * `fillKeys`. With 'total' it may get a whole block as one cell.
 */
export type Detail = 'cells' | 'rowSums' | 'total';

/** Reads a range of a run, a block at a time. */
export class RunCursor {
  readonly batch: CellBatch = CellBatch.take();
  /** Whether the batch's last row goes on in the next batch. */
  isRowOpen = false;
  detail: Detail = 'cells';
  private hasKeys = false;
  private readonly decoder = new BlockDecoder(this.batch);
  private readonly run: OpenRun;
  private readonly rows: KeyRange;
  private readonly wanted: KeyRange[] | undefined;
  private readonly mostReadBytes: number;
  private fileNumber: number;
  private file: StoreFile | undefined = undefined;
  private block = 0;
  private firstBlock = 0;
  private lastBlock = -1;
  private blocksRead = 0;
  private dictionary: Dictionary | undefined = undefined;
  private dictionaryNumber = -1;
  /** 1 for each rank of the dictionary that is wanted. */
  private wantedRanks: Uint8Array | undefined = undefined;
  /** Bytes read ahead, and where in the file they start. */
  private ahead: Slab | undefined = undefined;
  private aheadOffset = 0;
  /** Where the current block starts in its view. */
  private base = 0;
  private passedBytes = 0;

  /** `wanted` limits the qualifiers. A row that loses all its cells to it stays in the batch, empty. */
  constructor(run: OpenRun, rows: KeyRange, wanted: KeyRange[] | undefined, mostReadBytes: number) {
    this.run = run;
    this.rows = rows;
    this.wanted = wanted;
    this.mostReadBytes = mostReadBytes;
    this.fileNumber = seekFile(run.files, rows.start);
  }

  /** Fills the batch with at least one row, or returns false at the end. */
  next(): boolean {
    while (this.block <= this.lastBlock || this.openNextFile()) {
      const block = this.block++;
      if (!this.skipsFrom(block) && this.decode(this.file!, block)) return true;
    }
    return false;
  }

  /** How many bytes of blocks were read since the last call. */
  takePassedBytes(): number {
    const bytes = this.passedBytes;
    this.passedBytes = 0;
    return bytes;
  }

  private openNextFile(): boolean {
    const { start, stop } = this.rows;
    if (this.file && !this.file.cache) this.file.close();
    const file = (this.file = this.run.files.at(this.fileNumber++));
    if (!file || (stop && compareKeys(file.firstRow, stop) >= 0)) return false;
    const { index } = file.contents;
    this.block = this.firstBlock = start.length === 0 ? 0 : index.find(start, EMPTY_KEY);
    this.lastBlock = stop ? index.find(stop, EMPTY_KEY) : index.blockCount - 1;
    this.dictionaryNumber = -1;
    if (this.ahead) this.ahead.length = 0;
    return this.block <= this.lastBlock;
  }

  /** If the block is a middle part of a wide row with none of the wanted qualifiers, moves on to the next that may have some. */
  private skipsFrom(block: number): boolean {
    const { index } = this.file!.contents;
    if (!this.wanted || !index.isWithinRow(block)) return false;
    const ahead = this.wanted.filter(({ stop }) => !stop || index.compareQualifier(block, stop) < 0);
    const row = index.rowOf(block);
    const next = Math.min(index.find(Slab.of(afterKey(row)), EMPTY_KEY), ...ahead.map(({ start }) => index.find(Slab.of(row), start)));
    if (next > block) this.block = next;
    return next > block;
  }

  private decode(file: StoreFile, block: number): boolean {
    const { index } = file.contents;
    const { start, stop } = this.rows;
    const view = this.read(file, block);
    const rowCount = rowCountOf(view, this.base);
    const firstRow = block === this.firstBlock ? seekRow(view, this.base, start) >> 1 : 0;
    const endRow = block === this.lastBlock && stop ? seekRow(view, this.base, stop) >> 1 : rowCount;
    if (firstRow >= endRow) return false;
    if (this.detail === 'total' && endRow - firstRow === rowCount && !this.wanted && this.decoder.decodeSum(view, this.base)) return true;
    if (index.dictionaries[block] !== this.dictionaryNumber) this.useDictionary(file, index.dictionaries[block]);
    const { batch, decoder, wantedRanks } = this;
    decoder.decodeValues(view, this.base, firstRow, endRow, this.dictionary!);
    this.isRowOpen = endRow === rowCount && index.continuesRow(block + 1);
    this.hasKeys = false;
    const isWhole = this.detail === 'cells' || !batch.isPlain;
    if (isWhole || wantedRanks) decoder.decodeRanks(this.dictionary!);
    if (isWhole) decoder.decodeRest(this.dictionary!, this.run.time);
    if (isWhole) this.fillKeys();
    if (wantedRanks) keepRanks(batch, wantedRanks);
    if (isWhole && file.cache && this.blocksRead <= CACHED_BLOCKS && batch.qualifiers.count > LARGE_DICTIONARY) narrowQualifiers(batch);
    return true;
  }

  fillKeys(): void {
    if (!this.hasKeys) this.decoder.decodeKeys();
    this.hasKeys = true;
  }

  private useDictionary(file: StoreFile, number: number): void {
    const { qualifiers } = (this.dictionary = file.dictionary(number));
    this.dictionaryNumber = number;
    if (!this.wanted) return;
    this.wantedRanks = new Uint8Array(qualifiers.count);
    for (const { start, stop } of this.wanted) this.wantedRanks.fill(1, qualifiers.seek(start), stop ? qualifiers.seek(stop) : qualifiers.count);
  }

  /** Returns a view with the checked block at `this.base`. */
  private read(file: StoreFile, block: number): DataView {
    const { index, blocks } = file.contents;
    const offset = index.offsets[block];
    const length = index.lengths[block];
    this.passedBytes += length;
    this.base = 0;
    if (++this.blocksRead <= CACHED_BLOCKS || blocks.items[block]) return file.block(block);
    const ahead = (this.ahead ??= new Slab(0));
    if (offset + length > this.aheadOffset + ahead.length || ahead.length === 0) {
      const leftBytes = index.offsets[this.lastBlock] + index.lengths[this.lastBlock] - offset;
      // Reads grow with the scan, so that one which stops early has read little in vain.
      const bytes = Math.max(length, Math.min(leftBytes, this.mostReadBytes, this.blocksRead * length));
      ahead.length = 0;
      ahead.reserve(bytes);
      file.source.read(ahead.bytes.subarray(0, bytes), offset);
      ahead.length = bytes;
      this.aheadOffset = offset;
    }
    this.base = (offset - this.aheadOffset) | 0;
    checkSeal(ahead.bytes, this.base, this.base + length, file.source.path, offset);
    return ahead.view;
  }

  /** Call it once, and use the cursor no more. */
  close(): void {
    this.batch.release();
  }
}

function keepRanks(batch: CellBatch, wantedRanks: Uint8Array): void {
  const { cellOffsets, ranks, kinds, values, times, rowCount } = batch;
  let kept = 0;
  for (let row = 0, cell = 0; row < rowCount; row++) {
    // Every cell is copied, and only a wanted one moves the end on: no branch to mispredict.
    for (const end = cellOffsets[row + 1]; cell < end; cell++) {
      const rank = (ranks[kept] = ranks[cell]);
      kinds[kept] = kinds[cell];
      values[kept] = values[cell];
      times[kept] = times[cell];
      kept += wantedRanks[rank];
    }
    cellOffsets[row + 1] = kept;
  }
  batch.cellCount = kept;
}

function narrowQualifiers(batch: CellBatch): void {
  const { ranks, cellCount, qualifiers } = batch;
  const used = ranks.slice(0, cellCount).sort().filter((rank, index, sorted) => index === 0 || rank !== sorted[index - 1]);
  for (let cell = 0; cell < cellCount; cell++) {
    let low = 0;
    for (let high = used.length - 1; low < high; ) {
      const middle = (low + high) >> 1;
      if (used[middle] < ranks[cell]) low = middle + 1;
      else high = middle;
    }
    ranks[cell] = low;
  }
  batch.qualifiers = Qualifiers.pick(qualifiers.slab, qualifiers.offsets, used);
}
