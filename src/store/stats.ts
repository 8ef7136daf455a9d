// What a store tells of itself.
import { compareNames } from '../base/names.js';
import type { Amount } from '../cell/amount.js';
import type { FamilyOptions } from '../cell/family-options.js';
import { sizesOf } from '../compaction/plan.js';
import { compactionDebtBytes } from '../compaction/policy.js';
import { type Ledger, type LoadEntry, totalOf, whyNotUndoable } from '../manifest/ledger.js';
import { DAY_MILLISECONDS, findFamily, type Manifest, sizeOfRuns } from '../manifest/manifest.js';
import type { Contents } from '../read/contents.js';
import type { Family } from '../read/family.js';

export interface TableInfo {
  name: string;
  families: (FamilyOptions & { name: string })[];
}

export function describeTables(tables: Map<string, Family[]>): TableInfo[] {
  const names = [...tables.keys()].sort(compareNames);
  return names.map((name) => ({ name, families: tables.get(name)!.map(({ family, options }) => ({ name: family, ...options })) }));
}

export interface Figures {
  runs: number;
  files: number;
  /** Of the files that serve reads. */
  liveBytes: number;
  /** Of the files that are kept only so that loads can be undone. */
  undoBytes: number;
  /** In the live files. A column counts once for each run that has it. */
  cells: number;
  /** Cells in the live files that are still Increments. */
  pendingIncrements: number;
  /** Increments that met a value which is no integer. Several that were added up before they met it count as one. */
  ignoredIncrements: number;
  /** What the compactions that are due would read. */
  compactionDebtBytes: number;
  /** Of this handle. */
  cacheHits: number;
  cacheMisses: number;
}

export interface Stats extends Figures {
  tables: (Figures & { name: string; families: (Figures & TableInfo['families'][number])[] })[];
  /** Writes that are in the log and the memstore, and not in store files yet. */
  logBytes: number;
  cacheBytes: number;
  /** What compactions have written, ever. */
  rewrittenBytes: number;
  undoDays: number;
}

const NO_FIGURES: Figures = { runs: 0, files: 0, liveBytes: 0, undoBytes: 0, cells: 0, pendingIncrements: 0, ignoredIncrements: 0, compactionDebtBytes: 0, cacheHits: 0, cacheMisses: 0 };

function sumOf<Item>(items: Item[], figure: (item: Item) => number): number {
  return items.reduce((sum, item) => sum + figure(item), 0);
}

function addFigures(parts: Figures[]): Figures {
  return Object.fromEntries((Object.keys(NO_FIGURES) as (keyof Figures)[]).map((name) => [name, sumOf(parts, (part) => part[name])])) as unknown as Figures;
}

function figuresOf(contents: Contents, table: string, family: string): Figures {
  const name = { table, family };
  const { runs = [], ignoredIncrements = 0 } = findFamily(contents.manifest, name) ?? {};
  const files = runs.flatMap((run) => run.files);
  return {
    runs: runs.length,
    files: files.length,
    liveBytes: sizeOfRuns(runs),
    undoBytes: sumOf(runs, ({ history }) => history?.sizeBytes ?? 0),
    cells: sumOf(files, ({ cells }) => cells),
    pendingIncrements: sumOf(files, ({ increments }) => increments),
    ignoredIncrements: ignoredIncrements + contents.ignored.unsettledCount(name),
    compactionDebtBytes: compactionDebtBytes(sizesOf(runs)),
    cacheHits: contents.cacheCountsOf(name).hits,
    cacheMisses: contents.cacheCountsOf(name).misses,
  };
}

export function statsOf(contents: Contents): Stats {
  const tables = describeTables(contents.tables).map((table) => {
    const families = table.families.map((family) => ({ ...family, ...figuresOf(contents, table.name, family.name) }));
    return { name: table.name, ...addFigures(families), families };
  });
  const { rewrittenBytes, undoDays } = contents.manifest;
  return { ...addFigures(tables), logBytes: sumOf(contents.memstores, ({ logBytes }) => logBytes), cacheBytes: contents.cache.usedBytes, rewrittenBytes, undoDays, tables };
}

/** A line of the ledger. Times are in milliseconds. */
export interface LoadInfo extends Pick<LoadEntry, 'id' | 'time' | 'tables' | 'mapping' | 'records' | 'badRecords' | 'cells'> {
  total: Amount;
  inputs: { path: string; sizeBytes: number; modifiedMilliseconds: number; checksum: number }[];
  status: 'loaded' | 'replaced' | 'unloaded';
  /** When it was replaced or unloaded. */
  endedAt: number | null;
  /** Null if it cannot be undone. */
  undoUntil: number | null;
}

export function loadsOf(ledger: Ledger, manifest: Manifest, now: number): LoadInfo[] {
  return ledger.loads.map((load) => {
    const { id, time, tables, mapping, records, badRecords, cells } = load;
    const unload = ledger.unloads.get(load.serial);
    const inputs = load.inputs.map(({ realPath, sizeBytes, modifiedMilliseconds, checksum }) => ({ path: realPath, sizeBytes, modifiedMilliseconds, checksum }));
    const status = !unload ? 'loaded' : unload.isReplacement ? 'replaced' : 'unloaded';
    const undoUntil = unload || whyNotUndoable(load, manifest, now) ? null : time + manifest.undoDays * DAY_MILLISECONDS;
    return { id, time, tables: [...tables], inputs, mapping: structuredClone(mapping), records, badRecords, cells, total: totalOf(load), status, endedAt: unload?.time ?? null, undoUntil };
  });
}
