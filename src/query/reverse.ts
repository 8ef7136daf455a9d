// A reverse scan is the forward merge, run on slices of a few blocks from the end back, with each slice turned round.
import { afterKey, Slab } from '../base/bytes.js';
import { CellBatch } from '../cell/batch.js';
import { Merge, type MergedFamily } from '../merge/merge.js';
import { EMPTY_KEY } from '../storefile/block-index.js';
import { compareKeys, intersect, type KeyRange, limitRanges } from '../storefile/key-range.js';
import { type OpenRun, seekFile } from '../storefile/run-cursor.js';

/** How many blocks a slice takes from all the runs together. */
const SLICE_BLOCKS = 16;

interface Position {
  row: Slab;
  qualifier: Slab;
}

/** Each batch holds until the next is asked for. */
export function* reversedBatches(families: MergedFamily[], rows: KeyRange): Generator<CellBatch> {
  for (const merge of slices(families, rows)) {
    const turned = Array.from(merge, turnedRound);
    for (let batch = turned.pop(); batch; batch = turned.pop()) {
      yield batch;
      batch.release();
    }
  }
}

function* slices(families: MergedFamily[], rows: KeyRange): Generator<Merge> {
  const runs = families.flatMap((family) => family.runs);
  for (let { stop } = rows, blocks = 1; ; blocks = grown(blocks, runs)) {
    const bound = latestBound(runs, stop && { row: stop, qualifier: EMPTY_KEY }, blocks);
    if (!bound || compareKeys(bound.row, rows.start) < 0) return yield new Merge(families, { start: rows.start, stop });
    const isWithinRow = bound.qualifier.length > 0;
    const start = isWithinRow ? Slab.of(afterKey(bound.row.contents)) : bound.row;
    yield new Merge(families, intersect({ start, stop }, rows));
    if (isWithinRow) yield* slicesOfRow(families, { start: bound.row, stop: start });
    stop = bound.row;
  }
}

/** A row that spans blocks is cut by qualifier, one family at a time. */
function* slicesOfRow(families: MergedFamily[], row: KeyRange): Generator<Merge> {
  for (const family of families.toReversed()) {
    for (let stop: Slab | undefined, blocks = 1; stop !== EMPTY_KEY; blocks = grown(blocks, family.runs)) {
      const end = stop ? { row: row.start, qualifier: stop } : { row: row.stop!, qualifier: EMPTY_KEY };
      const bound = latestBound(family.runs, end, blocks);
      const start: Slab = bound && bound.qualifier.length > 0 && compareKeys(bound.row, row.start) === 0 ? bound.qualifier : EMPTY_KEY;
      const wanted = limitRanges(family.wanted, { start, stop });
      yield new Merge(families.map((each) => ({ ...each, wanted: each === family ? wanted : [] })), row);
      stop = start;
    }
  }
}

/** The first slices are small, for the scan that wants only the last few cells. */
function grown(blocks: number, runs: OpenRun[]): number {
  return Math.min(2 * blocks, Math.ceil(SLICE_BLOCKS / runs.length));
}

/** A position before `end` such that no run has more than this many blocks between the two. Undefined if the start will do. */
function latestBound(runs: OpenRun[], end: Position | undefined, blocks: number): Position | undefined {
  const bounds = runs.flatMap((run) => boundBefore(run, end, blocks) ?? []);
  return bounds.sort((left, right) => compareKeys(left.row, right.row) || compareKeys(left.qualifier, right.qualifier)).at(-1);
}

function boundBefore({ files }: OpenRun, end: Position | undefined, blocks: number): Position | undefined {
  let number = Math.min(files.length - 1, end ? seekFile(files, end.row) : Infinity);
  if (end && number >= 0 && (compareKeys(files[number].firstRow, end.row) || -end.qualifier.length) >= 0) number--;
  if (number < 0) return undefined;
  const { index } = files[number].contents;
  const last = end ? index.find(end.row, end.qualifier) : index.blockCount - 1;
  const block = last - blocks + (end && index.compare(last, end.row, end.qualifier) === 0 ? 0 : 1);
  if (block > 0) return { row: Slab.of(index.rowOf(block)), qualifier: Slab.of(index.qualifierOf(block)) };
  return number > 0 ? { row: files[number].firstRow, qualifier: EMPTY_KEY } : undefined;
}

function turnedRound(batch: CellBatch): CellBatch {
  const turned = CellBatch.take();
  turned.reset(batch.qualifiers);
  turned.reserve(batch.rowCount, batch.cellCount);
  for (let row = batch.rowCount - 1, cell = batch.cellCount - 1; row >= 0; row--) {
    for (; cell >= batch.cellOffsets[row]; cell--) turned.copyCell(batch, cell);
    turned.endRowLike(batch, row);
  }
  return turned;
}
