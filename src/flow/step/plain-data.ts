// Records leave a step as copies or as text. Only plain data comes through that unchanged.
import { describe } from '../../base/options.js';
import { RecordProblem } from './values.js';

/** By name, since a test runner's sandbox has classes of its own. */
const COLLECTIONS = new Set(['Object', 'Array', 'Map', 'Set']);
const SIMPLE_CLASSES = new Set(['Date', 'RegExp', 'ArrayBuffer']);

/** Names the first part of the value that is not plain data. */
function findForeign(value: unknown, seen: Set<object>): string | undefined {
  if (typeof value === 'function' || typeof value === 'symbol') return `a ${typeof value}`;
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value) || seen.has(value)) return undefined;
  const className: string = Object.getPrototypeOf(value)?.constructor?.name ?? 'Object';
  if (SIMPLE_CLASSES.has(className)) return undefined;
  if (!COLLECTIONS.has(className)) return `an instance of ${className || 'a class'}`;
  seen.add(value);
  for (const member of className === 'Object' ? Object.values(value) : (value as Iterable<unknown>)) {
    const foreign = findForeign(member, seen);
    if (foreign) return foreign;
  }
  return undefined;
}

/** Returns the value, if it is plain data. */
export function plainData(value: unknown, field: string): unknown {
  if (typeof value === 'string' || typeof value === 'number' || value === null) return value;
  const foreign = findForeign(value, new Set());
  if (foreign) throw new RecordProblem(`the field ${describe(field)} holds ${foreign}, which would not come through unchanged. Make it text or plain data first`);
  return value;
}
