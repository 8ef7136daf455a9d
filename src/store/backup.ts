// A backup is a store: the files of one moment, the memstores as more store files, and last the manifest. Files never
// change and their names are unique, so the next backup copies only those that are new.
import { realpathSync } from 'node:fs';
import { join, sep } from 'node:path';
import { crc32 } from 'node:zlib';
import { makeFolder, readFile, removePath, renameFile, syncFolder, writeDurably } from '../base/disk.js';
import { isMissing, StoreError } from '../base/errors.js';
import { lock } from '../base/lock.js';
import { randomName } from '../base/names.js';
import type { JobOptions } from '../base/options.js';
import { isNeutralName, listStoreFolder, makeDurableFolder, syncNameOf, UNFINISHED_BACKUP_NAME, WORK_SUFFIX } from '../manifest/folder.js';
import { Ledger } from '../manifest/ledger.js';
import { decodeManifest, draftOf, findOrAddFamily, LEDGER_SUFFIX, type Manifest, prepareManifest, publishManifest, readManifestBytes } from '../manifest/manifest.js';
import { encodeSealed } from '../manifest/sealed-file.js';
import { LOG_SUFFIX } from '../memstore/log.js';
import type { Contents } from '../read/contents.js';
import { checkFiles } from '../storefile/check-task.js';
import { type FileInfo, STORE_FILE_SUFFIX, toFileInfo } from '../storefile/footer.js';
import { syncFiles } from '../storefile/run-writer.js';
import { clearLitter, neededNames } from '../writer/litter.js';
import type { Session } from './session.js';

export interface BackupReceipt {
  /** All that the backup holds. */
  files: number;
  copiedFiles: number;
  copiedBytes: number;
}

/** A compaction may remove a file before it is copied. The backup then starts from the newer state, and keeps what it has. */
const MAX_ATTEMPTS = 50;

/** One moment of the store. */
interface Image {
  manifest: Manifest;
  /** The store files on disk. */
  files: FileInfo[];
  /** All else, by name. */
  bytes: Map<string, Uint8Array>;
  names: Set<string>;
}

export async function backUp(session: Session, folder: string, options: JobOptions): Promise<BackupReceipt> {
  const { storeId } = session.current().manifest;
  checkDestination(folder, session);
  await makeDurableFolder(folder);
  const presence = await lock(folder);
  try {
    if (checkDestination(folder, session)) await markUnfinished(folder, storeId);
    const receipt = { files: 0, copiedFiles: 0, copiedBytes: 0 };
    for (let attempt = 1; ; attempt++) {
      const { manifest } = session.current();
      try {
        await writeImage(imageOf(session.contents), session.contents.folder, folder, receipt, options);
        return receipt;
      } catch (error) {
        if (!isMissing(error) || session.current().manifest === manifest) throw error;
        if (attempt === MAX_ATTEMPTS) throw new StoreError('STALE', 'Compactions kept replacing files faster than they were copied. Run the backup again.');
      }
    }
  } finally {
    await presence.close();
  }
}

/** The mark must last before any file does, or after a power cut the folder would pass for a store that lost its manifest. */
async function markUnfinished(folder: string, storeId: string): Promise<void> {
  await writeDurably(join(folder, UNFINISHED_BACKUP_NAME), Buffer.from(storeId));
  await syncFolder(folder);
  await syncNameOf(folder);
}

/** Throws unless a backup may go there. Returns whether it would be the first. */
function checkDestination(folder: string, session: Session): boolean {
  const { folder: source, manifest: { storeId, ledger } } = session.current();
  const refuse = (reason: string): StoreError => new StoreError('BAD_INPUT', `Cannot back up into ${folder}: ${reason}. Name a new or empty folder, or an earlier backup of this store.`);
  const names = listStoreFolder(folder);
  if (((names ? realpathSync(folder) : folder) + sep).startsWith(realpathSync(source) + sep)) throw refuse('it is the store itself, or inside it');
  if (!names || names.every(isNeutralName)) return true;
  const bytes = readManifestBytes(folder);
  if (!bytes && names.includes(UNFINISHED_BACKUP_NAME)) return true;
  if (!bytes) throw refuse(`it holds other things, such as ${names.find((name) => !isNeutralName(name))}`);
  const manifest = decodeManifest(bytes, folder);
  if (manifest.storeId !== storeId) throw refuse('it holds another store');
  if (!manifest.isBackup || names.some((name) => name.endsWith(LOG_SUFFIX))) throw refuse('it has been written to as a store, and those writes would be lost');
  const { name, sizeBytes } = manifest.ledger;
  const isAncestor = sizeBytes === 0 || (sizeBytes <= ledger.sizeBytes && copyNameOf(readFile(join(source, ledger.name), 0, sizeBytes).contents) === name);
  if (!isAncestor) throw refuse('it has loads that this store lacks, and they would be lost');
  return false;
}

/** The ledger is the one file that changes, so a copy is named by its contents and the earlier one stays whole. */
function copyNameOf(ledger: Buffer): string {
  return [crc32(ledger), ledger.length >>> 0].map((number) => number.toString(16).padStart(8, '0')).join('') + LEDGER_SUFFIX;
}

/** Synchronous, so that no commit comes in between. */
function imageOf(contents: Contents): Image {
  const { folder, histories, memstores, cache } = contents;
  const manifest = { ...draftOf(contents.manifest), isBackup: true, clock: contents.clock.latest };
  const runs = manifest.families.flatMap((family) => family.runs);
  const files = runs.flatMap((run) => (run.history ? [run, ...histories.partsOf(run)] : [run])).flatMap((run) => run.files);
  const bytes = new Map<string, Uint8Array>(runs.flatMap((run) => (run.history ? [[run.history.name, encodeSealed(histories.partsOf(run))]] : [])));
  for (const part of memstores.flatMap(({ families }) => [...families.values()])) {
    const record = findOrAddFamily(manifest, part);
    record.isOnlyLoaded = false;
    for (const { memory, files: [{ info }] } of part.freeze(cache)) {
      const name = randomName() + STORE_FILE_SUFFIX;
      bytes.set(name, memory.bytes);
      record.runs = [...record.runs, { id: randomName(), files: [{ ...toFileInfo(info), name }], time: part.oldestTime }];
    }
  }
  if (manifest.ledger.sizeBytes > 0) {
    new Ledger().catchUp(folder, manifest.ledger);
    const ledger = readFile(join(folder, manifest.ledger.name), 0, manifest.ledger.sizeBytes).contents;
    const name = copyNameOf(ledger);
    manifest.ledger = { ...manifest.ledger, name };
    bytes.set(name, ledger);
  }
  return { manifest, files, bytes, names: new Set(neededNames(manifest, histories)) };
}

async function writeImage(image: Image, source: string, folder: string, receipt: BackupReceipt, options: JobOptions): Promise<void> {
  const present = new Set(listStoreFolder(folder));
  const work = join(folder, randomName() + WORK_SUFFIX);
  makeFolder(work);
  // A file gets its name only when it is whole and durable, so that a name can be trusted after a kill.
  const publish = (name: string, sizeBytes: number): void => {
    renameFile(join(work, name), join(folder, name));
    receipt.copiedFiles++;
    receipt.copiedBytes += sizeBytes;
  };
  try {
    const missing = image.files.filter(({ name }) => !present.has(name));
    const outcomes = await checkFiles(missing.map((info) => ({ info, path: join(source, info.name), copyPath: join(work, info.name) })), 'copy', options);
    const copied = missing.filter((_, index) => !(outcomes[index] instanceof Error));
    await syncFiles(work, copied);
    for (const file of copied) publish(file.name, file.sizeBytes);
    for (const outcome of outcomes) if (outcome instanceof Error) throw outcome;
    for (const [name, bytes] of image.bytes) {
      if (present.has(name)) continue;
      await writeDurably(join(work, name), bytes);
      publish(name, bytes.length);
    }
  } finally {
    await removePath(work);
  }
  await prepareManifest(folder, image.manifest);
  await publishManifest(folder);
  await removePath(join(folder, UNFINISHED_BACKUP_NAME));
  await clearLitter(folder, image.names);
  await syncFolder(folder);
  receipt.files = image.names.size;
}
