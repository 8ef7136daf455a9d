// The rules of the store for one column: what Puts, Increments and deletes do to each other.
import { pack, unpack } from '../base/pack.js';
import { addIntegers, type Integer } from './amount.js';
import type { StoredValue } from './value.js';

/** A run holds one cell for a column. Three kinds are a number and a time; a compound cell is a whole Column. */
export const INCREMENT = 0;
export const PUT = 1;
export const DELETE = 2;
export const COMPOUND = 3;

/** The time of the cells in a load's files. Readers put the load's commit time in its place. */
export const COMMIT_TIME = -1;

/** What a family keeps. */
export interface Retention {
  maxVersions: number;
  /** Infinity for a family without a TTL. */
  ttlMilliseconds: number;
}

export interface Version {
  value: StoredValue;
  time: number;
}

/** Increments added up, of which none came so late that the one before it had expired. */
export interface Increment {
  delta: Integer;
  firstTime: number;
  time: number;
}

/** The effect of a stretch of commits on a column, oldest part first: a delete or an increment, and then Puts. */
export class Column {
  /** Whether everything older is gone. */
  covers = false;
  /** What still has to be added to the newest older version. Never set when `covers` is. */
  pending: Increment | undefined = undefined;
  /** Oldest first. */
  versions: Version[] = [];

  static of(kind: number, value: StoredValue, time: number): Column {
    const column = new Column();
    if (kind === INCREMENT) column.pending = { delta: value as Integer, firstTime: time, time };
    else if (kind === PUT) column.versions.push({ value, time });
    else column.covers = true;
    return column;
  }

  /** Applies a newer column to this one, and leaves the newer as it is. Returns whether an increment had to be ignored. */
  apply(newer: Column, retention: Retention): boolean {
    if (newer.covers) this.delete();
    const ignored = newer.pending !== undefined && this.increment(newer.pending, retention);
    for (const { value, time } of newer.versions) this.put(value, time, retention);
    return ignored;
  }

  private delete(): void {
    this.covers = true;
    this.pending = undefined;
    this.versions = [];
  }

  private put(value: StoredValue, time: number, { maxVersions }: Retention): void {
    if (this.versions.push({ value, time }) > maxVersions) this.versions.shift();
    if (this.versions.length === maxVersions) this.pending = undefined;
  }

  private increment({ delta, firstTime, time }: Increment, retention: Retention): boolean {
    const lastWrite = this.versions.at(-1) ?? this.pending;
    // Times only grow, so when the last write has expired, so has all that is older.
    if (lastWrite && firstTime - lastWrite.time >= retention.ttlMilliseconds) this.delete();
    const newest = this.versions.at(-1);
    if (newest) {
      newest.time = time;
      if (typeof newest.value === 'object') return true;
      newest.value = addIntegers(newest.value, delta);
    } else if (this.covers) {
      this.put(delta, time, retention);
    } else {
      // Only expiry asks for the first time. Without a TTL it is dropped, so that the cell stays a plain one.
      const first = retention.ttlMilliseconds === Infinity ? time : (this.pending?.firstTime ?? firstTime);
      this.pending = { delta: addIntegers(this.pending?.delta ?? 0, delta), firstTime: first, time };
    }
    return false;
  }

  /** Drops what was last written at or before `expiredUntil`. With nothing beneath, an increment creates the value. */
  settle(isBottom: boolean, expiredUntil: number, { maxVersions }: Retention): void {
    if (this.pending && this.pending.time <= expiredUntil) this.pending = undefined;
    while (this.versions.length > 0 && this.versions[0].time <= expiredUntil) this.versions.shift();
    if (isBottom && this.pending) this.versions.unshift({ value: this.pending.delta, time: this.pending.time });
    if (isBottom) this.pending = undefined;
    if (isBottom || this.versions.length === maxVersions) this.covers = false;
  }

  get isEmpty(): boolean {
    return !this.covers && this.pending === undefined && this.versions.length === 0;
  }

  /** The kind of cell that can hold this column. */
  get kind(): number {
    const { covers, pending, versions } = this;
    if (covers) return versions.length === 0 ? DELETE : COMPOUND;
    if (pending) return versions.length === 0 && typeof pending.delta === 'number' && pending.firstTime === pending.time ? INCREMENT : COMPOUND;
    return versions.length === 1 && typeof versions[0].value === 'number' ? PUT : COMPOUND;
  }

  /** The newest value or delta, and its time. Undefined for a bare delete. */
  get newest(): Version | undefined {
    return this.versions.at(-1) ?? (this.pending && { value: this.pending.delta, time: this.pending.time });
  }

  /** Roughly what the object costs. */
  get memoryBytes(): number {
    return this.versions.reduce((sum, { value }) => sum + (typeof value === 'object' ? 200 + value.length : 80), 200);
  }
}

/** An integer past 2^53 is packed as decimal text, since msgpack stops at 64 bits and sums do not. */
type PackedValue = number | string | Uint8Array;
type PackedColumn = [covers: boolean, pending: [PackedValue, number, number] | null, ...versions: [PackedValue, number][]];

export function packColumn({ covers, pending, versions }: Column): Buffer {
  const plain = (value: StoredValue): PackedValue => (typeof value === 'bigint' ? String(value) : value);
  const packed: PackedColumn = [covers, pending ? [plain(pending.delta), pending.firstTime, pending.time] : null];
  for (const { value, time } of versions) packed.push([plain(value), time]);
  return pack(packed);
}

export function unpackColumn(bytes: Uint8Array, commitTime: number): Column {
  const [covers, pending, ...versions] = unpack<PackedColumn>(bytes);
  const stored = (value: PackedValue): StoredValue => (typeof value === 'string' ? BigInt(value) : value);
  const timeOf = (time: number): number => (time === COMMIT_TIME ? commitTime : time);
  const column = new Column();
  column.covers = covers;
  if (pending) column.pending = { delta: stored(pending[0]) as Integer, firstTime: timeOf(pending[1]), time: timeOf(pending[2]) };
  column.versions = versions.map(([value, time]) => ({ value: stored(value), time: timeOf(time) }));
  return column;
}
