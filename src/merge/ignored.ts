/** Increments that met a value which is no integer: how many, and the first few, for the log. Plain data. */
export interface IgnoredIncrements {
  count: number;
  examples: { row: Uint8Array; qualifier: Uint8Array }[];
}

const MAX_EXAMPLES = 10;

export function noneIgnored(): IgnoredIncrements {
  return { count: 0, examples: [] };
}

export function noteIgnored(ignored: IgnoredIncrements, row: Uint8Array, qualifier: Uint8Array): void {
  if (ignored.count++ < MAX_EXAMPLES) ignored.examples.push({ row, qualifier });
}

export function addIgnored(all: IgnoredIncrements[]): IgnoredIncrements {
  return { count: all.reduce((sum, { count }) => sum + count, 0), examples: all.flatMap(({ examples }) => examples).slice(0, MAX_EXAMPLES) };
}
