// What a flow's counters depend on beside its counted files and its code. While all that is the same, a retry need not run.
import { statIfFound } from '../../base/disk.js';
import type { InputFile } from '../../input/index.js';
import { readingSettings } from '../../load/file-source.js';
import { readingOf, type Plan } from '../plan/plan.js';

/** These say how a flow runs, and not what it gives. */
const ENGINE_PROPERTY = /^(sumstone|spark)\./;

/** Undefined if the flow reads memory, a table, SQL or a pipe, which may give anything the next time. */
export function settingsOfFlow(plan: Plan, lookups: InputFile[], sideFiles: Map<string, string>): unknown {
  const readings = plan.steps.flatMap((step) => readingOf(step) ?? []);
  if (!readings.every((reading) => reading.kind === 'files') || lookups.some(({ isStream }) => isStream)) return undefined;
  return {
    outline: plan.outline,
    sources: readings.map(({ options, columns }) => [readingSettings(options), columns]),
    properties: [...plan.properties.toMap()].filter(([key]) => !ENGINE_PROPERTY.test(key)).sort(),
    files: [...lookups.map(({ realPath }) => realPath), ...sideFiles.values()].map(stampOf),
  };
}

function stampOf(path: string): unknown {
  const stats = statIfFound(path);
  return [path, stats?.size, stats?.ctimeMs];
}
