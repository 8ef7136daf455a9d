// Each loop here is a function. Scattered reads then overlap their cache misses, and V8 compiles no loop before it has run.
import { emptySlots } from './bytes.js';

export function gather(values: Int32Array, indexes: Int32Array, gathered: Int32Array = new Int32Array(indexes.length)): Int32Array {
  for (let index = 0; index < indexes.length; index++) gathered[index] = values[indexes[index]];
  return gathered;
}

/** A stable sort of `items`, whose `keys` are in the same order and below `keyCount`. */
export function sortByKeys(items: Int32Array, keys: Int32Array, keyCount: number, sorted: Int32Array = new Int32Array(items.length)): Int32Array {
  const starts = emptySlots(keyCount + 1);
  countKeys(keys, starts);
  accumulate(starts);
  scatter(items, keys, starts, sorted);
  return sorted;
}

function countKeys(keys: Int32Array, starts: Int32Array): void {
  for (let index = 0; index < keys.length; index++) starts[keys[index] + 1]++;
}

function accumulate(counts: Int32Array): void {
  for (let index = 1; index < counts.length; index++) counts[index] += counts[index - 1];
}

function scatter(items: Int32Array, keys: Int32Array, starts: Int32Array, sorted: Int32Array): void {
  for (let index = 0; index < items.length; index++) sorted[starts[keys[index]]++] = items[index];
}
