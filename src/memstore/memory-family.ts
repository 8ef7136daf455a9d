import type { CellBatch } from '../cell/batch.js';
import { COMMIT_TIME } from '../cell/column.js';
import { type FamilyName, type FamilyOptions, retentionOf } from '../cell/family-options.js';
import { foldRules, type FoldRules } from '../cell/fold.js';
import { Merge } from '../merge/merge.js';
import { CellTable } from '../spill/cell-table.js';
import type { BlockCache } from '../storefile/block-cache.js';
import { FileWriter } from '../storefile/file-writer.js';
import { ALL_KEYS } from '../storefile/key-range.js';
import type { OpenRun } from '../storefile/run-cursor.js';
import { MemoryFile } from '../storefile/sources.js';
import { StoreFile } from '../storefile/store-file.js';

/** A run whose one file is in memory. */
export interface MemoryRun extends OpenRun {
  memory: MemoryFile;
}

/**
 * One family's part of a memstore. Writes go to a hash table, which gets can read but scans cannot. A scan therefore
 * freezes it into a sorted run in memory, which also gives the scan its snapshot.
 */
export class MemoryFamily implements FamilyName {
  readonly table: string;
  readonly family: string;
  readonly options: FamilyOptions;
  readonly cells: CellTable;
  /** Oldest first, and all older than `cells`. */
  frozen: MemoryRun[] = [];
  /** The time of its first write. */
  readonly oldestTime: number;
  private readonly rules: FoldRules;

  constructor({ table, family }: FamilyName, options: FamilyOptions, oldestTime: number, onIgnored: (row: Buffer, qualifier: Buffer) => void) {
    this.table = table;
    this.family = family;
    this.options = options;
    this.oldestTime = oldestTime;
    this.rules = foldRules(retentionOf(options), false, -Infinity);
    this.cells = new CellTable(this.rules, onIgnored);
    this.cells.endOrder();
  }

  /** Returns all that it holds as runs, which no later write changes. */
  freeze(cache: BlockCache): MemoryRun[] {
    if (this.cells.rows.count === 0) return this.frozen;
    const runs = [...this.frozen, ...runOf(this.cells.drain(), cache)];
    this.cells.endOrder();
    // Each run stays over twice the size of the next, so a scan after every write still leaves only a few.
    while (runs.length > 1 && runs.at(-2)!.memory.size() <= 2 * runs.at(-1)!.memory.size()) {
      const pair = runs.splice(-2);
      runs.push(...runOf(new Merge([{ runs: pair, rules: this.rules }], ALL_KEYS), cache));
      closeRuns(pair);
    }
    return (this.frozen = runs);
  }

  close(): void {
    closeRuns(this.frozen);
  }
}

/** Frees their room in the cache. A scan that still has them can go on. */
function closeRuns(runs: MemoryRun[]): void {
  for (const { files } of runs) files[0].close();
}

function runOf(batches: Iterable<CellBatch>, cache: BlockCache): MemoryRun[] {
  const memory = new MemoryFile();
  const writer = new FileWriter(memory);
  for (const batch of batches) writer.add(batch);
  if (writer.summary.rows === 0) return [];
  return [{ files: [new StoreFile(memory, writer.finish(''), cache)], time: COMMIT_TIME, hidesBefore: undefined, memory }];
}
