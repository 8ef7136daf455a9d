// From table sinks to store files.
import { checkName } from '../../base/names.js';
import type { TaskContext } from '../../base/tasks.js';
import type { CellBatch } from '../../cell/batch.js';
import type { CellSink } from '../../cell/loose-cells.js';
import { settleOutputs } from '../../load/settle.js';
import type { FamilyScales, Output, Workspace } from '../../load/source.js';
import { chooseFamily, chooseScale, wrongScale } from '../../load/target.js';
import type { MergeOptions } from '../../merge/merge-runs.js';
import { Sorter } from '../../spill/sorter.js';
import { sizeOfFiles, type WrittenFile } from '../../storefile/footer.js';
import { RunWriter } from '../../storefile/run-writer.js';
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

/** Writes one task's cells as sorted runs of store files. */
export class TableWriter {
  private readonly targets: readonly Target[];
  private readonly folder: string;
  private readonly context: TaskContext;
  private readonly sorters = new Map<number, Sorter>();
  private readonly runs: WrittenFile[][][];

  constructor(targets: readonly Target[], folder: string, context: TaskContext) {
    this.targets = targets;
    this.folder = folder;
    this.context = context;
    this.runs = targets.map(() => []);
  }

  readonly cells = (target: number, memoryBytes: number): CellSink => {
    const { family, scale } = this.targets[target];
    if (!this.sorters.has(target)) this.sorters.set(target, new Sorter({ folder: this.folder, memoryBytes, label: { family, scale } }, this.context));
    return this.sorters.get(target)!;
  };

  readonly addRun = async (target: number, batches: Iterable<CellBatch>): Promise<number> => {
    const { family, scale } = this.targets[target];
    const writer = new RunWriter(this.folder, { family, scale });
    try {
      for (const batch of batches) {
        writer.add(batch);
        await this.context.pause();
      }
      const files = writer.finish();
      if (files.length > 0) this.runs[target].push(files);
      return files.reduce((sum, { cells }) => sum + cells, 0);
    } finally {
      writer.close();
    }
  };

  /** A target has several runs only for lack of memory, so those count as spilled. */
  async finish(counts: TaskCounts): Promise<Output[]> {
    for (const [target, sorter] of this.sorters) this.runs[target].push(...(await sorter.finish()));
    for (const runs of this.runs) if (runs.length > 1) counts.spilledBytes += sizeOfFiles(runs.flat());
    return this.targets.map(({ table, family, scale }, target) => ({ table, family, scale, runs: this.runs[target] }));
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
