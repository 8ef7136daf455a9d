import type { Slab } from '../base/bytes.js';
import type { FoundCell } from '../cell/fold.js';
import { findCell, seekBundle, seekRow, touchHead } from './block-search.js';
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
  private block = 0;
  private bundle = 0;
  /** Undefined until the block has been read, which waits until it is known to be needed. */
  private view: DataView | undefined = undefined;

  locate(file: StoreFile, probe: Probe): void {
    const { index, blocks } = file.contents;
    this.view = blocks.items[(this.block = index.find(probe.row, probe.qualifier))];
  }

  fetch(file: StoreFile): void {
    if (this.view) touchHead(this.view, file.contents.index.lengths[this.block]);
  }

  narrow(probe: Probe): void {
    if (this.view) this.bundle = seekBundle(this.view, 0, probe.row);
  }

  /** Returns HAS_CELL, having filled in `found`, and ROW_CLEARED, as they apply. */
  finish(file: StoreFile, probe: Probe, commitTime: number, found: FoundCell): number {
    const view = file.block(this.block);
    const place = seekRow(view, 0, probe.row, this.view ? this.bundle : seekBundle(view, 0, probe.row));
    if ((place & 1) === 0) return 0;
    const dictionary = file.dictionary(file.contents.index.dictionaries[this.block]);
    return findCell(view, place >> 1, dictionary.rankOf(probe.qualifier, probe.qualifierSerial), dictionary, commitTime, found);
  }
}
