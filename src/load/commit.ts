// The last word on a load, spoken by the writer at the moment of its commit. Another load may have come in since this
// one was admitted.
import type { FamilyName } from '../cell/family-options.js';
import type { Ledger, LoadFacts, Reading, RepeatEntry } from '../manifest/ledger.js';
import type { FileInfo } from '../storefile/footer.js';
import type { LoadIntent } from './conflicts.js';
import { otherCounters, refuseKnownRecords } from './counting-once.js';

/** A load whose files are durable in a staging folder. Plain data. */
export interface LoadCommit {
  facts: LoadFacts;
  runs: (FamilyName & { scale: number; files: FileInfo[] })[];
  intent: LoadIntent;
  /** The last load that was in the ledger when this one was admitted. */
  seenSerial: number;
}

/** 'stale' means that another load took some of the files meanwhile, so this one must be admitted again. */
export type LoadOutcome = 'applied' | 'replaced' | 'repeat' | 'stale';

/** Throws on a conflict. */
export function judgeLoad(ledger: Ledger, { facts, intent, seenSerial }: LoadCommit): LoadOutcome {
  const known = ledger.withId(facts.id);
  if (known?.digest === facts.digest) return 'repeat';
  if (known && !intent.replace) throw otherCounters(intent, known, facts.tables);
  const isTakenMeanwhile = (realPath: string): boolean => ledger.atPath(realPath, facts.tables).some(({ load }) => load.serial > seenSerial && load !== known);
  if (!intent.again && facts.inputs.some(({ realPath }) => isTakenMeanwhile(realPath))) return 'stale';
  if (intent.id === undefined) refuseKnownRecords(ledger, facts, intent);
  return known ? 'replaced' : 'applied';
}

/** The entry for a repeat that read files which the ledger does not know. Without it a later load of their folder would count them. */
export function entryOfRepeat(ledger: Ledger, facts: LoadFacts, time: number): RepeatEntry | undefined {
  const known = ledger.require(facts.id);
  const { inputs, mapping, settings, badRecords, gonePaths } = facts;
  const file = inputs.find(({ isStream }) => !isStream);
  const text = textOf(facts);
  if (!file || ledger.atPath(file.realPath, known.tables).some(({ load, reading }) => load === known && textOf(reading) === text)) return undefined;
  return { type: 'repeat', serial: known.serial, time, inputs, mapping, settings, badRecords, gonePaths };
}

function textOf({ inputs, mapping, settings }: Reading): string {
  return JSON.stringify([mapping, settings, inputs.map(({ realPath, modifiedMilliseconds, checksum }) => [realPath, modifiedMilliseconds, checksum])]);
}
