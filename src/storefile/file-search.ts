import type { Slab } from '../base/bytes.js';
import type { FoundCell } from '../cell/fold.js';
import { findCell, seekBundle, seekRow, touchBundle, touchHead } from './block-search.js';
import type { OpenRun } from './run-cursor.js';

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
  /** The run's place among those that are searched. */
  run = 0;
  fileNumber = 0;
  private block = 0;
  private blockBytes = 0;
  private bundle = 0;
  /** Undefined unless the block is cached. Reading it waits until it is known to be needed. */
  private view: DataView | undefined = undefined;

  locate({ files }: OpenRun, probe: Probe): void {
    const { index, blocks } = files[this.fileNumber].contents;
    const block = (this.block = index.find(probe.row, probe.qualifier));
    this.blockBytes = index.lengths[block];
    this.view = blocks.items[block];
  }

  fetch(): void {
    if (this.view !== undefined) touchHead(this.view, this.blockBytes);
  }

  narrow(probe: Probe): void {
    if (this.view !== undefined && (this.bundle = seekBundle(this.view, 0, probe.row)) >= 0) touchBundle(this.view, this.bundle);
  }

  /** Returns HAS_CELL, having filled in `found`, and ROW_CLEARED, as they apply. */
  finish({ files, time }: OpenRun, probe: Probe, found: FoundCell): number {
    const file = files[this.fileNumber];
    const view = file.block(this.block);
    const place = seekRow(view, 0, probe.row, this.view === undefined ? seekBundle(view, 0, probe.row) : this.bundle);
    if ((place & 1) === 0) return 0;
    const dictionary = file.dictionary(file.contents.index.dictionaries[this.block]);
    return findCell(view, place >> 1, dictionary.rankOf(probe.qualifier, probe.qualifierSerial), dictionary, time, found);
  }
}
