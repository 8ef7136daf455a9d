import type { Task } from '../base/tasks.js';
import type { InputPlan } from '../input/plan.js';
import { readCells, type Share } from '../input/share.js';
import { Sorter, type SorterOptions } from '../spill/sorter.js';
import type { WrittenFile } from '../storefile/footer.js';

/** Turns one thread's share of the input into sorted runs. */
export const sortTask: Task<{ share: Share<InputPlan>; sorter: SorterOptions }, WrittenFile[][]> = {
  name: 'sort',
  async run({ share, sorter: options }, context) {
    const sorter = new Sorter(options, context);
    try {
      await readCells(share, sorter, context);
      return await sorter.finish();
    } finally {
      sorter.close();
    }
  },
};
