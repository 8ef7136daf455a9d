import { compareBytes, type Slab } from '../base/bytes.js';
import { EMPTY_KEY } from './block-index.js';

/** Row keys or qualifiers from `start`, inclusive, up to `stop`, exclusive. */
export interface KeyRange {
  start: Slab;
  /** Undefined for no end. */
  stop: Slab | undefined;
}

export const ALL_KEYS: KeyRange = { start: EMPTY_KEY, stop: undefined };

export function compareKeys(left: Slab, right: Slab): number {
  return compareBytes(left.view, 0, left.length, right.view, 0, right.length);
}

export function intersect(left: KeyRange, right: KeyRange): KeyRange {
  const start = compareKeys(left.start, right.start) < 0 ? right.start : left.start;
  return { start, stop: !left.stop || (right.stop && compareKeys(right.stop, left.stop) < 0) ? right.stop : left.stop };
}

export function isEmptyRange({ start, stop }: KeyRange): boolean {
  return stop !== undefined && compareKeys(start, stop) >= 0;
}

/** The parts of the ranges that lie within the limit. No ranges given means all keys. */
export function limitRanges(ranges: KeyRange[] | undefined, limit: KeyRange): KeyRange[] {
  return (ranges ?? [ALL_KEYS]).map((range) => intersect(range, limit)).filter((range) => !isEmptyRange(range));
}
