import type { Task, TaskContext } from '../base/tasks.js';
import type { InputPlan } from '../input/plan.js';
import { readCells, type Share } from '../input/share.js';
import type { PartedCells } from '../spill/partitions.js';
import { Sorter, type SorterOptions } from '../spill/sorter.js';
import type { WrittenFile } from '../storefile/footer.js';

export interface Sorted {
  runs: WrittenFile[][];
  /** Cells that are still in the exchange, for `takeOverTask`. */
  held: PartedCells | undefined;
}

async function sort(options: SorterOptions, context: TaskContext, fill: (sorter: Sorter) => Promise<void>): Promise<Sorted> {
  const sorter = new Sorter(options, context);
  try {
    await fill(sorter);
    return { held: await sorter.handOver(), runs: await sorter.finish() };
  } finally {
    sorter.close();
  }
}

/** Sorts one thread's share of the input. */
export const sortTask: Task<{ share: Share<InputPlan>; sorter: SorterOptions }, Sorted> = {
  name: 'sort',
  run: ({ share, sorter }, context) => sort(sorter, context, (sink) => readCells(share, sink, context)),
};

/** Sorts one range of the cells that all threads left in the exchange. */
export const takeOverTask: Task<{ range: PartedCells; sorter: SorterOptions }, Sorted> = {
  name: 'takeOver',
  run: ({ range, sorter }, context) => sort(sorter, context, (sink) => sink.takeOver(range)),
};
