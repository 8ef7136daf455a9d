// What belongs in a store's folder.
import { dirname, join, resolve } from 'node:path';
import { ifFound, listFolder, makeFolder, readFile, syncFolder } from '../base/disk.js';
import { hasCode, StoreError } from '../base/errors.js';
import { LOCK_SUFFIX } from '../base/lock.js';
import { isOwnName } from '../base/names.js';
import { UNANNOUNCED_SUFFIX } from '../base/presence.js';
import { LOG_SUFFIX } from '../memstore/log.js';
import { MAGIC, STORE_FILE_SUFFIX } from '../storefile/footer.js';
import { HISTORY_SUFFIX } from './history.js';
import { LEDGER_SUFFIX, MANIFEST_NAME, NEW_MANIFEST_NAME } from './manifest.js';

/** A folder in which the writer prepares files. */
export const WORK_SUFFIX = '.work';
/** A folder in which another process prepares files, and that process's presence. */
export const STAGING_SUFFIX = '.staging';
export const OWNER_SUFFIX = '.owner';
/** Stands in a first backup until its manifest does. */
export const UNFINISHED_BACKUP_NAME = 'UNFINISHED-BACKUP';

export function isDataName(name: string): boolean {
  return isOwnName(name, STORE_FILE_SUFFIX, HISTORY_SUFFIX, LEDGER_SUFFIX, LOG_SUFFIX);
}

/** What a folder may hold and still count as empty. */
export function isNeutralName(name: string): boolean {
  return [NEW_MANIFEST_NAME, 'lost+found', '.DS_Store'].includes(name) || isOwnName(name, LOCK_SUFFIX, UNANNOUNCED_SUFFIX, WORK_SUFFIX, STAGING_SUFFIX, OWNER_SUFFIX);
}

export function notAStore(folder: string, reason: string): StoreError {
  return new StoreError('NOT_A_STORE', `${folder} is not a Sumstone store: ${reason}.`);
}

/** The folder's names, or undefined if there is nothing at the path. */
export function listStoreFolder(folder: string): string[] | undefined {
  try {
    return ifFound(() => listFolder(folder));
  } catch (error) {
    throw hasCode((error as Error).cause, 'ENOTDIR') ? notAStore(folder, 'it is a file, and a store is a folder') : error;
  }
}

function isForeignName(name: string): boolean {
  return name !== MANIFEST_NAME && !isNeutralName(name);
}

/** Other programs have files of that name too. It is opened by name, since a listing may miss a file that is being replaced. */
function hasOwnManifest(folder: string, names: string[]): boolean {
  const head = ifFound(() => readFile(join(folder, MANIFEST_NAME), 0, MAGIC.length).contents);
  return head !== undefined && (head.equals(MAGIC) || names.some(isDataName) || !names.some(isForeignName));
}

/** Throws unless the folder is a store, or with `mayCreate`, could become one. */
export function checkStoreFolder(folder: string, mayCreate: boolean): void {
  const names = listStoreFolder(folder);
  if (names && hasOwnManifest(folder, names)) return;
  if (names?.includes(UNFINISHED_BACKUP_NAME)) throw notAStore(folder, 'it is a first backup that did not finish. Run the backup again');
  if (names?.some(isDataName)) throw new StoreError('CORRUPT', `${folder} has a store's files but no ${MANIFEST_NAME}. Restore it from a backup.`);
  const other = names?.find(isForeignName);
  if (other) throw notAStore(folder, `it holds other things, such as ${other}. Name a store${mayCreate ? ', or a new or empty folder' : ''}`);
  if (!mayCreate) throw notAStore(folder, `${names ? 'it is empty' : 'there is no such folder'}. A store is created by its first load or write`);
}

/** Makes the name of a folder durable, for one that a user made, or a process that was killed before it could. */
export async function syncNameOf(folder: string): Promise<void> {
  await syncFolder(dirname(resolve(folder))).catch((error: Error) => (hasCode(error.cause, 'EACCES') ? undefined : Promise.reject(error)));
}

/** Makes the folder, and its name durable. Returns the first folder that had to be made, if any. */
export async function makeDurableFolder(folder: string): Promise<string | undefined> {
  const firstMade = makeFolder(resolve(folder));
  for (let made = resolve(folder); firstMade && made.length >= firstMade.length; made = dirname(made)) await syncFolder(dirname(made));
  return firstMade;
}
