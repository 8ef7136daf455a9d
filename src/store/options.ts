import { DEFAULT_MEMORY_BYTES, LEAST_MEMORY_BYTES } from '../base/limits.js';
import { checkOptions, describe, expecting, isBoolean, isFunction, isWholeNumber } from '../base/options.js';
import type { Logger } from '../read/ignored-log.js';

export interface OpenOptions {
  /** Take no lock and create nothing. Reads follow the writer, if there is one, within a second. */
  readOnly?: boolean;
  /**
   * Do not insist on being the writer, as the commands do not. Each write is handed to the process that has the store
   * open. If there is none, this handle takes the lock then, and keeps it until it is closed.
   */
  shared?: boolean;
  /** For blocks that gets and short scans have read. The default is 64 MB. */
  cacheBytes?: number;
  /** For sorting a load, and likewise for the memstore. The default is 128 MB. */
  memoryBytes?: number;
  /** A larger Row is kept on local disk. The default is 32 MB. */
  rowMemoryBytes?: number;
  /** Compact in the background. The default is true. */
  autoCompact?: boolean;
  /** How long a load can be taken back. The store remembers it, and starts with 45. */
  undoDays?: number;
  /** By default errors go to stderr, and nothing else is logged. */
  logger?: Logger;
  /** The clock, in milliseconds. */
  now?: () => number;
}

export type Settings = Required<Omit<OpenOptions, 'undoDays'>> & Pick<OpenOptions, 'undoDays'>;

const CHECKS = {
  readOnly: isBoolean,
  shared: isBoolean,
  cacheBytes: isWholeNumber(0),
  memoryBytes: isWholeNumber(LEAST_MEMORY_BYTES),
  rowMemoryBytes: isWholeNumber(0),
  autoCompact: isBoolean,
  undoDays: (value: unknown, name: string): void => {
    expecting('a number', (days) => typeof days === 'number')(value, name);
    if (!((value as number) >= 0 && (value as number) <= 1e6)) throw new RangeError(`${name} must be from 0 to 1000000, not ${describe(value)}.`);
  },
  logger: expecting('an object with info and error methods', (value) => ['info', 'error'].every((level) => typeof Object(value)[level] === 'function')),
  now: isFunction,
};

const DEFAULT_LOGGER: Logger = { info: () => undefined, error: (message) => console.error(`sumstone: ${message}`) };

export function settingsOf(options: OpenOptions): Settings {
  checkOptions('open', options, CHECKS);
  if (options.readOnly && options.shared) throw new TypeError('A store is opened readOnly or shared, not both.');
  const { readOnly = false, shared = false, autoCompact = true, undoDays, logger = DEFAULT_LOGGER, now = Date.now } = options;
  const { cacheBytes = 64 << 20, memoryBytes = DEFAULT_MEMORY_BYTES, rowMemoryBytes = 32 << 20 } = options;
  return { readOnly, shared, cacheBytes, memoryBytes, rowMemoryBytes, autoCompact, undoDays, logger, now };
}
