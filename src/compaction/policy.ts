// Which runs to merge. Pure functions of the runs' sizes, oldest first.
//
// Runs are merged when several neighbours are of like size: none is larger than the others together. Each merge thus
// at least doubles the run that a byte is in, and a byte is rewritten a logarithmic number of times.

/** Fewer would rewrite more, and more would slow gets. */
const LEAST_MERGED = 4;
const MOST_MERGED = 64;
/** Past this many runs, the cheapest neighbours are merged whatever their sizes. */
export const MAX_RUNS = 10;
/** Past this many, loads and flushes wait for compaction. */
export const STALL_RUNS = 2 * MAX_RUNS;
/** Smaller runs count as this large: they cost a get as much as any other, and cost next to nothing to merge. */
const LEAST_RUN_BYTES = 16 << 10;

/** Adjacent runs, from `first` up to `end`. */
export interface Pick {
  first: number;
  end: number;
}

export function pickRuns(sizesBytes: number[]): Pick | undefined {
  const sizes = sizesBytes.map((size) => Math.max(size, LEAST_RUN_BYTES));
  return longestBalanced(sizes) ?? (sizes.length > MAX_RUNS ? cheapest(sizes, Math.min(MOST_MERGED, sizes.length - MAX_RUNS + 1)) : undefined);
}

/** For a minor compaction that the caller asks for: what is due, or else the two newest runs. */
export function pickSomeRuns(sizesBytes: number[]): Pick | undefined {
  return pickRuns(sizesBytes) ?? (sizesBytes.length > 1 ? { first: sizesBytes.length - 2, end: sizesBytes.length } : undefined);
}

function longestBalanced(sizes: number[]): Pick | undefined {
  let best: Pick = { first: 0, end: LEAST_MERGED - 1 };
  for (let end = sizes.length; end >= LEAST_MERGED; end--) {
    for (let first = end - 1, sum = 0, largest = 0; first >= Math.max(0, end - MOST_MERGED); first--) {
      sum += sizes[first];
      largest = Math.max(largest, sizes[first]);
      if (2 * largest <= sum && end - first > best.end - best.first) best = { first, end };
    }
  }
  return best.end - best.first >= LEAST_MERGED ? best : undefined;
}

function cheapest(sizes: number[], count: number): Pick {
  const costs = sizes.slice(count - 1).map((_, first) => sumOf(sizes.slice(first, first + count)));
  const first = costs.lastIndexOf(costs.reduce((least, cost) => Math.min(least, cost)));
  return { first, end: first + count };
}

function sumOf(sizes: number[]): number {
  return sizes.reduce((sum, size) => sum + size, 0);
}

/** How many bytes the policy would read before it had nothing more to do. */
export function compactionDebtBytes(sizesBytes: number[]): number {
  const sizes = [...sizesBytes];
  let debtBytes = 0;
  for (let pick = pickRuns(sizes); pick; pick = pickRuns(sizes)) {
    const mergedBytes = sumOf(sizes.slice(pick.first, pick.end));
    sizes.splice(pick.first, pick.end - pick.first, mergedBytes);
    debtBytes += mergedBytes;
  }
  return debtBytes;
}
