// The manifest says what the store holds. It is replaced whole, by a rename, and that rename is the commit. It stays
// small because what grows, the ledger and the history kept for undo, lies in files that it only names.
import { join } from 'node:path';
import { ifFound, readFile, renameFile, syncFolder, writeDurably } from '../base/disk.js';
import { allEnded } from '../base/mutex.js';
import { randomName } from '../base/names.js';
import { DEFAULT_FAMILY_OPTIONS, type FamilyName, type FamilyOptions } from '../cell/family-options.js';
import { type FileInfo, sizeOfFiles } from '../storefile/footer.js';
import { decodeSealed, encodeSealed } from './sealed-file.js';

export const MANIFEST_NAME = 'MANIFEST';
export const NEW_MANIFEST_NAME = 'MANIFEST.new';
export const LEDGER_SUFFIX = '.ledger';
export const DEFAULT_UNDO_DAYS = 45;
export const DAY_MILLISECONDS = 86_400_000;

/** Which load a run came from. Both numbers grow from one load to the next. */
export interface LoadStamp {
  serial: number;
  time: number;
}

/** Cells in order, in files with no row in common. Never changed once committed. */
export interface Run {
  id: string;
  files: FileInfo[];
  /** No write in it is older. For a load's run it is the commit time, which the cells do not hold themselves. */
  time: number;
  /** Set while the run is one load and nothing else. */
  load?: LoadStamp;
  /** Hides the qualifiers below this one in all older runs. */
  hidesBefore?: Uint8Array;
  /** The runs that were merged into it, kept for as long as one of them is a load that can be undone. */
  history?: HistoryInfo;
  /** Whether it was merged with nothing beneath it, and so has no increments or deletes. */
  isSettled?: boolean;
}

export interface HistoryInfo {
  name: string;
  newestLoad: LoadStamp;
  sizeBytes: number;
}

export interface FamilyRecord extends FamilyName {
  options: FamilyOptions;
  /** Oldest first. */
  runs: Run[];
  /** Whether it exists through loads alone, and so goes when they are all unloaded. */
  isOnlyLoaded: boolean;
  /** Loads up to this serial were rewritten by a change of options, and cannot be undone. */
  rewrittenThroughLoad: number;
  ignoredIncrements: number;
}

export interface Manifest {
  storeId: string;
  families: FamilyRecord[];
  /** Logs up to this number are in the runs. */
  flushedLog: number;
  /** The store's clock had reached this. */
  clock: number;
  undoDays: number;
  /** Loads committed at or before this time cannot be undone. */
  undoExpiredUntil: number;
  /** Only the first `sizeBytes` of the file count. */
  ledger: { name: string; sizeBytes: number; lastSerial: number };
  /** What compactions have written, ever. */
  rewrittenBytes: number;
  /** Set by a backup, and cleared when the copy is written to. */
  isBackup: boolean;
}

export function emptyManifest(): Manifest {
  const ledger = { name: randomName() + LEDGER_SUFFIX, sizeBytes: 0, lastSerial: 0 };
  return { storeId: randomName(), families: [], flushedLog: 0, clock: 0, undoDays: DEFAULT_UNDO_DAYS, undoExpiredUntil: -1, ledger, rewrittenBytes: 0, isBackup: false };
}

/** A copy whose fields and families may be set. Runs are shared, so a family gets a new list and never a changed one. */
export function draftOf(manifest: Manifest): Manifest {
  return { ...manifest, families: manifest.families.map((family) => ({ ...family })) };
}

export function findFamily(manifest: Manifest, { table, family }: FamilyName): FamilyRecord | undefined {
  return manifest.families.find((record) => record.table === table && record.family === family);
}

export function findOrAddFamily(draft: Manifest, name: FamilyName, scale = 0): FamilyRecord {
  const known = findFamily(draft, name);
  if (known) return known;
  const { table, family } = name;
  draft.families.push({ table, family, options: { ...DEFAULT_FAMILY_OPTIONS, scale }, runs: [], isOnlyLoaded: true, rewrittenThroughLoad: 0, ignoredIncrements: 0 });
  return draft.families.at(-1)!;
}

export function sizeOfRuns(runs: Run[]): number {
  return runs.reduce((sum, { files }) => sum + sizeOfFiles(files), 0);
}

/** The manifest's bytes, or undefined if the folder has none. */
export function readManifestBytes(folder: string): Buffer | undefined {
  return ifFound(() => readFile(join(folder, MANIFEST_NAME)).contents);
}

export function decodeManifest(bytes: Buffer, folder: string): Manifest {
  return decodeSealed(bytes, join(folder, MANIFEST_NAME));
}

/** Makes the new manifest and the folder's new files durable. It changes nothing that a reader sees. */
export async function prepareManifest(folder: string, manifest: Manifest): Promise<void> {
  await allEnded([writeDurably(join(folder, NEW_MANIFEST_NAME), encodeSealed(manifest)), syncFolder(folder)]);
}

/** The commit. If it fails, either manifest may be the one that lasts. */
export async function publishManifest(folder: string): Promise<void> {
  renameFile(join(folder, NEW_MANIFEST_NAME), join(folder, MANIFEST_NAME));
  await syncFolder(folder);
}
