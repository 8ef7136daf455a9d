// What a pipe can do, as plain descriptions. plan/ checks and arranges them, and step/ runs them.
import type { Properties } from './properties.js';
import type { Sink } from './sinks.js';
import type { Source } from './sources.js';

export type FlowRecord = Record<string, unknown>;

export interface OperationContext {
  properties: Properties;
  /** Where this task can read the side file of that base name. */
  sideFile(name: string): string;
}

export type RecordFunction<Row, Result> = (record: Readonly<Row>, context: OperationContext) => Result;

export type JoinKind = 'inner' | 'left' | 'right' | 'outer';

interface Described {
  /** How plans, reports and errors show it. */
  label: string;
  /** The fields that its first input must have. */
  reads: readonly string[];
}

export interface MapOperation extends Described {
  kind: 'map' | 'flatMap';
  fields: readonly string[];
  apply: RecordFunction<FlowRecord, unknown>;
}

export interface FilterOperation extends Described {
  kind: 'filter';
  apply: RecordFunction<FlowRecord, unknown>;
}

export interface AssertOperation extends Described {
  kind: 'assert';
  level: 'valid' | 'strict';
  apply: RecordFunction<FlowRecord, unknown>;
}

export interface DebugOperation extends Described {
  kind: 'debug';
  level: 'default' | 'verbose';
  limit: number;
}

export interface GroupOperation extends Described {
  kind: 'group';
  keys: readonly string[];
  sums: readonly string[];
  /** The field that takes the number of records, if any. */
  count: string | undefined;
  scale: number;
  /** Whether a key may come out several times, each with a part of its sums. It then needs no shuffle. */
  partial: boolean;
}

export interface JoinOperation extends Described {
  kind: 'coGroup';
  keys: readonly string[];
  rightKeys: readonly string[];
  join: JoinKind;
  prefix: string;
}

export interface SourceOperation extends Described {
  kind: 'source';
  tap: Source;
}

export interface SinkOperation extends Described {
  kind: 'sink';
  tap: Sink;
}

/** A head waits for its source. A branch only renames. */
export interface PlainOperation extends Described {
  kind: 'head' | 'branch' | 'merge';
}

export type Operation =
  | MapOperation | FilterOperation | AssertOperation | DebugOperation | GroupOperation | JoinOperation
  | SourceOperation | SinkOperation | PlainOperation;
