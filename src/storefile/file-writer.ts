import { Slab } from '../base/bytes.js';
import { seal } from '../base/checksum.js';
import { keepShape } from '../base/shapes.js';
import type { CellBatch } from '../cell/batch.js';
import { BlockEncoder } from './block-encoder.js';
import { BlockIndexBuilder } from './block-index.js';
import { DictionaryBuilder } from './dictionary.js';
import { appendFooter, type Extent, type Label, MAGIC, type WrittenFile } from './footer.js';
import { bytesOfNumbers } from './numbers.js';
import { SummaryBuilder } from './summary.js';

const WRITE_BYTES = 256 << 10;

export interface FileTarget {
  write(bytes: Uint8Array, position: number): void;
}

/** Writes one store file from batches in order. It neither syncs nor closes its target. */
export class FileWriter {
  readonly summary: SummaryBuilder;
  private readonly target: FileTarget;
  private readonly label: Label | undefined;
  private readonly block = new BlockEncoder();
  private readonly dictionary = new DictionaryBuilder();
  private readonly dictionaries: Extent[] = [];
  private readonly index = new BlockIndexBuilder();
  private readonly output = new Slab(1 << 15);
  private writtenBytes = 0;
  /** In 32 bits with a sign. */
  private checksumSum = 0;

  constructor(target: FileTarget, label?: Label) {
    this.target = target;
    this.label = label;
    this.summary = new SummaryBuilder(label !== undefined);
    this.addPiece(MAGIC);
    keepShape(this);
  }

  get sizeBytes(): number {
    return this.writtenBytes + this.output.length;
  }

  add(batch: CellBatch): void {
    const { block } = this;
    const { keys, keyOffsets, cellOffsets, rowCount } = batch;
    if (rowCount === 0) return;
    const isContinued = this.summary.isContinuedBy(batch);
    this.summary.add(batch);
    this.dictionary.useQualifiers(batch.qualifiers);
    for (let row = 0, endRow = 1; row < rowCount; row = endRow) {
      if (row > 0 || !isContinued) {
        if (block.rowCount > 0 && block.isFullFor(cellOffsets[row + 1] - cellOffsets[row], block.cellCount)) this.closeBlock();
        if (block.rowCount === 0) this.index.startAtRow(block.lastKey, keys.view, keyOffsets[row], keyOffsets[row + 1]);
        // The size of a compound cell is known only once it is packed, so then rows go one at a time.
        endRow = block.addRows(batch, row, batch.columns.length > 0 ? row + 1 : rowCount);
      }
      for (let cell = cellOffsets[row]; cell < cellOffsets[endRow]; cell = block.addCells(batch, cell, cellOffsets[endRow], this.dictionary)) {
        if (block.isOverfull) this.continueInNextBlock(batch, row, cell);
      }
    }
  }

  /** The next block repeats the row and its mark of deletion, so that a get needs only the block with its qualifier. */
  private continueInNextBlock(batch: CellBatch, row: number, cell: number): void {
    this.closeBlock();
    this.index.startWithinRow(this.block.lastKey, batch.qualifiers.bytesOf(batch.ranks[cell]));
    this.block.repeatLastRow(batch.cleared[row]);
  }

  private closeBlock(isLast = false): void {
    const start = this.output.length;
    const { cellCount } = this.block;
    this.block.encode(this.output);
    const [offset, length] = this.sealPiece(start);
    this.index.endBlock(offset, length, this.dictionaries.length);
    if (this.dictionary.endsAfterBlock(cellCount) || isLast) this.dictionaries.push(this.addPiece(this.dictionary.finish()));
    if (this.output.length >= WRITE_BYTES) this.writeOutput();
  }

  private addPiece(bytes: Uint8Array): Extent {
    const start = this.output.length;
    this.output.appendBytes(bytes);
    return this.sealPiece(start);
  }

  private sealPiece(start: number): Extent {
    const offset = this.writtenBytes + start;
    this.checksumSum = (this.checksumSum + seal(this.output, start, offset)) | 0;
    return [offset, this.output.length - start];
  }

  private writeOutput(): void {
    this.target.write(this.output.contents, this.writtenBytes);
    this.writtenBytes += this.output.length;
    this.output.length = 0;
  }

  /** At least one row must have been added. */
  finish(name: string): WrittenFile {
    this.closeBlock(true);
    const bloom = this.addPiece(bytesOfNumbers(this.summary.bloom()));
    const summary = { ...this.summary.finish(), label: this.label };
    const { dictionaries, checksumSum } = this;
    const checksum = appendFooter(this.output, this.writtenBytes, { ...summary, index: this.index.finish(), dictionaries, bloom, checksumSum });
    this.writeOutput();
    return { ...summary, name, sizeBytes: this.writtenBytes, checksum };
  }
}
