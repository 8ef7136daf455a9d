// The Spark SQL of a flow. Each step is one TRANSFORM through Node, whose lines go into a table that later steps read.
// Only numbers and the commands' paths enter it: no field name, key or property does.

export interface ScriptStep {
  number: number;
  /** What bash runs for each task. */
  command: string;
  /** A map step has a task for each share of its input. A reduce step reads these channels of earlier steps. */
  input: { shares: number } | { steps: number[]; channels: number[] };
}

/** What the script prints as a step ends. Step 0 is Spark's own start. */
export const doneLine = (step: number): string => `sumstone-step-done ${step}`;

const ROW_FORMAT = String.raw`ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t'`;

export const tableOf = (step: number): string => `step_${step}`;

/** Whatever is not plainly harmless becomes a \u escape, since spark-sql cuts its script at semicolons and comments before it parses. */
function sqlString(text: string): string {
  return `'${text.replace(/[^\w ./]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)}'`;
}

/** Without a number of reducers, Spark joins buckets until there is about one task for each of its slots. */
function rowsOf(input: ScriptStep['input'], reducers: number | undefined): string {
  if ('shares' in input) return `SELECT CAST(id AS STRING) AS line FROM range(0, ${input.shares}, 1, ${Math.max(1, input.shares)})`;
  const lines = input.steps.map((step) => `SELECT line FROM ${tableOf(step)} WHERE channel IN (${input.channels.join(', ')})`).join(' UNION ALL ');
  const bucketed = `SELECT line, substring_index(line, ':', 1) AS bucket FROM (${lines})`;
  return `SELECT /*+ REPARTITION(${reducers === undefined ? '' : `${reducers}, `}bucket) */ line, bucket FROM (${bucketed})`;
}

export function scriptOf(steps: readonly ScriptStep[], reducers: number | undefined): string {
  const statements = steps.map(({ number, command, input }) => `CREATE TABLE ${tableOf(number)} USING text PARTITIONED BY (channel) AS
SELECT TRANSFORM (line) ${ROW_FORMAT} USING ${sqlString(command)}
AS (line STRING, channel STRING) ${ROW_FORMAT}
FROM (${rowsOf(input, reducers)});
SELECT '${doneLine(number)}';
`);
  return [`SELECT '${doneLine(0)}';\n`, ...statements].join('\n');
}
