import type { Slab } from '../base/bytes.js';
import type { FoundCell } from '../cell/fold.js';
import { findCell, seekBundle, seekRow, touchBundle, touchHead } from './block-search.js';
import { mayContain } from './bloom.js';
import { type OpenRun, seekFile } from './run-cursor.js';
import type { StoreFile } from './store-file.js';

/** What a get looks for. The row is hashed once for all files. */
export interface Probe {
  row: Slab;
  qualifier: Slab;
  /** A number that only this qualifier has had, under which dictionaries remember its rank. */
  qualifierSerial: number;
  firstHalf: number;
  secondHalf: number;
}

/**
 * A get's search of one file, in steps that each end by asking for memory. Most of a get is waiting for that, so it takes
 * each step in all its files before the next, and the waits overlap.
 */
export class FileSearch {
  /** 1 or 0, by the file's bloom filter. */
  mayHaveRow = 0;
  private file!: StoreFile;
  private time = 0.5;
  private block = 0;
  private blockBytes = 0;
  private dictionary = 0;
  private bundle = 0;
  /** Undefined unless the block is cached. Reading it waits until it is known to be needed. */
  private view: DataView | undefined = undefined;

  chooseFile({ files, time }: OpenRun, probe: Probe): void {
    this.file = files[files.length > 1 ? seekFile(files, probe.row, files.length - 1) : 0];
    this.time = time;
  }

  askFilter(probe: Probe): void {
    this.mayHaveRow = mayContain(this.file.bloom, probe.firstHalf, probe.secondHalf);
  }

  locate(probe: Probe): void {
    const { index, blocks } = this.file.contents;
    const block = (this.block = index.find(probe.row, probe.qualifier));
    this.blockBytes = index.lengths[block];
    this.dictionary = index.dictionaries[block];
    this.view = blocks.items[block];
  }

  fetchHead(): void {
    if (this.view !== undefined) touchHead(this.view, this.blockBytes);
  }

  narrow(probe: Probe): void {
    this.bundle = this.view === undefined ? -1 : seekBundle(this.view, 0, probe.row);
  }

  fetchBundle(): void {
    if (this.bundle >= 0) touchBundle(this.view!, this.bundle, this.blockBytes - 1);
  }

  /** Returns HAS_CELL, having filled in `found`, and ROW_CLEARED, as they apply. */
  finish(probe: Probe, found: FoundCell): number {
    const { file, time } = this;
    const view = file.block(this.block);
    const place = seekRow(view, 0, probe.row, this.view === undefined ? seekBundle(view, 0, probe.row) : this.bundle);
    if ((place & 1) === 0) return 0;
    const dictionary = file.dictionary(this.dictionary);
    return findCell(view, place >> 1, dictionary.rankOf(probe.qualifier, probe.qualifierSerial), dictionary, time, found);
  }
}
