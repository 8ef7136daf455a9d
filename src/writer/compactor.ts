import type { JobOptions } from '../base/options.js';
import { Mutex } from '../base/mutex.js';
import { randomName } from '../base/names.js';
import { retentionOf } from '../cell/family-options.js';
import { foldRules } from '../cell/fold.js';
import { type CompactionPlan, planDue, planLive, planMajor, runsAfter, sizesOf } from '../compaction/plan.js';
import { pickSomeRuns, STALL_RUNS } from '../compaction/policy.js';
import { undoExpiredUntil } from '../manifest/history.js';
import { type FamilyRecord, findFamily, type Manifest, type Run, sizeOfRuns } from '../manifest/manifest.js';
import { combinedHiding, type MergeOptions, mergeRuns } from '../merge/merge-runs.js';
import type { Contents } from '../read/contents.js';
import { toFileInfo } from '../storefile/footer.js';
import { syncFiles } from '../storefile/run-writer.js';
import { type Catalog, hasExpiredHistory } from './catalog.js';
import type { Emit } from './events.js';

export interface CompactorSetup {
  contents: Contents;
  catalog: Catalog;
  emit: Emit;
  isAutomatic: boolean;
  /** Whether the process has nothing else to do meanwhile, as a command has not. */
  mayUseAllCores: boolean;
  /** The time of the oldest write that is not in a run yet, or else now. */
  oldestUnflushedTime(): number;
}

type AlsoEdit = (family: FamilyRecord, draft: Manifest) => void;

/** Runs compactions, one at a time: those that the policy wants, in the background, and those that callers ask for. */
export class Compactor {
  private readonly setup: CompactorSetup;
  private readonly turns = new Mutex();
  private background: Promise<void> | undefined;
  private isDue = false;

  constructor(setup: CompactorSetup) {
    this.setup = setup;
  }

  /** Lets the policy look at the store. After a failure it rests until the next call. */
  wake(): void {
    if (!this.setup.isAutomatic) return;
    this.isDue = true;
    this.background ??= this.runDue();
  }

  private async runDue(): Promise<void> {
    const { contents, catalog, emit } = this.setup;
    try {
      do {
        await this.turns.run(async () => {
          // Or the merge of a history that has expired would be planned, and refused at its commit, for ever.
          if (!catalog.failure) await this.dropExpiredHistory();
          const plan = catalog.failure ? undefined : planDue(contents.manifest, contents.histories, contents.clock.now());
          this.isDue = plan !== undefined;
          if (plan) await this.execute(plan, { isBackground: !this.setup.mayUseAllCores && !this.isBehind() });
        });
      } while (this.isDue);
    } catch (error) {
      emit('backgroundError', error as Error);
    }
    this.background = undefined;
  }

  private isBehind(): boolean {
    return this.setup.contents.manifest.families.some(({ runs }) => runs.length >= STALL_RUNS);
  }

  /** Resolves when there is room for another run, so that writes faster than compaction cannot pile up files. */
  async room(): Promise<void> {
    while (this.background && this.isBehind()) await this.turns.run(() => undefined);
  }

  async idle(): Promise<void> {
    while (this.background) await this.background;
    await this.turns.idle();
  }

  async compact(isMajor: boolean, table: string | undefined, options: JobOptions): Promise<void> {
    const { contents } = this.setup;
    for (const name of contents.manifest.families.filter((family) => family.table === (table ?? family.table))) {
      await this.turns.run(async () => {
        // An unload may pull the inputs away, and then the work is planned again.
        for (let isDone = false; !isDone; ) {
          const family = findFamily(contents.manifest, name);
          const plan = family && (isMajor ? planMajor(family) : planMinor(family));
          isDone = !plan || (await this.execute(plan, options));
        }
      });
    }
    await this.dropExpiredHistory();
  }

  async dropExpiredHistory(): Promise<void> {
    const { contents: { manifest, clock }, catalog } = this.setup;
    if (hasExpiredHistory(manifest, undoExpiredUntil(manifest, clock.now()))) await catalog.commit(() => ({}));
  }

  /** Merges all of a family's runs as they read at `time`, and lets `alsoEdit` change the family in the same commit. */
  rewrite(name: FamilyRecord, time: number, alsoEdit: AlsoEdit): Promise<boolean> {
    return this.turns.run(() => {
      const family = findFamily(this.setup.contents.manifest, name)!;
      return this.execute({ ...planLive(family, { first: 0, end: family.runs.length }), newerTime: time }, {}, alsoEdit);
    });
  }

  /** Returns whether the result was committed. */
  private async execute(plan: CompactionPlan, options: MergeOptions, alsoEdit?: AlsoEdit): Promise<boolean> {
    const { contents, catalog, emit } = this.setup;
    const { family: { table, family, options: familyOptions }, inputs, isBottom } = plan;
    const startedAt = performance.now();
    const rules = foldRules(retentionOf(familyOptions), isBottom, Math.min(plan.newerTime, this.setup.oldestUnflushedTime()));
    const staging = catalog.stage();
    const held = contents.hold(plan.family, inputs);
    try {
      const runs = inputs.map(({ files, time, hidesBefore }) => ({ folder: contents.folder, files, time, hidesBefore }));
      const { files, ignored } = await mergeRuns({ runs, rules, folder: staging.folder }, options);
      await syncFiles(staging.folder, files);
      options.signal?.throwIfAborted();
      const output: Run = { id: randomName(), files: files.map(toFileInfo), time: inputs[0]?.time ?? 0, hidesBefore: isBottom ? undefined : combinedHiding(inputs), isSettled: isBottom };
      const isCommitted = await catalog.commit(async (draft) => {
        const record = findFamily(draft, plan.family);
        if (record) alsoEdit?.(record, draft);
        const after = record && (await runsAfter(plan, output, record, contents.histories, draft.undoExpiredUntil));
        if (!after) return undefined;
        record.runs = after;
        record.ignoredIncrements += plan.within ? 0 : ignored.count;
        draft.rewrittenBytes += sizeOfRuns([output]);
        return { incoming: { folder: staging.folder, files } };
      });
      if (!isCommitted) return false;
      if (!plan.within) contents.ignored.settle(plan.family, ignored);
      const major = !plan.within && inputs.length === plan.family.runs.length;
      emit('compaction', { table, family, major, runs: inputs.length, readBytes: sizeOfRuns(inputs), writtenBytes: sizeOfRuns([output]), milliseconds: performance.now() - startedAt });
      return true;
    } finally {
      held.release();
      await staging.remove();
    }
  }
}

function planMinor(family: FamilyRecord): CompactionPlan | undefined {
  const pick = pickSomeRuns(sizesOf(family.runs));
  return pick && planLive(family, pick);
}
