// What a compaction is to do, and how its result enters the manifest. No I/O but the reading and writing of histories.
import { canUndo, type Histories, holdsUndoableLoad } from '../manifest/history.js';
import { type FamilyRecord, type Manifest, type Run, sizeOfRuns } from '../manifest/manifest.js';
import { type Pick, pickRuns } from './policy.js';

export interface CompactionPlan {
  family: FamilyRecord;
  /** Adjacent in age, oldest first. */
  inputs: Run[];
  /** The live run in whose history the inputs are, if they are not live themselves. */
  within: Run | undefined;
  isBottom: boolean;
  /** The time of the oldest newer run, which may renew what would otherwise have expired. */
  newerTime: number;
}

export function sizesOf(runs: Run[]): number[] {
  return runs.map((run) => sizeOfRuns([run]));
}

export function planLive(family: FamilyRecord, { first, end }: Pick): CompactionPlan {
  return { family, inputs: family.runs.slice(first, end), within: undefined, isBottom: first === 0, newerTime: family.runs.at(end)?.time ?? Infinity };
}

/** All of the family's runs, unless that would change nothing. */
export function planMajor(family: FamilyRecord): CompactionPlan | undefined {
  const { runs, options } = family;
  const isDone = runs.length === 0 || (runs.length === 1 && runs[0].isSettled && options.ttlSeconds === null);
  return isDone ? undefined : planLive(family, { first: 0, end: runs.length });
}

/** What the policy wants next: live runs first, in the family that has the most. */
export function planDue(manifest: Manifest, histories: Histories, now: number): CompactionPlan | undefined {
  const families = manifest.families.toSorted((left, right) => right.runs.length - left.runs.length);
  for (const family of families) {
    const pick = pickRuns(sizesOf(family.runs)) ?? pickExpired(family, now);
    if (pick) return planLive(family, pick);
  }
  for (const family of families) {
    for (const run of family.runs) {
      const plan = run.history && planHistory(family, run, histories.partsOf(run), manifest.undoExpiredUntil);
      if (plan) return plan;
    }
  }
  return undefined;
}

/** Under a TTL, an old run is merged with the next once that too is older than the TTL, or its dead cells would stay for ever. */
function pickExpired({ runs, options }: FamilyRecord, now: number): Pick | undefined {
  if (options.ttlSeconds === null) return undefined;
  const end = runs.findLastIndex(({ time }) => now - time >= options.ttlSeconds! * 1000) + 1;
  return end > 1 ? { first: 0, end } : undefined;
}

/** In a history, neighbours may merge only if neither is a load that can still be undone. */
function planHistory(family: FamilyRecord, within: Run, parts: Run[], expiredUntil: number): CompactionPlan | undefined {
  for (let start = 0, end = 0; start < parts.length; start = ++end) {
    while (end < parts.length && !canUndo(parts[end].load, family, expiredUntil)) end++;
    const pick = pickRuns(sizesOf(parts.slice(start, end)));
    if (!pick) continue;
    const newer = parts.at(start + pick.end) ?? family.runs.at(family.runs.indexOf(within) + 1);
    const isBottom = start + pick.first === 0 && family.runs[0] === within;
    return { family, inputs: parts.slice(start + pick.first, start + pick.end), within, isBottom, newerTime: newer?.time ?? Infinity };
  }
  return undefined;
}

function replaceRuns(runs: Run[], inputs: Run[], replacement: Run[]): Run[] | undefined {
  const first = inputs.length > 0 ? runs.findIndex(({ id }) => id === inputs[0].id) : 0;
  return first >= 0 && inputs.every(({ id }, index) => runs.at(first + index)?.id === id) ? runs.toSpliced(first, inputs.length, ...replacement) : undefined;
}

function unlessEmpty(run: Run): Run[] {
  return run.files.length > 0 || run.hidesBefore || run.history ? [run] : [];
}

/** The family's runs with the output in the inputs' place, or undefined if an unload has moved the inputs meanwhile. */
export async function runsAfter(plan: CompactionPlan, output: Run, family: FamilyRecord, histories: Histories, expiredUntil: number): Promise<Run[] | undefined> {
  if (plan.within) {
    const live = family.runs.find(({ id }) => id === plan.within!.id);
    const parts = live?.history && replaceRuns(histories.partsOf(live), plan.inputs, unlessEmpty(output));
    if (!parts?.some(({ load }) => canUndo(load, family, expiredUntil))) return undefined;
    return replaceRuns(family.runs, [live!], [{ ...live!, history: await histories.write(parts) }]);
  }
  if (!replaceRuns(family.runs, plan.inputs, [])) return undefined;
  const inputs = family.runs.filter((run) => plan.inputs.some(({ id }) => id === run.id));
  const needsHistory = inputs.some((run) => holdsUndoableLoad(run, family, expiredUntil));
  const history = needsHistory ? await histories.write(inputs.flatMap((run) => histories.partsOf(run))) : undefined;
  return replaceRuns(family.runs, inputs, unlessEmpty({ ...output, history }));
}
