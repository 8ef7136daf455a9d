// The seam through which a store's files are read and written, so that tests can fail or drop any operation.
import fs from 'node:fs';
import { promisify } from 'node:util';
import { Slab } from './bytes.js';
import { damaged, hasCode, missing, StoreError } from './errors.js';

/** The bare operations. Tests replace members of this object; the rest of the code uses the functions below it. */
export const disk = {
  open: (path: string, flags: string): number => fs.openSync(path, flags),
  close: (descriptor: number): void => fs.closeSync(descriptor),
  read: (descriptor: number, bytes: Uint8Array, position: number): number => fs.readSync(descriptor, bytes, 0, bytes.length, position),
  write: (descriptor: number, bytes: Uint8Array, position: number): number => fs.writeSync(descriptor, bytes, 0, bytes.length, position),
  truncate: (descriptor: number, length: number): void => fs.ftruncateSync(descriptor, length),
  size: (descriptor: number): number => fs.fstatSync(descriptor).size,
  /** Makes a file's data and length durable. */
  sync: promisify(fs.fdatasync) as (descriptor: number) => Promise<void>,
  /** Makes a folder's entries durable. */
  syncFolder: promisify(fs.fsync) as (descriptor: number) => Promise<void>,
  rename: (from: string, to: string): void => fs.renameSync(from, to),
  /** Not synchronous, since freeing a large file takes many milliseconds. */
  remove: (path: string): Promise<void> => fs.promises.rm(path, { recursive: true, force: true }),
  makeFolder: (path: string): string | undefined => fs.mkdirSync(path, { recursive: true }),
  list: (path: string): string[] => fs.readdirSync(path),
};

/** Gives a failure of the operating system a code and a message that names the file. */
export function diskError(error: unknown, action: string, path: string): unknown {
  if (error instanceof StoreError || !(error instanceof Error) || !('code' in error)) return error;
  if (hasCode(error, 'ENOSPC') || hasCode(error, 'EDQUOT')) {
    return new StoreError('DISK_FULL', `Cannot ${action} ${path}: the disk is full. Free some space and try again.`, { cause: error });
  }
  const reason = error.message.replace(/, \w+( '.*)?$| \/\S+$/s, '');
  return new StoreError(hasCode(error, 'ENOENT') ? 'NOT_FOUND' : 'IO_ERROR', `Cannot ${action} ${path}: ${reason}.`, { cause: error });
}

function attempt<Result>(action: string, path: string, operation: () => Result): Result {
  try {
    return operation();
  } catch (error) {
    throw diskError(error, action, path);
  }
}

const syncFailures = new WeakSet<object>();

/** After one of these the kernel may have dropped the data and cleared the error, so a retry would prove nothing. */
export function isSyncFailure(error: unknown): boolean {
  return syncFailures.has(error as object);
}

function syncFailure(path: string): (error: unknown) => never {
  return (cause) => {
    const error = diskError(cause, 'sync', path);
    syncFailures.add(error as object);
    throw error;
  };
}

export class DiskFile {
  readonly path: string;
  private descriptor: number;

  constructor(path: string, flags: 'r' | 'r+' | 'w' | 'wx' | 'wx+') {
    this.path = path;
    this.descriptor = attempt('open', path, () => disk.open(path, flags));
  }

  size(): number {
    return attempt('read', this.path, () => disk.size(this.descriptor));
  }

  /** Fills `bytes` unless the file ends first, and returns how many were read. */
  readSome(bytes: Uint8Array, position: number): number {
    let done = 0;
    while (done < bytes.length) {
      const count = attempt('read', this.path, () => disk.read(this.descriptor, done ? bytes.subarray(done) : bytes, position + done));
      if (count === 0) break;
      done += count;
    }
    return done;
  }

  read(bytes: Uint8Array, position: number): void {
    const count = this.readSome(bytes, position);
    if (count < bytes.length) throw damaged(this.path, position + count, 'the file is cut short');
  }

  write(bytes: Uint8Array, position: number): void {
    for (let done = 0; done < bytes.length; ) {
      done += attempt('write', this.path, () => disk.write(this.descriptor, done ? bytes.subarray(done) : bytes, position + done));
    }
  }

  truncate(length: number): void {
    attempt('shorten', this.path, () => disk.truncate(this.descriptor, length));
  }

  sync(): Promise<void> {
    return disk.sync(this.descriptor).catch(syncFailure(this.path));
  }

  syncAsFolder(): Promise<void> {
    return disk.syncFolder(this.descriptor).catch(syncFailure(this.path));
  }

  /** Never throws, so that a clean-up always runs to its end. Closing twice is harmless. */
  close(): void {
    const descriptor = this.descriptor;
    this.descriptor = -1;
    try {
      if (descriptor >= 0) disk.close(descriptor);
    } catch {
      // The descriptor is gone all the same, and whether the data lasts is for a sync to say.
    }
  }
}

/** Undefined if what the operation needs is not there. */
export function ifFound<Result>(operation: () => Result): Result | undefined {
  try {
    return operation();
  } catch (error) {
    if (hasCode(error, 'NOT_FOUND')) return undefined;
    throw error;
  }
}

export function statIfFound(path: string): fs.Stats | undefined {
  return attempt('look at', path, () => fs.statSync(path, { throwIfNoEntry: false }));
}

/** Reads a file from `position` to its end, or to `end` if that comes first. */
export function readFile(path: string, position = 0, end = Infinity): Slab {
  const file = new DiskFile(path, 'r');
  try {
    const slab = new Slab(Math.max(0, Math.min(end, file.size()) - position));
    slab.length = file.readSome(slab.bytes.subarray(0, slab.capacity), position);
    return slab;
  } finally {
    file.close();
  }
}

/** Like `readFile`, for a file that the store cannot be without. */
export function readNeededFile(path: string, position = 0, end = Infinity): Slab {
  try {
    return readFile(path, position, end);
  } catch (error) {
    throw hasCode(error, 'NOT_FOUND') ? missing(path, error) : error;
  }
}

/** Writes and syncs. The file's name is durable only once its folder is synced too. */
export async function writeDurably(path: string, bytes: Uint8Array, position = 0): Promise<void> {
  const file = new DiskFile(path, position === 0 ? 'w' : 'r+');
  try {
    file.write(bytes, position);
    await file.sync();
  } finally {
    file.close();
  }
}

export async function syncFolder(path: string): Promise<void> {
  const folder = new DiskFile(path, 'r');
  try {
    await folder.syncAsFolder();
  } finally {
    folder.close();
  }
}

export function renameFile(from: string, to: string): void {
  attempt('rename', from, () => disk.rename(from, to));
}

/** Removes a file or a whole folder, if it is there. */
export function removePath(path: string): Promise<void> {
  return disk.remove(path).catch((error: unknown) => Promise.reject(diskError(error, 'remove', path)));
}

/** Returns the first folder that had to be made, if any. */
export function makeFolder(path: string): string | undefined {
  return attempt('create', path, () => disk.makeFolder(path));
}

export function listFolder(path: string): string[] {
  return attempt('list', path, () => disk.list(path));
}
