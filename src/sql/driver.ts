import { createRequire } from 'node:module';
import type Sqlite from 'better-sqlite3';
import { StoreError } from '../base/errors.js';

export type Database = Sqlite.Database;

/** Well within the columns that a table of SQLite may have. */
export const MAX_PART_COLUMNS = 256;

/** better-sqlite3 is optional, so it is looked for only now. It loads its add-on when it opens its first database. */
export function openDatabase(path: string, options?: Sqlite.Options): Database {
  let Driver: typeof Sqlite;
  try {
    Driver = createRequire(import.meta.url)('better-sqlite3') as typeof Sqlite;
    new Driver(':memory:').close();
  } catch (cause) {
    const advice = 'Run "npm install better-sqlite3@12" where sumstone is installed, and let its install script run. All else works without it.';
    throw new StoreError('MISSING_DEPENDENCY', `SQL needs better-sqlite3, which could not be loaded (${(cause as Error).message.split('\n')[0]}). ${advice}`, { cause });
  }
  return new Driver(path, options).defaultSafeIntegers();
}

export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}
