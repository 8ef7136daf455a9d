// The one merge, for scans, compactions and sorted spills.
//
// It works in steps. In each, every run has a decoded block at hand; the heap brings each row's parts together and a
// RowFolder folds them; and the step ends when a run needs its next block. A wide row takes many steps, each up to
// the least qualifier at which some run's block ends, so memory does not depend on a row's width.
import { afterKey, compareBytes, Slab } from '../base/bytes.js';
import { keepShape } from '../base/shapes.js';
import { CellBatch } from '../cell/batch.js';
import { PUT } from '../cell/column.js';
import type { FoldRules } from '../cell/fold.js';
import { conflictingPuts } from '../cell/keys.js';
import { NO_QUALIFIERS, type Qualifiers } from '../cell/qualifiers.js';
import { type KeyRange, limitRanges } from '../storefile/key-range.js';
import { type Detail, type OpenRun, RunCursor } from '../storefile/run-cursor.js';
import { QualifierUnion } from './qualifier-union.js';
import { RowFolder } from './row-folder.js';
import { RowHeap } from './row-heap.js';

export interface MergedFamily {
  /** Oldest first. */
  runs: OpenRun[];
  rules: FoldRules;
  /** The qualifiers to take, or undefined for all. */
  wanted?: KeyRange[];
  /** Whether the result is kept, and so must not have the rows that lost all their cells to `hidesBefore`. A scan just skips them. */
  isStored?: boolean;
  /** Told of each increment that met a value which is no integer. */
  onIgnored?: (row: Buffer, qualifier: Buffer) => void;
}

const MOST_READ_BYTES = 256 << 10;
const READ_BUDGET_BYTES = 4 << 20;
const NO_RANKS = new Int32Array(0);

/** A run in the merge, and how far its batch has been taken. */
class Source {
  readonly cursor: RunCursor;
  readonly batch: CellBatch;
  readonly family: number;
  readonly folder: RowFolder;
  readonly mayPassThrough: boolean;
  row = 0;
  /** The next cell. It lies within the row if a step ended in the middle of a wide one. */
  cell = 0;
  /** What `unionRanks` was made for. */
  qualifiers: Qualifiers = NO_QUALIFIERS;
  unionRanks: Int32Array = NO_RANKS;

  constructor(cursor: RunCursor, family: number, folder: RowFolder, mayPassThrough: boolean) {
    this.mayPassThrough = mayPassThrough;
    this.cursor = cursor;
    this.batch = cursor.batch;
    this.family = family;
    this.folder = folder;
    keepShape(this);
  }
}

/** Gives cells in the order of row, family and qualifier. */
export class Merge {
  private sources: Source[] = [];
  private readonly heap: RowHeap;
  private readonly union = new QualifierUnion();
  private qualifiers: Qualifiers | undefined = undefined;
  /** Whether `qualifiers` was made for one step only. */
  private isUnionPartial = false;
  private output: CellBatch | undefined = CellBatch.take();
  /** The sources that have the current row. The heap has already moved each past it. */
  private readonly parts: Source[] = [];
  private passedBytes = 0;

  constructor(families: MergedFamily[], rows: KeyRange) {
    const readBytes = Math.min(MOST_READ_BYTES, Math.floor(READ_BUDGET_BYTES / families.reduce((sum, { runs }) => sum + runs.length, 1)));
    families.forEach((family, index) => this.addSources(family, index, rows, readBytes));
    this.heap = new RowHeap(this.sources.length);
    keepShape(this);
  }

  private addSources({ runs, rules, wanted, isStored, onIgnored }: MergedFamily, family: number, rows: KeyRange, readBytes: number): void {
    const folder = new RowFolder(rules, (rank, mishap) => {
      const row = this.parts[0].batch.keyOf(this.parts[0].row - 1);
      if (mishap === 'conflict') throw conflictingPuts(row, this.qualifiers!.bytesOf(rank));
      onIgnored?.(row, this.qualifiers!.bytesOf(rank));
    });
    const sources: Source[] = [];
    for (const run of runs.toReversed()) {
      if (run.files.length > 0 && wanted?.length !== 0) sources.push(new Source(new RunCursor(run, rows, wanted, readBytes), family, folder, !(isStored && wanted)));
      if (run.hidesBefore) wanted = limitRanges(wanted, { start: run.hidesBefore, stop: undefined });
    }
    this.sources = this.sources.concat(sources.reverse());
  }

  /** For a reader that wants values, and few keys or none: lets a lone run skip decoding the rest. Returns its cursor if it can. */
  makeLean(detail: Detail): RunCursor | undefined {
    const [source] = this.sources;
    if (this.sources.length !== 1 || source.folder.fold.rules.expiredUntil > -Infinity) return undefined;
    source.cursor.detail = detail;
    return source.cursor;
  }

  /** The next batch, which may be empty, or undefined at the end. It holds until the next call. */
  next(): CellBatch | undefined {
    this.refill();
    const { sources, heap } = this;
    if (sources.length === 0) return undefined;
    if (sources.length === 1 && this.canPassThrough(sources[0])) return passThrough(sources[0]);
    heap.build(sources);
    if (this.canPassThrough(sources[heap.winner])) return passThrough(sources[heap.winner]);
    const output = this.startOutput();
    while (this.mergeRow(output));
    return output;
  }

  /** Gives every batch, and closes the merge. */
  *[Symbol.iterator](): Generator<CellBatch> {
    try {
      for (let batch = this.next(); batch; batch = this.next()) yield batch;
    } finally {
      this.close();
    }
  }

  /** How many bytes of blocks were read since the last call. */
  takePassedBytes(): number {
    const bytes = this.passedBytes;
    this.passedBytes = 0;
    return bytes;
  }

  private refill(): void {
    let ended: Set<Source> | undefined;
    for (const source of this.sources) {
      if (source.row < source.batch.rowCount) continue;
      source.row = source.cell = 0;
      if (source.cursor.next()) this.passedBytes += source.cursor.takePassedBytes();
      else (ended ??= new Set()).add(source);
    }
    if (!ended) return;
    this.sources = this.sources.filter((source) => !ended.has(source));
    for (const { cursor } of ended) cursor.close();
  }

  /** Whether a whole block lies before all the other runs and needs nothing done to it, as in a compacted table. */
  private canPassThrough(first: Source): boolean {
    const { keys, keyOffsets, rowCount, isPlain, times, cellCount } = first.batch;
    if (!isPlain || !first.mayPassThrough || first.row > 0 || first.cell > 0) return false;
    for (const { batch, row } of this.sources) {
      if (batch === first.batch) continue;
      if (compareBytes(keys.view, keyOffsets[rowCount - 1], keyOffsets[rowCount], batch.keys.view, batch.keyOffsets[row], batch.keyOffsets[row + 1]) >= 0) return false;
    }
    const { expiredUntil } = first.folder.fold.rules;
    if (expiredUntil > -Infinity) for (let cell = 0; cell < cellCount; cell++) if (times[cell] <= expiredUntil) return false;
    return true;
  }

  private startOutput(): CellBatch {
    const { sources } = this;
    let rows = 0;
    let cells = 0;
    for (const source of sources) {
      rows += source.batch.rowCount;
      cells += source.batch.cellCount;
      if (source.qualifiers !== source.batch.qualifiers) this.qualifiers = undefined;
      source.qualifiers = source.batch.qualifiers;
    }
    const stretches = this.stretchesInWideRow();
    if (!this.qualifiers || stretches || this.isUnionPartial) {
      this.isUnionPartial = stretches !== undefined;
      this.qualifiers = stretches ? this.union.updateWithin(sources, stretches) : this.union.update(sources);
      for (const { folder } of sources) folder.reserve(this.qualifiers.count);
    }
    this.output!.reset(this.qualifiers);
    this.output!.reserve(rows, cells);
    return this.output!;
  }

  /**
   * If this step will end within the least row, the ranks that it can need of each source. Uniting all their
   * qualifiers at every step would cost each cell of a wide row as much again for every run.
   */
  private stretchesInWideRow(): [number, number][] | undefined {
    const { sources } = this;
    if (sources.length <= 2 || !sources.some(isInOpenRow)) return undefined;
    const least = sources[this.heap.winner];
    const row = least.batch.keyOf(least.row);
    const parts = sources.filter((source) => source.family === least.family && hasCellsLeftInRow(source) && source.batch.keyOf(source.row).equals(row));
    const [bound] = parts.filter(isInOpenRow).map(({ batch }) => batch.qualifiers.bytesOf(batch.ranks[batch.cellCount - 1])).sort(Buffer.compare);
    if (!bound) return undefined;
    const stop = Slab.of(afterKey(bound), true);
    return sources.map((source) => {
      const end = parts.includes(source) ? source.qualifiers.seek(stop) : 0;
      return [end > 0 ? Math.min(source.batch.ranks[source.cell], end) : 0, end];
    });
  }

  /** Merges the least row, and returns whether the step can go on. */
  private mergeRow(output: CellBatch): boolean {
    const { sources, heap, parts } = this;
    let count = 0;
    let isAnyExhausted = false;
    for (let isSameRow = true; isSameRow; ) {
      const source = (parts[count++] = sources[heap.winner]);
      isSameRow = heap.advance();
      if (source.row === source.batch.rowCount) isAnyExhausted = true;
    }
    for (let first = 0, end = 1; first < count; first = end++) {
      while (end < count && parts[end].family === parts[first].family) end++;
      const lastRank = isAnyExhausted ? this.lastSafeRank(first, end) : undefined;
      this.foldFamily(first, end, lastRank, output);
      if (lastRank === undefined) continue;
      // The row is not done. Whoever has more to say on it, if only that it was deleted, goes back to it.
      for (let part = first; part < count; part++) if (part >= end || !isDrainedMidRow(parts[part])) parts[part].row--;
      break;
    }
    return !isAnyExhausted;
  }

  /** If the row goes on in a block that is not at hand, the last rank up to which all its cells are. */
  private lastSafeRank(first: number, end: number): number | undefined {
    let lastRank: number | undefined;
    for (let part = first; part < end; part++) {
      const { batch, cursor, row, cell, unionRanks } = this.parts[part];
      if (row < batch.rowCount || !cursor.isRowOpen) continue;
      lastRank = Math.min(lastRank ?? Infinity, cell < batch.cellCount ? unionRanks[batch.ranks[batch.cellCount - 1]] : -1);
    }
    return lastRank;
  }

  private foldFamily(first: number, end: number, lastRank: number | undefined, output: CellBatch): void {
    const { parts } = this;
    const { batch, row, folder, family } = parts[first];
    let oldestLive = first;
    let cleared = 0;
    for (let part = first; part < end; part++) {
      if (parts[part].batch.cleared[parts[part].row - 1] === 0) continue;
      oldestLive = part;
      cleared = folder.fold.rules.isBottom ? 0 : 1;
    }
    for (let part = first; part < end; part++) {
      const source = parts[part];
      const endCell = lastRank === undefined ? source.batch.cellOffsets[source.row] : cellAfter(source, lastRank);
      if (part >= oldestLive) folder.add(source.batch, source.cell, endCell, source.unionRanks);
      source.cell = endCell;
    }
    folder.takeAll(output);
    output.endRow(batch.keys.view, batch.keyOffsets[row - 1], batch.keyOffsets[row], family, cleared);
  }

  /** Closing twice is harmless. */
  close(): void {
    for (const { cursor } of this.sources) cursor.close();
    this.sources = [];
    this.output?.release();
    this.output = undefined;
  }
}

/** The first cell of the row just passed whose rank in the union is above this one. */
function cellAfter({ batch, row, cell, unionRanks }: Source, lastRank: number): number {
  while (cell < batch.cellOffsets[row] && unionRanks[batch.ranks[cell]] <= lastRank) cell++;
  return cell;
}

function isInOpenRow({ batch, cursor, row }: Source): boolean {
  return cursor.isRowOpen && row === batch.rowCount - 1;
}

function hasCellsLeftInRow({ batch, row, cell }: Source): boolean {
  return cell < batch.cellOffsets[row + 1];
}

function isDrainedMidRow({ batch, cursor, row, cell }: Source): boolean {
  return row === batch.rowCount && cursor.isRowOpen && cell === batch.cellCount;
}

function passThrough(source: Source): CellBatch {
  const { batch } = source;
  source.row = batch.rowCount;
  if (source.cursor.detail !== 'cells') return batch;
  batch.families.fill(source.family, 0, batch.rowCount);
  if (source.folder.fold.rules.isBottom) batch.kinds.fill(PUT, 0, batch.cellCount);
  return batch;
}
