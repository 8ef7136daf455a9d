// From a source's outputs to one durable run for each family.
import { createHash } from 'node:crypto';
import { StoreError } from '../base/errors.js';
import { COMMIT_TIME } from '../cell/column.js';
import { familyKey, type FamilyName, showFamily } from '../cell/family-options.js';
import { LOAD_RULES } from '../cell/fold.js';
import type { LoadFacts } from '../manifest/ledger.js';
import { mergeRuns } from '../merge/merge-runs.js';
import type { WrittenFile } from '../storefile/footer.js';
import { addTallies } from '../storefile/tally.js';
import type { Output, Workspace } from './source.js';

/** One family's part of a load: files in key order with no row in common. */
export interface SettledRun extends FamilyName {
  scale: number;
  files: WrittenFile[];
}

/** Leaves out families with no cells. The files are not synced. */
export async function settleOutputs(outputs: Output[], workspace: Workspace): Promise<SettledRun[]> {
  const byFamily = new Map<string, Output>();
  for (const output of outputs) {
    const known = byFamily.get(familyKey(output)) ?? { ...output, runs: [] };
    if (known.scale !== output.scale) throw new StoreError('BAD_INPUT', `The input has the ${showFamily(output)} at both scale ${known.scale} and scale ${output.scale}.`);
    byFamily.set(familyKey(output), known);
    for (const run of output.runs) known.runs.push(run);
  }
  const settled: SettledRun[] = [];
  for (const { table, family, scale, runs } of byFamily.values()) {
    const { folder } = workspace;
    const chains = chainFiles(runs.flat());
    const request = { runs: chains.map((files) => ({ folder, files, time: COMMIT_TIME })), rules: LOAD_RULES, folder, label: { family, scale } };
    if (chains.length > 0) settled.push({ table, family, scale, files: chains.length === 1 ? chains[0] : (await mergeRuns(request, workspace)).files });
  }
  return settled;
}

/** Arranges files in the fewest runs. The pieces of a sorted input make one, and need no merge. */
function chainFiles(files: WrittenFile[]): WrittenFile[][] {
  const chains: WrittenFile[][] = [];
  for (const file of files.toSorted((left, right) => Buffer.compare(left.firstRow, right.firstRow))) {
    const chain = chains.find((each) => Buffer.compare(each.at(-1)!.lastRow, file.firstRow) < 0);
    if (chain) chain.push(file);
    else chains.push([file]);
  }
  return chains;
}

export function shortHash(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 32);
}

export function summarize(runs: SettledRun[], tables: string[]): Pick<LoadFacts, 'cells' | 'total' | 'scale' | 'digest'> {
  const scale = Math.max(0, ...runs.map((run) => run.scale));
  const parts = runs.map((run) => ({
    key: familyKey(run),
    scale: run.scale,
    cells: run.files.reduce((sum, { cells }) => sum + cells, 0),
    ...addTallies(run.files.map(({ tally }) => tally!)),
  }));
  return {
    scale,
    cells: parts.reduce((sum, { cells }) => sum + cells, 0),
    total: String(parts.reduce((sum, part) => sum + BigInt(part.total) * 10n ** BigInt(scale - part.scale), 0n)),
    digest: shortHash([tables.toSorted(), parts.sort((left, right) => (left.key < right.key ? -1 : 1))]),
  };
}
