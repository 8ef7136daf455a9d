/** Every code that a StoreError can carry. docs/errors.md says what to do about each. */
export type ErrorCode =
  | 'BAD_INPUT'
  | 'BAD_QUERY'
  | 'CLOSED'
  | 'CONFIRMATION_NEEDED'
  | 'CORRUPT'
  | 'DISK_FULL'
  | 'FLOW_FAILED'
  | 'INEXACT'
  | 'IO_ERROR'
  | 'LOAD_CONFLICT'
  | 'LOCKED'
  | 'MISSING_DEPENDENCY'
  | 'NEWER_FORMAT'
  | 'NOT_A_STORE'
  | 'NOT_FOUND'
  | 'OUTCOME_UNKNOWN'
  | 'READ_ONLY'
  | 'STALE'
  | 'UNDO_EXPIRED'
  | 'WORKER_DIED'
  | 'WRITES_STOPPED';

/** Any failure that is not misuse of the API. The message says what happened, where, and what to do. */
export class StoreError extends Error {
  override readonly name = 'StoreError';
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export function hasCode(error: unknown, code: string): boolean {
  return error instanceof Error && 'code' in error && error.code === code;
}

/** For a commit that failed at a point where it may have reached the disk. */
export function mayHaveLasted(cause: unknown): StoreError {
  return new StoreError('OUTCOME_UNKNOWN', `${(cause as Error).message} The commit may or may not last. Open the store again to see.`, { cause });
}

/** Calls a program's listener or logger. What that throws comes up on its own, and does not break off the store's work. */
export function callOut(call: () => void): void {
  try {
    call();
  } catch (error) {
    process.nextTick(() => {
      throw error;
    });
  }
}

export function damaged(path: string, offset: number, what: string): StoreError {
  return new StoreError('CORRUPT', `${path} is damaged at byte ${offset}: ${what}. Run "sumstone verify", and restore from a backup.`);
}

/** For a file that the manifest names. `cause` is the failure to open it. */
export function missing(path: string, cause: unknown): StoreError {
  return new StoreError('CORRUPT', `${path} is missing. Restore the store from a backup.`, { cause });
}

/** Whether something was not found, which is no fault if the manifest that named it is out of date. */
export function isMissing(error: unknown): boolean {
  return error instanceof Error && (hasCode(error, 'NOT_FOUND') || isMissing(error.cause));
}

export function newerFormat(path: string, version: number, knownVersion: number): StoreError {
  return new StoreError('NEWER_FORMAT', `${path} has format version ${version}, and this Sumstone reads up to ${knownVersion}. Upgrade Sumstone.`);
}

/** An error as plain data, for its way to another thread or process. */
export interface PackedError {
  name: string;
  message: string;
  code?: string;
  stack?: string;
}

export function packError(error: unknown): PackedError {
  if (!(error instanceof Error)) return { name: 'Error', message: String(error) };
  return { name: error.name, message: error.message, stack: error.stack, code: 'code' in error ? String(error.code) : undefined };
}

export function unpackError({ name, message, code, stack }: PackedError): Error {
  if (name === 'StoreError') return new StoreError(code as ErrorCode, message);
  if (name === 'TypeError') return Object.assign(new TypeError(message), { stack });
  if (name === 'RangeError') return Object.assign(new RangeError(message), { stack });
  return Object.assign(new Error(message), { name, code, stack });
}
