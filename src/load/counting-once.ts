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
export type Admission = { repeats: LoadEntry } | { id: string; files: InputFile[]; gonePaths: string[] };

/** An input, and each time that the tables took it. */
interface Candidate {
  file: InputFile;
  taken: TakenFile[];
  /** Those of `taken` that had it as it is now. */
  untouched: TakenFile[];
}

/** Decides what can be decided before anything is read. */
export async function admit(ledger: Ledger, source: LoadSource, intent: LoadIntent): Promise<Admission> {
  const { id } = intent;
  const known = id === undefined ? undefined : ledger.withId(id);
  const candidates: Candidate[] = [];
  for (const file of source.files) candidates.push(await lookUp(ledger, file, source.tables));
  // A new id for files that only ever repeated a load says that they are new data, as it does for any copy.
  const takesAll = intent.again || (id !== undefined && candidates.every(({ untouched }) => untouched.length > 0 && untouched.every(isOfRepeat)));
  const wanted: Candidate[] = [];
  let lastSkipped: (TakenFile & { file: InputFile }) | undefined;
  for (const candidate of candidates) {
    const { file, taken, untouched } = candidate;
    if (takesAll || untouched.length === 0 || untouched.some(({ load }) => load === known)) {
      if (id === undefined && taken.length > 0) throw ambiguous(intent, `${file.path} has been rewritten since ${showLoad(taken.at(-1)!.load)} took it.`, taken.at(-1)!.load);
      wanted.push(candidate);
      continue;
    }
    const alike = untouched.findLast((each) => hasSameMapping(each, source));
    if (!alike) throw otherMapping(intent, file, untouched.at(-1)!.load, source);
    lastSkipped = { ...alike, file };
  }
  // A replacement is always read, since what it corrects may be a flow's code.
  if (known && !intent.replace && isRepeatByFiles(known, wanted, source)) return { repeats: known };
  if (lastSkipped && wanted.length === 0) {
    if (id === undefined) return { repeats: lastSkipped.load };
    const found = `Every input is already counted: ${lastSkipped.file.path} by ${showLoad(lastSkipped.load)}.`;
    throw conflict(intent, found, choices.nothing(), choices.again(known ? undefined : id));
  }
  const files = wanted.map(({ file }) => file);
  const gone = goneFromFolders(ledger, source.tables, files);
  if (id === undefined && gone.length > 0) throw replacedPart(intent, gone.at(-1)!);
  return { id: id ?? idOf(files, source), files, gonePaths: [...new Set(gone.map(({ input }) => input.realPath))] };
}

async function lookUp(ledger: Ledger, file: InputFile, tables: string[]): Promise<Candidate> {
  const taken = file.isStream ? [] : ledger.atPath(file.realPath, tables);
  const untouched: TakenFile[] = [];
  for (const each of taken) if (await isUntouched(file, each.input)) untouched.push(each);
  return { file, taken, untouched };
}

function isOfRepeat({ load, reading }: TakenFile): boolean {
  return reading !== load;
}

/** Whether the load, or one repeat of it, read just these files, and in the same way. */
function isRepeatByFiles(known: LoadEntry, wanted: Candidate[], source: LoadSource): boolean {
  const settings = settingsOf(source);
  return settings !== undefined && wanted.length > 0 && wanted[0].untouched.some((first) => {
    const { load, reading } = first;
    const isReadAlike = load === known && reading.settings === settings && reading.badRecords === 0 && hasSameMapping(first, source);
    return isReadAlike && reading.inputs.length === wanted.length && wanted.every(({ untouched }) => untouched.some((each) => each.reading === reading));
  });
}

export function settingsOf({ settings }: LoadSource): string | undefined {
  return settings === undefined ? undefined : shortHash(settings);
}

function hasSameMapping({ load, reading }: TakenFile, { mapping, tables }: LoadSource): boolean {
  return JSON.stringify([reading.mapping, load.tables]) === JSON.stringify([mapping, tables]);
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
function goneFromFolders(ledger: Ledger, tables: string[], files: InputFile[]): TakenFile[] {
  const present = new Set(files.map(({ realPath }) => realPath));
  const expected = [...new Set(files.flatMap((file) => file.folder ?? []))].flatMap((folder) => ledger.inFolder(folder, tables));
  return expected.filter(({ input: { realPath } }) => !present.has(realPath) && !existsSync(realPath));
}

function replacedPart(intent: LoadIntent, { input, load }: TakenFile): Error {
  return ambiguous(intent, `${input.folder} has new parts in place of ${basename(input.realPath)}, which ${showLoad(load)} took.`, load);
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
  const difference = JSON.stringify(known.tables) === JSON.stringify(tables) ? 'other counters' : showTables(known.tables);
  return conflict(intent, `This id belongs to ${showLoad(known)}, which has ${difference}.`, choices.replace(known), choices.add());
}

function showTables(tables: string[]): string {
  return `table ${tables.map((name) => JSON.stringify(name)).join(', ')}`;
}

function ambiguous(intent: LoadIntent, found: string, load: LoadEntry): Error {
  return conflict(intent, `${found} A rerun and a new day look alike, so this needs an id.`, choices.nothing(), choices.replace(load), choices.add());
}

function otherMapping(intent: LoadIntent, file: InputFile, load: LoadEntry, { mapping, tables }: LoadSource): Error {
  const added = tables.filter((table) => !load.tables.includes(table));
  if (added.length > 0) {
    const found = `${file.path} was taken by ${showLoad(load)}, but not for ${showTables(added)}. To add just that, leave the other tables out.`;
    return conflict(intent, found, choices.replace(load));
  }
  const found = `${file.path} was taken by ${showLoad(load)} with other fields or columns: ${JSON.stringify(load.mapping)}, and now ${JSON.stringify(mapping)}.`;
  return conflict(intent, found, choices.replace(load), choices.again(intent.id));
}

/** Readable, and the same for the same untouched files. */
function idOf(files: InputFile[], { tables }: LoadSource): string {
  const name = basename(files[0]?.folder ?? files[0]?.realPath ?? 'cells').replace(/[^\w.=-]/g, '_').replace(/^-/, '_').slice(0, 60);
  return `${name}-${shortHash([tables, files.map((file) => [file.realPath, file.sizeBytes, file.modifiedMilliseconds]).sort()]).slice(0, 10)}`;
}
