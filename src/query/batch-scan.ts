import { CellBatch } from '../cell/batch.js';
import { Column, COMPOUND, PUT } from '../cell/column.js';
import { foldRules } from '../cell/fold.js';
import { fromStoredValue, type StoredValue } from '../cell/value.js';
import { Merge, type MergedFamily } from '../merge/merge.js';
import { Family, releaseAll } from '../read/family.js';
import { HeldRuns } from '../read/open-files.js';
import type { Detail, RunCursor } from '../storefile/run-cursor.js';
import type { StoreFile } from '../storefile/store-file.js';
import { reversedBatches } from './reverse.js';
import { type Query, wantedOf } from './scan-options.js';

/** Families that no write will change, and the time at which they are read. Whoever is given a view releases it. */
export interface View {
  /** In order. */
  families: Family[];
  now: number;
  /** Throws if the store or snapshot has been closed. */
  checkOpen(): void;
}

/** The same view again, to be released on its own. */
export function retainView(view: View): View {
  for (const { held } of view.families) held.retain();
  return view;
}

export function mergedFamilies({ families, now }: View, query: Query): MergedFamily[] {
  return families.map((family) => ({
    runs: family.held.runs,
    rules: foldRules(family.retention, true, now),
    wanted: wantedOf(query, family.family),
    onIgnored: (row, qualifier) => family.onIgnored(family, row, qualifier),
  }));
}

function isAdditive({ options, held: { runs } }: Family): boolean {
  const isSummable = ({ info, contents }: StoreFile, run: number): boolean => contents.footer.isPlain && (run === 0 || info.increments === info.cells);
  return options.ttlSeconds === null && runs.every(({ files, hidesBefore }, run) => !hidesBefore && files.every((file) => isSummable(file, run)));
}

/** The cells that a query selects, a batch at a time. Each cell is one version: a PUT, or a compound cell with one value. */
export class BatchScan {
  readonly view: View;
  private readonly query: Query;
  private merge: Merge | undefined = undefined;
  private reversed: Generator<CellBatch> | undefined = undefined;
  private selected: CellBatch | undefined = undefined;
  private leanCursor: RunCursor | undefined = undefined;
  private cellsLeft: number;
  private isClosed = false;

  constructor(view: View, query: Query) {
    this.view = view;
    this.query = query;
    this.cellsLeft = query.limit;
    if (query.isReverse) this.reversed = reversedBatches(mergedFamilies(view, query), query.rows);
    else this.merge = new Merge(mergedFamilies(view, query), query.rows);
  }

  /** Says how little the caller reads. It must then call `fillKeys` before it reads a key. */
  needs(detail: Detail): void {
    const { times, filter, limit } = this.query;
    if (!times && !filter && limit === Infinity) this.leanCursor = this.merge?.makeLean(detail);
  }

  /**
   * Scans whose cells add up, column by column, to this one's. Where the newer runs hold nothing but increments, a sum
   * needs no merge: each run can be summed on its own.
   */
  *addends(): Generator<BatchScan> {
    const { view, query } = this;
    try {
      if (query.times || query.filter || query.limit < Infinity || !view.families.every(isAdditive)) return yield this;
      for (const family of view.families) {
        for (const run of family.held.runs) {
          const alone = new Family(family, family.options, new HeldRuns([run], () => undefined), [], family.onIgnored);
          yield new BatchScan({ ...view, families: [alone] }, { ...query, isReverse: false });
        }
      }
    } finally {
      this.close();
    }
  }

  fillKeys(): void {
    this.leanCursor?.fillKeys();
  }

  /** Whether the next batch may go on with this one's last row. */
  get mayContinueRow(): boolean {
    return this.leanCursor?.isRowOpen ?? true;
  }

  /** A batch with at least one cell, which holds until the next call. At the end or on a failure the scan closes itself. */
  next(): CellBatch | undefined {
    try {
      while (!this.isClosed && this.cellsLeft > 0) {
        this.view.checkOpen();
        const merged = this.merge ? this.merge.next() : (this.reversed!.next().value as CellBatch | undefined);
        if (!merged) break;
        const batch = this.select(merged);
        if (batch.cellCount > 0) return this.limit(batch);
      }
    } catch (error) {
      this.close();
      throw error;
    }
    this.close();
    return undefined;
  }

  private select(batch: CellBatch): CellBatch {
    const { versions, times, filter } = this.query;
    if (!times && !filter && (versions === 1 || batch.isPlain)) return batch;
    const selected = (this.selected ??= CellBatch.take());
    selected.reset(batch.qualifiers);
    selected.reserve(batch.rowCount, batch.columns.reduce((cells, column) => cells + column.versions.length, batch.cellCount));
    for (let row = 0, cell = 0; row < batch.rowCount; row++) {
      const { scale } = this.view.families[batch.families[row]].options;
      for (; cell < batch.cellOffsets[row + 1]; cell++) {
        if (batch.kinds[cell] !== COMPOUND) {
          if (this.accepts(batch.values[cell], batch.times[cell], scale)) selected.copyCell(batch, cell);
          continue;
        }
        for (const { value, time } of batch.columns[batch.values[cell]].versions.toReversed().slice(0, versions)) {
          if (this.accepts(value, time, scale)) selected.addColumn(batch.ranks[cell], Column.of(PUT, value, time));
        }
      }
      selected.endRowLike(batch, row);
    }
    return selected;
  }

  private accepts(value: StoredValue, time: number, scale: number): boolean {
    const { times, filter } = this.query;
    return (!times || (time >= times[0] && time < times[1])) && (!filter || filter(fromStoredValue(value, scale), scale));
  }

  private limit(batch: CellBatch): CellBatch {
    if (batch.cellCount > this.cellsLeft) {
      while (batch.cellOffsets[batch.rowCount - 1] >= this.cellsLeft) batch.rowCount--;
      batch.cellOffsets[batch.rowCount] = batch.cellCount = this.cellsLeft;
    }
    this.cellsLeft -= batch.cellCount;
    return batch;
  }

  /** Lets go of the files. Closing twice is harmless. */
  close(): void {
    if (this.isClosed) return;
    this.isClosed = true;
    this.merge?.close();
    this.selected?.release();
    this.reversed = undefined;
    releaseAll(this.view.families);
  }
}
