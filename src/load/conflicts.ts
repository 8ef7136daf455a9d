// What a load says when counting it could count something twice, or drop something new: what was found, and a
// command for each thing that the user may mean.
import { StoreError } from '../base/errors.js';
import { shellWord } from '../base/names.js';
import type { LoadEntry } from '../manifest/ledger.js';

export interface LoadIntent {
  id: string | undefined;
  replace: boolean;
  again: boolean;
  /** The command as it was given, less its id options, for messages to build on. */
  command: string | undefined;
}

export function showLoad({ id, time, cells }: LoadEntry): string {
  return `load ${JSON.stringify(id)} (${cells} cell${cells === 1 ? '' : 's'}, ${new Date(time).toISOString()})`;
}

/** A thing that the user may mean, and the options that say so. With none, there is nothing to do. */
type Choice = [meaning: string, options?: { id: string; replace?: true; again?: true }];

const NEW_ID = 'NEW_ID';

export const choices = {
  replace: (load: LoadEntry): Choice => ['If this corrects that load', { id: load.id, replace: true }],
  add: (): Choice => ['If this is new data, to be added', { id: NEW_ID }],
  again: (id: string | undefined): Choice => ['If it should count once more', { id: id ?? NEW_ID, again: true }],
  nothing: (): Choice => ['If this is the same data, it is already counted: there is nothing to do.'],
};

export function conflict({ command }: LoadIntent, found: string, ...ways: Choice[]): StoreError {
  const lines = ways.map(([meaning, options]) => {
    if (!options) return `  ${meaning}`;
    if (command === undefined) return `  ${meaning}, load with ${JSON.stringify(options)}.`;
    return `  ${meaning}:\n    ${command} --id ${shellWord(options.id)}${options.replace ? ' --replace' : ''}${options.again ? ' --again' : ''}`;
  });
  return new StoreError('LOAD_CONFLICT', [`${found} Nothing was loaded.`, ...lines].join('\n'));
}
