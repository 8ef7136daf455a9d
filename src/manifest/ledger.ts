// The ledger: a frame for each load, unload and repeat from other files, ever. It only grows, and the manifest says how much of it counts.
import { join } from 'node:path';
import { readNeededFile } from '../base/disk.js';
import { damaged, StoreError } from '../base/errors.js';
import { finishFrame, readFrames, startFrame } from '../base/frames.js';
import { pack, unpack } from '../base/pack.js';
import { type Amount, narrow, toAmount } from '../cell/amount.js';
import type { FamilyName } from '../cell/family-options.js';
import { canUndo, undoExpiredUntil } from './history.js';
import { findFamily, type LoadStamp, type Manifest } from './manifest.js';

export interface LedgerInput {
  realPath: string;
  sizeBytes: number;
  modifiedMilliseconds: number;
  /** When the file's inode last changed, which unlike the time above cannot be set back. */
  changedMilliseconds: number;
  /** The CRC-32 of its bytes. */
  checksum: number;
  records: number;
  isStream: boolean;
  /** The folder that holds it, if the load named a folder. */
  folder?: string;
}

/** Files that gave a load's counters, and how they were read. */
export interface Reading {
  inputs: LedgerInput[];
  /** How records became cells, as plain data. Equal mappings give equal JSON. */
  mapping: unknown;
  /** A hash of whatever else the cells depend on, if that can be told. */
  settings?: string;
  badRecords: number;
  /** Files that the inputs' folders have lost since they were taken. This load's id has accounted for them. */
  gonePaths?: string[];
}

/** What is known of a load before it is committed. */
export interface LoadFacts extends Reading {
  id: string;
  tables: string[];
  records: number;
  cells: number;
  /** The sum of its amounts, as units at `scale` in decimal text. */
  total: string;
  scale: number;
  /** The same for any two loads of the same cells into the same families. */
  digest: string;
}

export interface LoadEntry extends LoadFacts, LoadStamp {
  type: 'load';
  families: FamilyName[];
}

export interface UnloadEntry extends LoadStamp {
  type: 'unload';
  isReplacement: boolean;
}

/** Other files that were given under a load's id and had its counters, as a rerun's have. */
export interface RepeatEntry extends Reading, LoadStamp {
  type: 'repeat';
}

export type LedgerEntry = LoadEntry | UnloadEntry | RepeatEntry;

export function totalOf({ total, scale }: Pick<LoadEntry, 'total' | 'scale'>): Amount {
  return toAmount(narrow(BigInt(total)), scale);
}

export function encodeEntries(entries: LedgerEntry[], fileOffset: number): Buffer {
  const packed = pack(entries);
  const frame = startFrame(packed.length);
  frame.appendBytes(packed);
  finishFrame(frame, fileOffset);
  return frame.contents;
}

export interface TakenFile {
  load: LoadEntry;
  /** The load itself, or a repeat of it. */
  reading: Reading;
  input: LedgerInput;
  /** The last load that found the file gone. */
  missedBy?: LoadEntry;
}

/** The ledger in memory, with the look-ups that counting once needs. */
export class Ledger {
  /** Every load, in order. */
  readonly loads: LoadEntry[] = [];
  /** By the serial of the load that it took back. */
  readonly unloads = new Map<number, UnloadEntry>();
  private readonly byId = new Map<string, LoadEntry>();
  private readonly byDigest = new Map<string, LoadEntry[]>();
  private readonly byPath = new Map<string, TakenFile[]>();
  private readonly byFolder = new Map<string, TakenFile[]>();
  private readonly byChecksum = new Map<number, TakenFile[]>();
  private sizeBytes = 0;

  /** Reads what has been committed since the last call. */
  catchUp(folder: string, { name, sizeBytes }: Manifest['ledger']): this {
    if (sizeBytes <= this.sizeBytes) return this;
    const path = join(folder, name);
    const { payloads, end } = readFrames(readNeededFile(path, this.sizeBytes, sizeBytes), this.sizeBytes);
    if (this.sizeBytes + end !== sizeBytes) throw damaged(path, this.sizeBytes + end, 'an entry is cut short or fails its checksum');
    for (const { slab, start, end } of payloads) for (const entry of unpack<LedgerEntry[]>(slab.bytes.subarray(start, end))) this.add(entry);
    this.sizeBytes = sizeBytes;
    return this;
  }

  private add(entry: LedgerEntry): void {
    if (entry.type === 'unload') this.unloads.set(entry.serial, entry);
    else if (entry.type === 'repeat') this.addReading(this.loads.findLast(({ serial }) => serial === entry.serial)!, entry);
    else {
      this.loads.push(entry);
      this.byId.set(entry.id, entry);
      addTo(this.byDigest, entry.digest, entry);
      this.addReading(entry, entry);
    }
  }

  private addReading(load: LoadEntry, reading: Reading): void {
    for (const path of reading.gonePaths ?? []) for (const taken of this.atPath(path, load.tables)) taken.missedBy = load;
    for (const input of reading.inputs) {
      const taken = { load, reading, input };
      if (input.isStream) continue;
      addTo(this.byPath, input.realPath, taken);
      addTo(this.byChecksum, input.checksum, taken);
      if (input.folder !== undefined) addTo(this.byFolder, input.folder, taken);
    }
  }

  get lastSerial(): number {
    return this.loads.at(-1)?.serial ?? 0;
  }

  /** The load that counts under this id. */
  withId(id: string): LoadEntry | undefined {
    const load = this.byId.get(id);
    return load && this.counts(load) ? load : undefined;
  }

  /** Like `withId`, but the load must exist. */
  require(id: string): LoadEntry {
    const load = this.withId(id);
    if (load) return load;
    const what = this.byId.has(id) ? `Load ${JSON.stringify(id)} is already unloaded` : `No load has the id ${JSON.stringify(id)}`;
    throw new StoreError('NOT_FOUND', `${what}. "sumstone loads" lists them.`);
  }

  withDigest(digest: string): LoadEntry | undefined {
    return this.byDigest.get(digest)?.findLast((load) => this.counts(load));
  }

  atPath(realPath: string, tables: string[]): TakenFile[] {
    return this.counting(this.byPath.get(realPath), tables);
  }

  /** The files that the folder should still have. */
  inFolder(folder: string, tables: string[]): TakenFile[] {
    return this.counting(this.byFolder.get(folder), tables).filter(({ missedBy }) => !missedBy || !this.counts(missedBy));
  }

  withChecksum(checksum: number, tables: string[]): TakenFile[] {
    return this.counting(this.byChecksum.get(checksum), tables);
  }

  private counting(files: TakenFile[] = [], tables: string[]): TakenFile[] {
    return files.filter(({ load }) => this.counts(load) && load.tables.some((table) => tables.includes(table)));
  }

  private counts(load: LoadEntry): boolean {
    return !this.unloads.has(load.serial);
  }
}

function addTo<Key, Item>(lists: Map<Key, Item[]>, key: Key, item: Item): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}

/** Why the load cannot be undone, or undefined if it can. */
export function whyNotUndoable(load: LoadEntry, manifest: Manifest, now: number): string | undefined {
  const expiredUntil = undoExpiredUntil(manifest, now);
  if (load.time <= expiredUntil) return `it was made on ${new Date(load.time).toISOString()}, and what was kept for that has expired under undoDays`;
  const rewritten = load.families.find((name) => !canUndo(load, findFamily(manifest, name)!, expiredUntil));
  return rewritten && `family ${JSON.stringify(rewritten.family)} has since been rewritten by a change of maxVersions or ttlSeconds`;
}

export function requireUndoable(load: LoadEntry, manifest: Manifest, now: number): void {
  const reason = whyNotUndoable(load, manifest, now);
  if (reason) throw new StoreError('UNDO_EXPIRED', `Load ${JSON.stringify(load.id)} cannot be undone: ${reason}. Load a correction under a new id.`);
}
