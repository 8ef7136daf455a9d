// A load from start to end: admit, produce, settle, commit.
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { removePath } from '../base/disk.js';
import { hasCode } from '../base/errors.js';
import { type Ledger, type LoadFacts, requireUndoable, totalOf } from '../manifest/ledger.js';
import type { Manifest } from '../manifest/manifest.js';
import { toFileInfo } from '../storefile/footer.js';
import { syncFiles } from '../storefile/run-writer.js';
import { judgeLoad, type LoadCommit, type LoadOutcome } from './commit.js';
import type { LoadIntent } from './conflicts.js';
import { admit, changedMillisecondsOf, settingsOf } from './counting-once.js';
import type { CommitOptions, Receipt } from './options.js';
import { settleOutputs, summarize } from './settle.js';
import type { LoadSource } from './source.js';

/** A folder for files on their way into the store. */
export interface Staging {
  folder: string;
  remove(): Promise<void>;
}

/** What a load needs of a store. */
export interface LoadHost {
  memoryBytes: number;
  /** As they are on disk now. */
  state(): { manifest: Manifest; ledger: Ledger; now: number };
  stage(): Promise<Staging>;
  commit(load: LoadCommit, staging: Staging): Promise<LoadOutcome>;
}

export async function performLoad(host: LoadHost, makeSource: () => Promise<LoadSource> | LoadSource, options: CommitOptions): Promise<Receipt> {
  const { id, replace = false, again = false, command } = options;
  const intent: LoadIntent = { id, replace, again, command };
  if (id === undefined && (replace || again)) throw new TypeError(`${replace ? 'To replace a load needs its id' : 'To count files again needs a new id'}: give --id, or { id }.`);
  let source: LoadSource | undefined;
  try {
    source = await makeSource();
    if (id === undefined && !options.dryRun) requireFiles(source.files);
    const preview = options.dryRun ? { mapping: source.mapping, ...(await source.preview?.()) } : undefined;
    for (;;) {
      const receipt = await attemptLoad(options.dryRun ? dryHost(host) : host, source, intent, options);
      if (receipt) return preview ? { ...receipt, applied: false, dryRun: { wouldApply: receipt.applied, ...preview } } : receipt;
    }
  } catch (error) {
    if (hasCode(error, 'BAD_INPUT') && !(error as Error).message.includes(NOTHING_LOADED)) (error as Error).message += ` ${NOTHING_LOADED}`;
    throw error;
  } finally {
    source?.close?.();
  }
}

const NOTHING_LOADED = 'Nothing was loaded.';

function requireFiles(files: LoadSource['files']): void {
  if (files.length > 0 && !files.some(({ isStream }) => isStream)) return;
  const what = files.length > 0 ? 'a pipe needs --id' : 'an iterable needs an id';
  throw new TypeError(`A load from ${what}, so that a retry is not counted twice. The day of the data makes a good one.`);
}

/** Undefined if the load must be admitted again. */
async function attemptLoad(host: LoadHost, source: LoadSource, intent: LoadIntent, options: CommitOptions): Promise<Receipt | undefined> {
  const { manifest, ledger, now } = host.state();
  const seenSerial = ledger.lastSerial;
  const admission = await admit(ledger, source, intent);
  if ('repeats' in admission) return receiptOf(admission.repeats, 'repeat', 0, []);
  const { id, files, gonePaths } = admission;
  const replaced = intent.replace && ledger.withId(id);
  if (replaced) requireUndoable(replaced, manifest, now);
  const changeTimes = files.map(changedMillisecondsOf);
  const staging = await host.stage();
  try {
    const workspace = { folder: staging.folder, memoryBytes: host.memoryBytes, signal: options.signal, onProgress: options.onProgress };
    const produced = await source.produce(files, workspace);
    const runs = await settleOutputs(produced.outputs, workspace);
    if (!options.dryRun) await syncFiles(staging.folder, runs.flatMap((run) => run.files));
    const inputs = files.map(({ realPath, modifiedMilliseconds, isStream, folder }, index) => {
      return { realPath, modifiedMilliseconds, isStream, folder, changedMilliseconds: changeTimes[index], ...produced.files[index] };
    });
    const { tables, mapping } = source;
    const { records, badRecords } = produced;
    const facts: LoadFacts = { id, tables, mapping, settings: settingsOf(source), inputs, gonePaths, records, badRecords, ...summarize(runs, tables) };
    options.signal?.throwIfAborted();
    const outcome = await host.commit({ facts, intent, seenSerial, runs: runs.map((run) => ({ ...run, files: run.files.map(toFileInfo) })) }, staging);
    return outcome === 'stale' ? undefined : receiptOf(facts, outcome, source.files.length - files.length, produced.assumed);
  } finally {
    await staging.remove();
  }
}

/** Sorts in the system's temporary folder, and judges the load without committing it. */
function dryHost(host: LoadHost): LoadHost {
  return {
    ...host,
    async stage() {
      const folder = mkdtempSync(join(tmpdir(), 'sumstone-dry-run-'));
      return { folder, remove: () => removePath(folder) };
    },
    commit: async (load) => judgeLoad(host.state().ledger, load),
  };
}

function receiptOf(facts: LoadFacts, outcome: LoadOutcome, skippedFiles: number, assumed: string[]): Receipt {
  const { id, records, cells, badRecords } = facts;
  return {
    id,
    applied: outcome !== 'repeat',
    records,
    cells,
    total: totalOf(facts),
    ...(outcome === 'replaced' && { replaced: true }),
    ...(skippedFiles > 0 && { skippedFiles }),
    ...(badRecords > 0 && { badRecords }),
    ...(assumed.length > 0 && { assumed }),
  };
}
