import type { Retention } from '../cell/column.js';
import { COMPOUND, DELETE, INCREMENT } from '../cell/column.js';
import { type FamilyName, type FamilyOptions, retentionOf } from '../cell/family-options.js';
import { Fold, foldRules, FoundCell, HAS_CELL, ROW_CLEARED } from '../cell/fold.js';
import type { StoredValue } from '../cell/value.js';
import type { MemoryFamily } from '../memstore/memory-family.js';
import type { BlockCache } from '../storefile/block-cache.js';
import { FileSearch, type Probe } from '../storefile/file-search.js';
import { compareKeys } from '../storefile/key-range.js';
import type { OpenRun } from '../storefile/run-cursor.js';
import { HeldRuns } from './open-files.js';

export type IgnoredListener = (name: FamilyName, row: Buffer, qualifier: Buffer) => void;

/** The cells that the current get has found, newest first. */
const found = [new FoundCell()];
let foundCount = 0;
let currentProbe: Probe;

/** Notes what a run or memstore had, and returns whether older ones can still matter. */
function keep(outcome: number): boolean {
  if ((outcome & HAS_CELL) === 0) return outcome === 0;
  const { kind, column } = found[foundCount];
  if (kind !== DELETE && ++foundCount === found.length) found.push(new FoundCell());
  return (outcome & ROW_CLEARED) === 0 && (kind === INCREMENT || (kind === COMPOUND && column!.versions.length === 0));
}

/** One for each run, and the indexes of those that the bloom filters let through. */
const searches: FileSearch[] = [];
const passed: number[] = [];

/** Searches the runs from the newest back, and returns whether older ones can still matter. */
function searchRuns(runs: OpenRun[], probe: Probe): boolean {
  while (searches.length < runs.length) {
    searches.push(new FileSearch());
    passed.push(0);
  }
  let runCount = 0;
  let isOpen = true;
  for (let run = runs.length - 1; run >= 0 && isOpen; run--) {
    const { files, hidesBefore } = runs[run];
    if (files.length > 0) searches[runCount++].chooseFile(runs[run], probe);
    if (hidesBefore !== undefined) isOpen = compareKeys(probe.qualifier, hidesBefore) >= 0;
  }
  for (let at = 0; at < runCount; at++) searches[at].askFilter(probe);
  let count = 0;
  for (let at = 0; at < runCount; count += searches[at++].mayHaveRow) passed[count] = at;
  for (let at = 0; at < count; at++) searches[passed[at]].locate(probe);
  for (let at = 0; at < count; at++) searches[passed[at]].fetchHead();
  for (let at = 0; at < count; at++) searches[passed[at]].narrow(probe);
  for (let at = 0; at < count; at++) searches[passed[at]].fetchBundle();
  for (let at = 0; at < count; at++) if (!keep(searches[passed[at]].finish(probe, found[foundCount]))) return false;
  return isOpen;
}

/** What reads see of a family: its runs, and above them its parts of the memstores. */
export class Family implements FamilyName {
  readonly table: string;
  readonly family: string;
  readonly options: FamilyOptions;
  readonly retention: Retention;
  readonly held: HeldRuns;
  /** Oldest first. */
  readonly memory: MemoryFamily[];
  readonly onIgnored: IgnoredListener;
  private fold: Fold | undefined = undefined;

  /** It takes over one use of `held`. */
  constructor({ table, family }: FamilyName, options: FamilyOptions, held: HeldRuns, memory: MemoryFamily[], onIgnored: IgnoredListener) {
    this.table = table;
    this.family = family;
    this.options = options;
    this.retention = retentionOf(options);
    this.held = held;
    this.memory = memory;
    this.onIgnored = onIgnored;
  }

  /** Searches back to a Put, a delete or the end, and folds what it found. `now` matters only under a TTL. */
  get(probe: Probe, now: number): StoredValue | undefined {
    const { memory } = this;
    let isOpen = true;
    foundCount = 0;
    for (let index = memory.length - 1; index >= 0 && isOpen; index--) {
      isOpen = keep(memory[index].cells.find(probe, found[foundCount])) && searchRuns(memory[index].frozen, probe);
    }
    if (isOpen) searchRuns(this.held.runs, probe);
    if (foundCount === 0) return undefined;
    const fold = (this.fold ??= this.createFold());
    currentProbe = probe;
    for (let index = foundCount - 1; index >= 0; index--) {
      const { kind, value, time, column } = found[index];
      if (column) fold.addColumn(0, column);
      else fold.add(0, kind, value, time);
    }
    return fold.takeValue(0, now - this.retention.ttlMilliseconds);
  }

  private createFold(): Fold {
    return new Fold(foldRules(this.retention, true, -Infinity), () => this.onIgnored(this, currentProbe.row.copy(), currentProbe.qualifier.copy()));
  }

  /** The family as it is now, for as long as the caller likes. The caller releases its `held`. */
  snapshot(cache: BlockCache): Family {
    const held = this.held.retain();
    if (this.memory.length === 0) return new Family(this, this.options, held, this.memory, this.onIgnored);
    const runs = [...held.runs, ...this.memory.flatMap((part) => part.freeze(cache))];
    return new Family(this, this.options, new HeldRuns(runs, () => held.release()), [], this.onIgnored);
  }
}

export function releaseAll(families: Family[]): void {
  for (const { held } of families) held.release();
}
