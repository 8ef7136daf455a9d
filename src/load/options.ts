import { checkName } from '../base/names.js';
import { isBoolean, isString, JOB_CHECKS, type JobOptions, type OptionCheck } from '../base/options.js';
import type { Amount } from '../cell/amount.js';
import type { PreviewCell } from '../input/preview.js';

/** The options of any load, whatever makes its cells. */
export interface CommitOptions extends JobOptions {
  /** The load is applied once under this id. A pipe or an iterable needs one; files without one get an id made from them. */
  id?: string;
  /** Take back the load that has this id, and apply this one in the same commit. */
  replace?: boolean;
  /** Count files that the table already has. */
  again?: boolean;
  /** Read and check everything, and write nothing to the store. */
  dryRun?: boolean;
  /** For a command that makes loads: its own command line, less the id options. A conflict then suggests whole commands. */
  command?: string;
}

export const COMMIT_CHECKS: Record<keyof CommitOptions, OptionCheck> = {
  id: (value) => checkName(value, 'A load id'),
  replace: isBoolean,
  again: isBoolean,
  dryRun: isBoolean,
  command: isString,
  ...JOB_CHECKS,
};

export interface Receipt {
  id: string;
  /** False for a repeat, and for a dry run. */
  applied: boolean;
  records: number;
  /** Distinct (row, column) pairs. */
  cells: number;
  /** The sum of the amounts. */
  total: Amount;
  // The rest is there only when it has something to say.
  replaced?: true;
  /** Files that the table already had. */
  skippedFiles?: number;
  badRecords?: number;
  /** What was taken for granted about the input, in sentences. */
  assumed?: string[];
  dryRun?: { wouldApply: boolean; format?: string; mapping: unknown; firstCells?: PreviewCell[] };
}
