// Checks of what callers pass to pipes and taps.
import { describe, expecting, type OptionCheck } from '../base/options.js';

export const isName = expecting('a string that is not empty', (value) => typeof value === 'string' && value !== '');

export const isStrings = expecting('an array of strings', (value) => Array.isArray(value) && value.every((item) => typeof item === 'string'));

export const isFields: OptionCheck = (value, name) => {
  isStrings(value, name);
  const seen = new Set<string>();
  for (const field of value as string[]) {
    // A record is an ordinary object, which cannot hold this one name.
    if (field === '__proto__') throw new TypeError(`${name} cannot have a field named __proto__. Give it another name.`);
    if (seen.has(field)) throw new TypeError(`${name} has the field ${describe(field)} twice.`);
    seen.add(field);
  }
};

export function isOneOf(choices: readonly string[]): OptionCheck {
  return expecting(`one of ${choices.join(', ')}`, (value) => choices.includes(value as string));
}

/** The promise of an async function would pass for a record, or for true. */
export const isSynchronous = expecting(
  'a function that is not async',
  (value) => typeof value === 'function' && !value.constructor.name.startsWith('Async'),
);

export function listOf(names: Iterable<string>): string {
  return [...names].map((name) => JSON.stringify(name)).join(', ') || 'none';
}
