// Reads input files into sorted runs, on all cores.
import { runTasks, threadsFor } from '../base/threads.js';
import { type InputPlan, readInput, type ReadSummary, threadsForInput, weightOfInput } from '../input/index.js';
import { Exchange, redivide, sizeOfPages } from '../spill/exchange.js';
import { MAX_SORT_BYTES, type SorterOptions } from '../spill/sorter.js';
import type { Label, WrittenFile } from '../storefile/footer.js';
import { sortTask, takeOverTask } from './sort-task.js';
import type { Workspace } from './source.js';

const LEAST_BYTES_PER_THREAD = 2 << 20;

/**
 * An input that spills needs a merge too, while the sort's memory is still in use. For the job to fit 400 MB, it takes
 * three threads at most, and the third one and a very large input each cost the sort a quarter of its budget.
 */
function resourcesFor(plan: InputPlan, budgetBytes: number): { mostThreads: number; memoryBytes: number } {
  const fillings = weightOfInput(plan) / budgetBytes;
  if (fillings <= 1) return { mostThreads: threadsForInput(plan), memoryBytes: budgetBytes };
  const mostThreads = Math.min(threadsForInput(plan), 3);
  return { mostThreads, memoryBytes: budgetBytes * (1 - (mostThreads === 3 ? 0.25 : 0) - (fillings > 4 ? 0.25 : 0)) };
}

export async function sortInput(plan: InputPlan, label: Label, workspace: Workspace): Promise<{ runs: WrittenFile[][]; summary: ReadSummary }> {
  const { folder, signal, onProgress } = workspace;
  const { mostThreads, memoryBytes } = resourcesFor(plan, Math.min(workspace.memoryBytes, MAX_SORT_BYTES));
  const sorterFor = (threads: number): SorterOptions => ({ folder, label, memoryBytes: memoryBytes / threads });
  const exchange = new Exchange();
  try {
    const { results, summary } = await readInput(plan, sortTask, (share, count) => {
      const sorter = sorterFor(count);
      return { share, sorter: { ...sorter, exchange: exchange.slotFor(share.index, count, sorter.memoryBytes) } };
    }, { signal, onProgress, threads: mostThreads });
    const held = results.flatMap((result) => result.held ?? []);
    if (held.length > 0) {
      const threads = Math.max(held.length, threadsFor(sizeOfPages(held.flatMap(({ partitions }) => partitions.flat())), LEAST_BYTES_PER_THREAD));
      const inputs = redivide(held, threads).map((range) => ({ range, sorter: sorterFor(threads) }));
      results.push(...(await runTasks(takeOverTask, inputs, { inline: false, signal })));
    }
    return { runs: results.flatMap(({ runs }) => runs), summary };
  } finally {
    exchange.release();
  }
}
