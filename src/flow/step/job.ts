// One run of a flow, as every task sees it.
import { describe } from '../../base/options.js';
import { StoreError } from '../../base/errors.js';
import { countFileLines } from '../../input/formats/scan.js';
import { listOf } from '../checks.js';
import { callFactory, type ModuleImport } from '../module.js';
import type { OperationContext } from '../operations.js';
import type { Pipe } from '../pipe.js';
import { Plan, type FlowDefinition } from '../plan/plan.js';
import { Properties } from '../properties.js';
import { rollupDefinition, type RollupOptions } from '../rollup/spec.js';
import { RecordProblem } from './values.js';

/** What another thread or machine needs to build the same flow. */
export type Recipe = { storePath: string; inputs: readonly string[] } & (
  | { kind: 'module'; path: string; properties: Map<string, string> }
  | { kind: 'rollup'; options: RollupOptions });

/** A family that table sinks write. Several may share one. */
export interface Target {
  table: string;
  family: string;
  scale: number;
  /** The channels of its sinks. */
  channels: number[];
}

/** A file, or a source that is none. */
export interface JobInput {
  /** The file's real path, or the source's name. */
  key: string;
  /** What messages call the file. */
  fileName?: string;
}

/** Plain data, so that it can travel. */
export interface JobSpec {
  /** Undefined for a flow that can only run on the driver's thread. */
  recipe: Recipe | undefined;
  outline: string;
  properties: Map<string, string>;
  sideFiles: Map<string, string>;
  targets: Target[];
  inputs: JobInput[];
  buckets: number;
  taskMemoryBytes: number;
}

export class Job {
  readonly plan: Plan;
  readonly spec: JobSpec;
  readonly operationContext: OperationContext;
  private readonly inputsByKey: Map<string, number>;

  constructor(plan: Plan, spec: JobSpec) {
    this.plan = plan;
    this.spec = spec;
    this.inputsByKey = new Map(spec.inputs.map(({ key }, index) => [key, index]));
    const sideFile = (name: string): string => {
      const path = spec.sideFiles.get(name);
      if (path === undefined) throw new RecordProblem(`there is no side file ${describe(name)}. Those given with --files are: ${listOf(spec.sideFiles.keys())}`);
      return path;
    };
    this.operationContext = { properties: plan.properties, sideFile };
  }

  /** Builds the flow anew in a worker or an executor. */
  static async rebuild(spec: JobSpec, importModule: ModuleImport): Promise<Job> {
    const recipe = spec.recipe!;
    const [store, inputs] = [recipe.storePath, [...recipe.inputs]];
    const definition: FlowDefinition = recipe.kind === 'rollup'
      ? rollupDefinition(store, inputs, recipe.options)
      : await callFactory(importModule, recipe.path, { store, inputs, properties: new Properties(recipe.properties) });
    const plan = new Plan(definition, new Properties(spec.properties));
    if (plan.outline === spec.outline) return new Job(plan, spec);
    throw new StoreError('FLOW_FAILED', 'The module built another flow in a task than in the driver. Let it depend only on its context.');
  }

  targetOf(sink: Pipe): number {
    return this.spec.targets.findIndex(({ channels }) => channels.includes(this.plan.channelOf(sink)));
  }

  inputOf(key: string): number {
    return this.inputsByKey.get(key)!;
  }

  locate(input: number, splitStart: number, line: number): string {
    const { key, fileName } = this.spec.inputs[input];
    if (fileName === undefined) return `record ${line} of the source ${describe(key)}`;
    return `${fileName}:${line + (splitStart > 0 ? countFileLines(key, splitStart) : 0)}`;
  }
}
