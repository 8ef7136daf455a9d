// What loads, unloads and `expire` do to a draft of the manifest.
import { StoreError } from '../base/errors.js';
import { randomName } from '../base/names.js';
import { familyKey, type FamilyName, showFamily } from '../cell/family-options.js';
import type { LoadCommit } from '../load/commit.js';
import { wrongScale } from '../load/target.js';
import type { Histories } from '../manifest/history.js';
import { type Ledger, type LedgerEntry, type LoadEntry, type RepeatEntry, requireUndoable, whyNotUndoable } from '../manifest/ledger.js';
import { findFamily, findOrAddFamily, type Manifest } from '../manifest/manifest.js';

export function addLoad(draft: Manifest, { facts, runs }: LoadCommit, time: number): LedgerEntry {
  const load = { serial: draft.ledger.lastSerial + 1, time };
  draft.ledger = { ...draft.ledger, lastSerial: load.serial };
  draft.isBackup = false;
  for (const run of runs) {
    const family = findOrAddFamily(draft, run, run.scale);
    if (family.options.scale !== run.scale) throw wrongScale(run, family.options.scale, run.scale);
    family.runs = [...family.runs, { id: randomName(), files: run.files, time, load }];
  }
  return { type: 'load', ...facts, ...load, families: runs.map(({ table, family }) => ({ table, family })) };
}

export function addRepeat(draft: Manifest, repeat: RepeatEntry): LedgerEntry {
  draft.isBackup = false;
  return repeat;
}

/** The run that holds the load gives way to its history, less the load. Compaction merges those runs again later. */
export function removeLoad(draft: Manifest, load: LoadEntry, histories: Histories, time: number, isReplacement: boolean): LedgerEntry {
  requireUndoable(load, draft, time);
  draft.isBackup = false;
  for (const name of load.families) {
    const family = findFamily(draft, name)!;
    const index = family.runs.findIndex((run) => ((run.load ?? run.history?.newestLoad)?.serial ?? 0) >= load.serial);
    family.runs = family.runs.toSpliced(index, 1, ...histories.partsOf(family.runs[index]).filter((part) => part.load?.serial !== load.serial));
    const isEmpty = family.runs.every(({ files, history }) => files.length === 0 && !history);
    if (isEmpty && family.isOnlyLoaded) draft.families = draft.families.filter((each) => each !== family);
  }
  return { type: 'unload', serial: load.serial, time, isReplacement };
}

/** A run with no cells, which hides the qualifiers below a bound in all older runs. */
export function addExpiry(draft: Manifest, name: FamilyName, before: Uint8Array, time: number): boolean {
  const family = findFamily(draft, name);
  if (!family?.runs.length) return false;
  family.runs = [...family.runs, { id: randomName(), files: [], time, hidesBefore: before }];
  draft.isBackup = false;
  return true;
}

/** Changing what a family keeps rewrites it, and a load that is folded into the result cannot be told apart again. */
export function refuseLosingUndo(family: FamilyName, ledger: Ledger, manifest: Manifest, now: number): void {
  const loads = ledger.loads.filter(({ serial, families }) => !ledger.unloads.has(serial) && families.some((name) => familyKey(name) === familyKey(family)));
  const count = loads.filter((load) => !whyNotUndoable(load, manifest, now)).length;
  if (count === 0) return;
  throw new StoreError(
    'CONFIRMATION_NEEDED',
    `This rewrites the ${showFamily(family)}, after which ${count === 1 ? 'a load' : `${count} loads`} into it cannot be unloaded. ` +
      'To go ahead, give --confirm, or { confirm: true }.',
  );
}
