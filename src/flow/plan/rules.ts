// Planner rules: each is shown every pipe, inputs first, and may put another in its place.
import { isPipe, Pipe } from '../pipe.js';
import { ASSERTION_LEVELS, DEBUG_LEVELS, type Properties } from '../properties.js';
import type { GroupOperation } from '../operations.js';
import { consumersIn, inOrder, rewrite } from './graph.js';

export interface RuleContext {
  properties: Properties;
  /** The pipes that read from this one. */
  consumers: readonly Pipe[];
}

/** Returns a pipe to stand in for this one, or nothing to keep it. It throws to reject the flow. */
export type PlannerRule = (pipe: Pipe, context: RuleContext) => Pipe | undefined | void;

const dropBranches: PlannerRule = (pipe) => (pipe.kind === 'branch' ? pipe.inputs[0] : undefined);

const dropChecksPastTheirLevel: PlannerRule = ({ operation, inputs }, { properties }) => {
  const past = (levels: readonly string[], level: string, limit: string): boolean => levels.indexOf(level) > levels.indexOf(limit);
  if (operation.kind === 'assert' && past(ASSERTION_LEVELS, operation.level, properties.setting('assertions'))) return inputs[0];
  if (operation.kind === 'debug' && past(DEBUG_LEVELS, operation.level, properties.setting('debug'))) return inputs[0];
  return undefined;
};

/** A table adds increments up itself, so a group that feeds only tables can hand them partial sums and skip its shuffle. */
const sumInTables: PlannerRule = ({ name, operation, inputs }, { consumers }) => {
  if (operation.kind !== 'group' || !consumers.every((consumer) => addsUp(consumer, operation))) return undefined;
  return new Pipe(name, { ...operation, partial: true }, inputs);
};

function addsUp({ operation }: Pipe, group: GroupOperation): boolean {
  if (operation.kind !== 'sink' || operation.tap.kind !== 'table') return false;
  const { row, qualifier, values, put } = operation.tap.mapping;
  const isKey = (field: string): boolean => group.keys.includes(field);
  const isSum = (field: string | undefined): boolean => field !== undefined && !isKey(field);
  // Halves that add up to a whole would be refused or not, as the tasks happened to divide them.
  const holdsEveryPlace = group.scale <= (operation.tap.scale ?? 0);
  return !put && holdsEveryPlace && row.every(isKey) && (qualifier === undefined || isKey(qualifier)) && values.every(({ field }) => isSum(field));
}

/** The user's rules run first, so that the assertions that they add obey the levels too. */
export function applyRules(sinks: Pipe[], rules: readonly PlannerRule[], properties: Properties): Pipe[] {
  for (const rule of [...rules, dropChecksPastTheirLevel, dropBranches, sumInTables]) {
    const consumers = consumersIn(inOrder(sinks));
    sinks = rewrite(sinks, (pipe, original) => {
      const replacement = rule(pipe, { properties, consumers: consumers.get(original)!.map((consumer) => consumer.pipe) }) ?? pipe;
      isPipe(replacement, 'The result of a planner rule');
      if (pipe.kind === 'sink' && replacement !== pipe) throw new TypeError('A planner rule cannot replace a sink. Replace the pipe that feeds it.');
      return replacement;
    });
  }
  return sinks;
}
