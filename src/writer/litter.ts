// What killed processes leave in a store's folder. Only the holder of the lock may clear it.
import { join } from 'node:path';
import { DiskFile, ifFound, listFolder, removePath } from '../base/disk.js';
import { isOwnName } from '../base/names.js';
import { isAlive, UNANNOUNCED_SUFFIX } from '../base/presence.js';
import { isDataName, OWNER_SUFFIX, STAGING_SUFFIX, WORK_SUFFIX } from '../manifest/folder.js';
import { type Manifest, NEW_MANIFEST_NAME } from '../manifest/manifest.js';
import type { Histories } from '../manifest/history.js';
import { STORE_FILE_SUFFIX } from '../storefile/footer.js';

/** The names of the data files that a manifest needs. */
export function neededNames(manifest: Manifest, histories: Histories): string[] {
  const names = histories.fileNamesOf(manifest.families.flatMap(({ runs }) => runs));
  return manifest.ledger.sizeBytes > 0 ? [manifest.ledger.name, ...names] : names;
}

/** While a history is damaged, any store file may be one that it lists. */
export function namesInDoubt(folder: string, manifest: Manifest, histories: Histories): string[] {
  const isSound = manifest.families.every(({ runs }) => runs.every((run) => histories.isReadable(run)));
  return isSound ? [] : listFolder(folder).filter((name) => name.endsWith(STORE_FILE_SUFFIX));
}

/** Removes the data files that are not needed, and work that was never committed. The manifest must be durable. */
export async function clearLitter(folder: string, needed: Set<string>): Promise<void> {
  for (const name of listFolder(folder)) {
    if ((isDataName(name) && !needed.has(name)) || isOwnName(name, WORK_SUFFIX) || name === NEW_MANIFEST_NAME) await removePath(join(folder, name));
  }
  await clearDeadStaging(folder);
}

/** Another process's staging folder is litter only when that process is dead. */
export async function clearDeadStaging(folder: string): Promise<void> {
  for (const name of listFolder(folder)) {
    if (isOwnName(name, OWNER_SUFFIX, UNANNOUNCED_SUFFIX)) await isAlive(folder, name);
    else if (isOwnName(name, STAGING_SUFFIX) && !(await isAlive(folder, name.replace(STAGING_SUFFIX, OWNER_SUFFIX)))) await removePath(join(folder, name));
  }
}

/** Cuts off an entry whose commit never happened. */
export function trimLedger(folder: string, { name, sizeBytes }: Manifest['ledger']): void {
  const file = ifFound(() => new DiskFile(join(folder, name), 'r+'));
  try {
    if (file && file.size() > sizeBytes) file.truncate(sizeBytes);
  } finally {
    file?.close();
  }
}
