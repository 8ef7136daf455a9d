// Sums over the batches of a scan, with no object for a cell or a row. Values that are no integers are left out.
import { ByteTable } from '../base/byte-table.js';
import { compareBytes, Slab } from '../base/bytes.js';
import { addIntegers, ExactSum, type Integer } from '../cell/amount.js';
import type { CellBatch } from '../cell/batch.js';
import type { Qualifiers } from '../cell/qualifiers.js';
import { MAX_BLOCK_CELLS } from '../storefile/block-layout.js';
import type { BatchScan } from './batch-scan.js';

/** A key and the sum of its cells, in units. */
export interface Group {
  key: Buffer;
  sum: Integer;
}

export function sumAll(whole: BatchScan): Integer {
  const total = new ExactSum();
  for (const scan of whole.addends()) {
    scan.needs('total');
    for (let batch = scan.next(); batch; batch = scan.next()) total.add(batch.sumOf(0, batch.cellCount) ?? 0);
  }
  return total.value;
}

/** Sums by key, with memory for each group. */
class Groups {
  private readonly keys = new ByteTable();
  private readonly sums: Integer[] = [];

  idOf(view: DataView, start: number, end: number): number {
    return this.keys.intern(view, start, end);
  }

  add(id: number, sum: Integer): void {
    this.sums[id] = addIntegers(this.sums[id] ?? 0, sum);
  }

  inKeyOrder(): Group[] {
    return Array.from(this.keys.sortedIds(), (id) => ({ key: this.keys.bytesOf(id), sum: this.sums[id] }));
  }

  top(count: number): Group[] {
    const best = new TopGroups(count);
    const { slab, offsets } = this.keys;
    this.sums.forEach((sum, id) => best.offer(slab, offsets[id], offsets[id + 1], sum));
    return best.finish();
  }
}

export function groupsOf(whole: BatchScan, by: number | 'column'): Groups {
  const groups = new Groups();
  for (const scan of whole.addends()) {
    if (by === 'column') addByColumn(scan, groups);
    else addByPart(scan, by, groups);
  }
  return groups;
}

/** `part` counts from 1. A key with fewer parts counts under the empty key. */
function addByPart(scan: BatchScan, part: number, groups: Groups): void {
  scan.needs('rowSums');
  for (let batch = scan.next(); batch; batch = scan.next()) {
    scan.fillKeys();
    const { keys: { bytes, view }, keyOffsets, cellOffsets } = batch;
    for (let row = 0; row < batch.rowCount; row++) {
      const sum = batch.sumOf(cellOffsets[row], cellOffsets[row + 1]);
      if (sum === undefined) continue;
      const keyEnd = keyOffsets[row + 1];
      let start = keyOffsets[row];
      for (let passed = 1; passed < part && start < keyEnd; ) if (bytes[start++] === 0) passed++;
      let end = start;
      while (end < keyEnd && bytes[end] !== 0) end++;
      groups.add(groups.idOf(view, start, end), sum);
    }
  }
}

/** The keys are whole columns: `family:qualifier`. */
function addByColumn(scan: BatchScan, groups: Groups): void {
  const prefixes = scan.view.families.map(({ family }) => Slab.of(Buffer.from(`${family}:`)));
  const prefixLengths = prefixes.map(({ length }) => length);
  let qualifiers: Qualifiers | undefined;
  /** For each family and rank, the group's id, or -1. */
  let ids = new Int32Array(0);
  for (let batch = scan.next(); batch; batch = scan.next()) {
    if (batch.qualifiers !== qualifiers) ids = new Int32Array(prefixes.length * (qualifiers = batch.qualifiers).count).fill(-1);
    const { slab, offsets, count } = batch.qualifiers;
    for (let row = 0, cell = 0; row < batch.rowCount; row++) {
      const family = batch.families[row];
      for (; cell < batch.cellOffsets[row + 1]; cell++) {
        const value = batch.valueOf(cell);
        if (typeof value === 'object') continue;
        const rank = batch.ranks[cell];
        if (ids[family * count + rank] < 0) {
          const column = prefixes[family];
          column.length = prefixLengths[family];
          column.append(slab.view, offsets[rank], offsets[rank + 1]);
          ids[family * count + rank] = groups.idOf(column.view, 0, column.length);
        }
        groups.add(ids[family * count + rank], value);
      }
    }
  }
}

/** Keeps the groups with the largest sums, ties by key, in memory for twice their number. */
class TopGroups {
  private readonly count: number;
  private groups: Group[] = [];
  /** The last of the best, once there are enough. What is not better than it cannot be among them. */
  private cutoff: { key: Slab; sum: Integer } | undefined = undefined;

  constructor(count: number) {
    this.count = count;
  }

  /** No smaller sum can be among the best. */
  get leastSum(): Integer {
    return this.cutoff?.sum ?? -Infinity;
  }

  offer(keys: Slab, start: number, end: number, sum: Integer): void {
    const { cutoff } = this;
    if (cutoff && (sum < cutoff.sum || (sum === cutoff.sum && compareBytes(keys.view, start, end, cutoff.key.view, 0, cutoff.key.length) > 0))) return;
    if (this.groups.push({ key: keys.copy(start, end), sum }) < 2 * this.count) return;
    const last = this.finish().at(-1);
    this.cutoff = last && { key: Slab.of(last.key), sum: last.sum };
  }

  finish(): Group[] {
    this.groups.sort((left, right) => (left.sum === right.sum ? left.key.compare(right.key) : left.sum < right.sum ? 1 : -1));
    return (this.groups = this.groups.slice(0, this.count));
  }
}

const runningSums = new Float64Array(MAX_BLOCK_CELLS + 1);

/** Of a plain block. Infinity if it cannot be exact. It takes differences of running sums, as a loop over each row's cells would be mispredicted. */
function largestRowSum({ values, cellOffsets, rowCount, cellCount }: CellBatch): number {
  let magnitude = 0;
  for (let cell = 0, sum = 0; cell < cellCount; cell++) {
    runningSums[cell + 1] = sum += values[cell];
    magnitude += Math.abs(values[cell]);
  }
  let largest = -Infinity;
  for (let row = 0; row < rowCount; row++) {
    const sum = runningSums[cellOffsets[row + 1]] - runningSums[cellOffsets[row]];
    if (sum > largest) largest = sum;
  }
  return magnitude <= Number.MAX_SAFE_INTEGER ? largest : Infinity;
}

/** The rows with the largest sums. A row may come in several pieces, from families or batches, but they are neighbours. */
export function topRows(scan: BatchScan, count: number): Group[] {
  const best = new TopGroups(count);
  /** The last row of the batch before, and its sum so far. */
  const carried = new Slab();
  const hasPieces = scan.view.families.length > 1;
  let sum: Integer | undefined;
  scan.needs('rowSums');
  for (let batch = scan.next(); batch; batch = scan.next()) {
    // Once the best are known roughly, most batches have no row that could join them, and need no keys.
    if (sum === undefined && !scan.mayContinueRow && batch.isPlain && largestRowSum(batch) < best.leastSum) continue;
    scan.fillKeys();
    const { keys, keyOffsets, cellOffsets, rowCount } = batch;
    if (sum !== undefined && compareBytes(carried.view, 0, carried.length, keys.view, 0, keyOffsets[1]) !== 0) {
      best.offer(carried, 0, carried.length, sum);
      sum = undefined;
    }
    for (let row = 0; row < rowCount; row++) {
      const piece = batch.sumOf(cellOffsets[row], cellOffsets[row + 1]);
      if (piece !== undefined) sum = sum === undefined ? piece : addIntegers(sum, piece);
      const end = keyOffsets[row + 1];
      if (row + 1 === rowCount || (hasPieces && compareBytes(keys.view, keyOffsets[row], end, keys.view, end, keyOffsets[row + 2]) === 0)) continue;
      if (sum !== undefined) best.offer(keys, keyOffsets[row], end, sum);
      sum = undefined;
    }
    if (sum !== undefined && !scan.mayContinueRow) {
      best.offer(keys, keyOffsets[rowCount - 1], keyOffsets[rowCount], sum);
      sum = undefined;
    }
    carried.length = 0;
    carried.append(keys.view, keyOffsets[rowCount - 1], keyOffsets[rowCount]);
  }
  if (sum !== undefined) best.offer(carried, 0, carried.length, sum);
  return best.finish();
}
