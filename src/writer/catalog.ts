import { join } from 'node:path';
import { isSyncFailure, makeFolder, removePath, renameFile, writeDurably } from '../base/disk.js';
import { mayHaveLasted, StoreError } from '../base/errors.js';
import { allEnded, Mutex } from '../base/mutex.js';
import { randomName } from '../base/names.js';
import type { Staging } from '../load/perform.js';
import { WORK_SUFFIX } from '../manifest/folder.js';
import { holdsUndoableLoad, undoExpiredUntil } from '../manifest/history.js';
import { encodeEntries, type LedgerEntry } from '../manifest/ledger.js';
import { draftOf, type Manifest, prepareManifest, publishManifest, type Run } from '../manifest/manifest.js';
import type { Contents } from '../read/contents.js';
import type { FileInfo } from '../storefile/footer.js';

export interface Edit {
  /** Durable files to move into the store. */
  incoming?: { folder: string; files: FileInfo[] };
  entries?: LedgerEntry[];
}

/** Changes the draft, and says what else goes with the change. Undefined calls the commit off. */
export type Editor = (draft: Manifest) => Promise<Edit | undefined> | Edit | undefined;

/** The only way in which the manifest changes. It also removes the files that a change leaves unused. */
export class Catalog {
  /** Once set, the store takes no more writes. */
  failure: StoreError | undefined;
  onCommit: () => void = () => undefined;
  private readonly contents: Contents;
  private readonly onError: (error: unknown) => void;
  private readonly commits = new Mutex();
  private readonly removals = new Set<Promise<void>>();

  constructor(contents: Contents, onError: (error: unknown) => void) {
    this.contents = contents;
    this.onError = onError;
  }

  /** For a failure after which it is not known what the disk holds. */
  stopWrites(cause: unknown): void {
    const reason = cause instanceof Error ? cause.message : String(cause);
    this.failure ??= new StoreError('WRITES_STOPPED', `The store takes no more writes until it is opened again, because of this: ${reason}`, { cause });
  }

  /** Returns whether the editor went ahead. */
  commit(editor: Editor): Promise<boolean> {
    return this.commits.run(async () => {
      if (this.failure) throw this.failure;
      const before = this.contents.manifest;
      const draft = draftOf(before);
      draft.undoExpiredUntil = undoExpiredUntil(draft, (draft.clock = this.contents.clock.now()));
      const edit = await editor(draft);
      if (!edit) return false;
      dropExpiredHistories(draft);
      const [unused, added] = [this.namesOnlyIn(before, draft), this.namesOnlyIn(draft, before)];
      await this.write(draft, edit, added);
      this.contents.install(draft);
      for (const name of unused) this.contents.files.whenUnused(name, () => this.remove(name));
      this.onCommit();
      return true;
    });
  }

  private async write(draft: Manifest, { incoming, entries }: Edit, added: string[]): Promise<void> {
    const { folder } = this.contents;
    // 1. Nothing that the manifest will name may be missing after a power cut, so all of it is durable first.
    try {
      for (const { name } of incoming?.files ?? []) renameFile(join(incoming!.folder, name), join(folder, name));
      const { name, sizeBytes } = draft.ledger;
      const frame = entries && encodeEntries(entries, sizeBytes);
      if (frame) draft.ledger = { ...draft.ledger, sizeBytes: sizeBytes + frame.length };
      // The ledger is made before the folder is synced, and the two syncs then run side by side.
      await allEnded([...(frame ? [writeDurably(join(folder, name), frame, sizeBytes)] : []), prepareManifest(folder, draft)]);
    } catch (error) {
      for (const name of added) this.remove(name);
      if (isSyncFailure(error)) this.stopWrites(error);
      throw error;
    }
    // 2. The commit. If it fails, either manifest may last, so the files of both stay for the next open to judge.
    try {
      await publishManifest(folder);
    } catch (error) {
      this.stopWrites(error);
      throw mayHaveLasted(error);
    }
  }

  /** Only the runs that differ are looked into, so a commit's cost does not grow with the history. */
  private namesOnlyIn(manifest: Manifest, other: Manifest): string[] {
    const { histories } = this.contents;
    const runsOf = ({ families }: Manifest): Set<Run> => new Set(families.flatMap(({ runs }) => runs));
    const [runs, otherRuns] = [runsOf(manifest), runsOf(other)];
    const own = histories.fileNamesOf([...runs].filter((run) => !otherRuns.has(run)));
    const kept = new Set(own.length > 0 ? histories.fileNamesOf([...otherRuns].filter((run) => !runs.has(run))) : []);
    return own.filter((name) => !kept.has(name));
  }

  /** A file that cannot be removed now is litter for the next open. */
  remove(name: string): void {
    const removal = removePath(join(this.contents.folder, name)).catch(this.onError).finally(() => this.removals.delete(removal));
    this.removals.add(removal);
  }

  /** A folder for the writer's own use. */
  stage(): Staging {
    const folder = join(this.contents.folder, randomName() + WORK_SUFFIX);
    makeFolder(folder);
    return { folder, remove: () => removePath(folder).catch(this.onError) };
  }

  async idle(): Promise<void> {
    await this.commits.idle();
    await Promise.all(this.removals);
  }
}

export function hasExpiredHistory({ families }: Manifest, expiredUntil: number): boolean {
  return families.some((family) => family.runs.some((run) => run.history && !holdsUndoableLoad(run, family, expiredUntil)));
}

function dropExpiredHistories(draft: Manifest): void {
  if (!hasExpiredHistory(draft, draft.undoExpiredUntil)) return;
  for (const family of draft.families) {
    family.runs = family.runs.map((run) => (run.history && !holdsUndoableLoad(run, family, draft.undoExpiredUntil) ? { ...run, history: undefined } : run));
  }
}
