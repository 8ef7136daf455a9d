// sumstone/flow: reduce raw events to counters, on this machine or on Spark.
export { Connector, LocalConnector, SparkConnector, type ConnectorOptions } from './connector.js';
export { parseDriverOptions, type DriverOptions } from './driver.js';
export type { FlowEvents, RunResult } from './engine/flow-run.js';
export { Flow, type RunOptions } from './flow.js';
export { generateEvents, type GenerateOptions, type KnownTotals, type Tally } from './generate.js';
export { defineFlow, type FlowFactory, type ModuleContext } from './module.js';
export type { FlowRecord, JoinKind, OperationContext, RecordFunction } from './operations.js';
export { Grouping, Pipe, pipe, type CoGroupOptions, type FunctionOptions } from './pipe.js';
export type { FlowDefinition, FlowOptions, StepInfo } from './plan/plan.js';
export type { PlannerRule, RuleContext } from './plan/rules.js';
export type { Properties, PropertyValues } from './properties.js';
export { formatReport, type RunReport, type StepReport } from './report.js';
export type { RollupOptions } from './rollup/spec.js';
export { timeBucket, type TimeUnit } from './rollup/time-buckets.js';
export { fileSink, memorySink, tableSink, type FileSinkOptions, type MemorySink, type Sink, type StoreReference, type TableOptions } from './sinks.js';
export { fileSource, jobSource, memorySource, type FieldType, type FileOptions, type RecordOf, type Schema, type Source } from './sources.js';
export { tableSource, type TableRecord } from './store-sources.js';
export { runPipe, totalsOf, type TableTotals } from './testing.js';
