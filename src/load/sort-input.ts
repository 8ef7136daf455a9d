// Reads input files into sorted runs, on all cores.
import { retireIdleWorkers, runTasks, threadsFor } from '../base/threads.js';
import { type InputPlan, readInput, type ReadSummary, threadsForInput, weightOfInput } from '../input/index.js';
import { Exchange, redivide, sizeOfPages } from '../spill/exchange.js';
import { MAX_SORT_BYTES, type SorterOptions } from '../spill/sorter.js';
import type { Label, WrittenFile } from '../storefile/footer.js';
import { sortTask, takeOverTask } from './sort-task.js';
import type { Workspace } from './source.js';

const LEAST_BYTES_PER_THREAD = 2 << 20;
/** An input of this many budgets may need a long merge. Its sort's memory is not shared, so that it goes with the workers before that. */
const LARGE_INPUT_BUDGETS = 4;
/** What the sort leaves of its budget for the garbage of a large input, and again for the heaps of more than two threads. */
const SPARED_SHARE = 1 / 4;

export async function sortInput(plan: InputPlan, label: Label, workspace: Workspace): Promise<{ runs: WrittenFile[][]; summary: ReadSummary }> {
  const { folder, signal, onProgress } = workspace;
  const budgetBytes = Math.min(workspace.memoryBytes, MAX_SORT_BYTES);
  const isLarge = weightOfInput(plan) > LARGE_INPUT_BUDGETS * budgetBytes;
  const memoryBytes = budgetBytes * (1 - SPARED_SHARE * (Number(isLarge) + Number(threadsForInput(plan) > 2)));
  const sorterFor = (threads: number): SorterOptions => ({ folder, label, memoryBytes: memoryBytes / threads });
  const exchange = new Exchange();
  try {
    const { results, summary } = await readInput(plan, sortTask, (share, count) => {
      const sorter = sorterFor(count);
      return { share, sorter: { ...sorter, exchange: isLarge ? undefined : exchange.slotFor(share.index, count, sorter.memoryBytes) } };
    }, { signal, onProgress });
    const held = results.flatMap((result) => result.held ?? []);
    // Whether a thread outgrew its memory, so that a long merge follows. Small sorted parts make several runs too.
    const hasSpilled = results.some((result) => (result.held ? result.runs.length > 0 : isLarge && result.runs.length > 1));
    if (held.length > 0) {
      const threads = Math.max(held.length, threadsFor(sizeOfPages(held.flatMap(({ partitions }) => partitions.flat())), LEAST_BYTES_PER_THREAD));
      const inputs = redivide(held, threads).map((range) => ({ range, sorter: sorterFor(threads) }));
      results.push(...(await runTasks(takeOverTask, inputs, { inline: false, signal })));
    }
    if (hasSpilled) await retireIdleWorkers();
    return { runs: results.flatMap(({ runs }) => runs), summary };
  } finally {
    exchange.release();
  }
}
