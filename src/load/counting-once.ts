// The rules by which no retry, glob, symlink or move counts data twice or drops new data. docs/counting-once.md has them as a table.
import { existsSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { crc32 } from 'node:zlib';
import { DiskFile } from '../base/disk.js';
import { inlineContext } from '../base/threads.js';
import type { InputFile } from '../input/find.js';
import type { Ledger, LedgerInput, LoadEntry, TakenFile } from '../manifest/ledger.js';
import { choices, conflict, type LoadIntent, showLoad } from './conflicts.js';
import { shortHash } from './settle.js';
import type { LoadSource } from './source.js';

/** Either the earlier load that this one repeats, or the id and the files to read. */
export type Admission = { repeats: LoadEntry } | { id: string; files: InputFile[] };

/** Decides what can be decided before anything is read. */
export async function admit(ledger: Ledger, source: LoadSource, intent: LoadIntent): Promise<Admission> {
  const { id, again } = intent;
  const known = id === undefined ? undefined : ledger.withId(id);
  const files: InputFile[] = [];
  let lastSkipped: (TakenFile & { file: InputFile }) | undefined;
  let ownFileCount = 0;
  for (const file of source.files) {
    const taken = file.isStream ? [] : ledger.atPath(file.realPath, source.tables);
    const untouched: TakenFile[] = [];
    for (const each of taken) if (await isUntouched(file, each.input)) untouched.push(each);
    const isOwn = untouched.some(({ load }) => load === known);
    if (isOwn) ownFileCount++;
    if (isOwn || again || untouched.length === 0) {
      if (id === undefined && taken.length > 0) throw ambiguous(intent, `${file.path} has been rewritten since ${showLoad(taken.at(-1)!.load)} took it.`, taken.at(-1)!.load);
      files.push(file);
      continue;
    }
    const alike = untouched.findLast(({ load }) => hasSameMapping(load, source));
    if (!alike) throw otherMapping(intent, file, untouched.at(-1)!.load, source);
    lastSkipped = { ...alike, file };
  }
  if (known && ownFileCount === files.length && isRepeatByFiles(known, files, source, intent)) return { repeats: known };
  if (lastSkipped && files.length === 0) {
    if (id === undefined) return { repeats: lastSkipped.load };
    const found = `Every input is already counted: ${lastSkipped.file.path} by ${showLoad(lastSkipped.load)}.`;
    throw conflict(intent, found, choices.nothing(), choices.again(known ? undefined : id));
  }
  if (id === undefined) refuseReplacedParts(ledger, source, files, intent);
  return { id: id ?? idOf(files, source), files };
}

/** A replacement is always read, since an option that is not part of the mapping may be what it corrects. */
function isRepeatByFiles(known: LoadEntry, files: InputFile[], source: LoadSource, { replace }: LoadIntent): boolean {
  return !replace && files.length > 0 && files.length === known.inputs.length && known.badRecords === 0 && hasSameMapping(known, source);
}

function hasSameMapping(load: LoadEntry, { mapping, tables }: LoadSource): boolean {
  return JSON.stringify([load.mapping, load.tables]) === JSON.stringify([mapping, tables]);
}

/** A file's time can be set back, as `cp -p` does. If its inode has changed since, only its bytes can tell. */
async function isUntouched(file: InputFile, input: LedgerInput): Promise<boolean> {
  if (file.sizeBytes !== input.sizeBytes || file.modifiedMilliseconds !== input.modifiedMilliseconds) return false;
  return changedMillisecondsOf(file) === input.changedMilliseconds || (await checksumOf(file.realPath)) === input.checksum;
}

export function changedMillisecondsOf({ isStream, realPath }: InputFile): number {
  return isStream ? 0 : (statSync(realPath, { throwIfNoEntry: false })?.ctimeMs ?? 0);
}

async function checksumOf(path: string): Promise<number> {
  const context = inlineContext({});
  const buffer = Buffer.allocUnsafe(256 << 10);
  const file = new DiskFile(path, 'r');
  let checksum = 0;
  try {
    for (let position = 0, count = file.readSome(buffer, 0); count > 0; count = file.readSome(buffer, (position += count))) {
      checksum = crc32(buffer.subarray(0, count), checksum);
      await context.pause();
    }
  } finally {
    file.close();
  }
  return checksum;
}

/** A job that is run again writes parts with new names, and removes the old. */
function refuseReplacedParts(ledger: Ledger, { tables }: LoadSource, files: InputFile[], intent: LoadIntent): void {
  for (const folder of new Set(files.flatMap((file) => file.folder ?? []))) {
    const gone = ledger.inFolder(folder, tables).findLast(({ input }) => !existsSync(input.realPath));
    if (gone) throw ambiguous(intent, `${folder} has new parts in place of ${basename(gone.input.realPath)}, which ${showLoad(gone.load)} took.`, gone.load);
  }
}

/** Refuses a load without an id whose records the table already has from another path. */
export function refuseKnownRecords(ledger: Ledger, facts: { inputs: LedgerInput[]; tables: string[]; digest: string; cells: number }, intent: LoadIntent): void {
  const choicesFor = (load: LoadEntry, what: string): Error => conflict(intent, `${what} ${showLoad(load)} took from ${load.inputs[0]?.realPath ?? 'a program'}.`, choices.nothing(), choices.add());
  const alike = facts.cells > 0 ? ledger.withDigest(facts.digest) : undefined;
  if (alike) throw choicesFor(alike, 'The input has exactly the counters that');
  for (const { realPath, checksum, sizeBytes, records } of facts.inputs) {
    const copy = ledger.withChecksum(checksum, facts.tables).findLast(({ input }) => records > 0 && input.sizeBytes === sizeBytes);
    if (copy) throw choicesFor({ ...copy.load, inputs: [copy.input] }, `${realPath} has exactly the bytes that`);
  }
}

export function otherCounters(intent: LoadIntent, known: LoadEntry, tables: string[]): Error {
  const difference = JSON.stringify(known.tables) === JSON.stringify(tables) ? 'other counters' : `table ${known.tables.map((name) => JSON.stringify(name)).join(', ')}`;
  return conflict(intent, `This id belongs to ${showLoad(known)}, which has ${difference}.`, choices.replace(known), choices.add());
}

function ambiguous(intent: LoadIntent, found: string, load: LoadEntry): Error {
  return conflict(intent, `${found} A rerun and a new day look alike, so this needs an id.`, choices.nothing(), choices.replace(load), choices.add());
}

function otherMapping(intent: LoadIntent, file: InputFile, load: LoadEntry, { mapping }: LoadSource): Error {
  const found = `${file.path} was taken by ${showLoad(load)} with other fields or columns: ${JSON.stringify(load.mapping)}, and now ${JSON.stringify(mapping)}.`;
  return conflict(intent, found, choices.replace(load), choices.again(intent.id));
}

/** Readable, and the same for the same untouched files. */
function idOf(files: InputFile[], { tables }: LoadSource): string {
  const name = basename(files[0]?.folder ?? files[0]?.realPath ?? 'cells').replace(/[^\w.=-]/g, '_').replace(/^-/, '_').slice(0, 60);
  return `${name}-${shortHash([tables, files.map((file) => [file.realPath, file.sizeBytes, file.modifiedMilliseconds]).sort()]).slice(0, 10)}`;
}
