import { checkOptions, describe, type OptionCheck } from '../base/options.js';
import { INPUT_CHECKS, type InputOptions } from '../input/options.js';
import { pathSource } from './file-source.js';
import { iterableSource, type LoadCells } from './iterable-source.js';
import type { CommitOptions } from './options.js';
import type { FamilyScales, LoadSource } from './source.js';

/** A file, a job's output folder or `-`, a list of those, or cells. */
export type LoadInput = string | readonly string[] | LoadCells;

export type LoadOptions = InputOptions & CommitOptions;

export type SourceMaker = (known: FamilyScales) => Promise<LoadSource>;

/** Checks the input and the options, and returns what makes their source. `checks` are those beside the input's own. */
export function sourceMaker(caller: string, table: string, input: LoadInput, options: LoadOptions, checks: Record<string, OptionCheck>): SourceMaker {
  const isPaths = typeof input === 'string' || (Array.isArray(input) && input.length > 0 && input.every((each) => typeof each === 'string'));
  if (!isPaths && (typeof input !== 'object' || input === null || !(Symbol.iterator in input || Symbol.asyncIterator in input))) {
    throw new TypeError(`${caller} takes a path, an array of paths or an iterable of cells, not ${describe(input)}.`);
  }
  checkOptions(isPaths ? caller : `${caller} of cells`, options, { ...checks, ...(isPaths ? INPUT_CHECKS : { scale: INPUT_CHECKS.scale }) });
  return async (known: FamilyScales): Promise<LoadSource> =>
    isPaths ? pathSource(table, input as string | string[], options, known) : iterableSource(table, input as LoadCells, options, known);
}
