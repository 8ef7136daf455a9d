// All that can be asked of a writer, as plain data, so that another process can ask it too.
import type { FamilyName, FamilyOptions } from '../cell/family-options.js';
import type { LoadCommit } from '../load/commit.js';
import type { AssumedScale } from '../memstore/changes.js';

export type Request =
  | { type: 'write'; changes: Uint8Array; scales: AssumedScale[] }
  | { type: 'load'; load: LoadCommit }
  | { type: 'unload'; id: string }
  | { type: 'configure'; name: FamilyName; options: Partial<FamilyOptions>; confirm: boolean }
  | { type: 'expire'; name: FamilyName; before: Uint8Array }
  | { type: 'flush' }
  | { type: 'compact'; major: boolean; table: string | undefined };

/** Whether doing it twice is the same as doing it once. */
export function isRepeatable({ type }: Request): boolean {
  return type === 'load' || type === 'flush' || type === 'compact';
}
