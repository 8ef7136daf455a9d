// From table sinks to store files.
import { checkName } from '../../base/names.js';
import type { TaskContext } from '../../base/tasks.js';
import type { CellSink } from '../../cell/loose-cells.js';
import { settleOutputs } from '../../load/settle.js';
import type { FamilyScales, Output, Workspace } from '../../load/source.js';
import { chooseFamily, chooseScale, wrongScale } from '../../load/target.js';
import type { MergeOptions } from '../../merge/merge-runs.js';
import { Sorter } from '../../spill/sorter.js';
import type { Plan } from '../plan/plan.js';
import type { TaskCounts } from '../report.js';
import type { Target } from '../step/job.js';

/** Settles each sink's family and scale, as a load does. */
export function targetsOf(plan: Plan, scalesOf: (table: string) => FamilyScales, replace: boolean | undefined): Target[] {
  const targets: Target[] = [];
  for (const { pipe, tap } of plan.tableSinks) {
    const { table } = tap;
    checkName(table, 'A table name');
    const family = chooseFamily(table, tap.family, scalesOf(table));
    const scale = chooseScale({ table, family }, { scale: tap.scale, replace }, scalesOf(table));
    const shared = targets.find((target) => target.table === table && target.family === family);
    if (shared && shared.scale !== scale) throw wrongScale(shared, shared.scale, scale);
    if (shared) shared.channels.push(plan.channelOf(pipe));
    else targets.push({ table, family, scale, channels: [plan.channelOf(pipe)] });
  }
  return targets;
}

/** One task's sorters. */
export class TableWriter {
  private readonly targets: readonly Target[];
  private readonly folder: string;
  private readonly context: TaskContext;
  private readonly sorters = new Map<number, Sorter>();

  constructor(targets: readonly Target[], folder: string, context: TaskContext) {
    this.targets = targets;
    this.folder = folder;
    this.context = context;
  }

  readonly cells = (target: number, memoryBytes: number): CellSink => {
    const { family, scale } = this.targets[target];
    if (!this.sorters.has(target)) this.sorters.set(target, new Sorter({ folder: this.folder, memoryBytes, label: { family, scale } }, this.context));
    return this.sorters.get(target)!;
  };

  /** A sorter writes several runs only for lack of memory, so those count as spilled. */
  async finish(counts: TaskCounts): Promise<Output[]> {
    const outputs: Output[] = [];
    for (const [target, sorter] of this.sorters) {
      const { table, family, scale } = this.targets[target];
      const runs = await sorter.finish();
      if (runs.length > 1) counts.spilledBytes += runs.flat().reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
      outputs.push({ table, family, scale, runs });
    }
    return outputs;
  }

  close(): void {
    for (const sorter of this.sorters.values()) sorter.close();
  }
}

/** Merges each family's runs into one. */
export async function mergeOutputs(outputs: Output[], workspace: Workspace & MergeOptions): Promise<Output[]> {
  return (await settleOutputs(outputs, workspace)).map(({ files, ...family }) => ({ ...family, runs: [files] }));
}

export function cellsIn(outputs: readonly Output[]): number {
  return outputs.flatMap(({ runs }) => runs.flat()).reduce((sum, { cells }) => sum + cells, 0);
}
