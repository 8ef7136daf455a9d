// Cuts the graph into steps. A step starts at a source or a shuffle, and fuses every operation up to the next shuffle or sink.
import { checkOptions, describe, expecting } from '../../base/options.js';
import { isName } from '../checks.js';
import { describePipe, type Pipe } from '../pipe.js';
import { isProperties, type Properties, type PropertyValues } from '../properties.js';
import type { Sink, TableSink } from '../sinks.js';
import type { DriverReading, FileReading, Source } from '../sources.js';
import { bind, checkFields, checkSinks, consumersIn, inOrder, sinksOf, type Consumer } from './graph.js';
import { applyRules, type PlannerRule } from './rules.js';

export interface FlowOptions {
  name?: string;
  properties?: PropertyValues;
  rules?: readonly PlannerRule[];
}

/** Any pipe, whatever its records. */
export type Tail = Pick<Pipe, 'name' | 'kind' | 'inputs'>;

export interface FlowDefinition extends FlowOptions {
  sources: Readonly<Record<string, Source>>;
  sinks: Readonly<Record<string, Sink>>;
  tails: readonly Tail[];
}

export interface StepInfo {
  /** From 1, in the order of running. */
  number: number;
  name: string;
  /** A map step reads a source, a reduce step a shuffle, and the write step turns all tables' cells into store files. */
  kind: 'map' | 'reduce' | 'write';
  operations: string[];
  /** The numbers of the steps whose output it reads. */
  after: number[];
}

export interface Step extends StepInfo {
  /** Its pipes, each after its inputs. The first is where its records come from. The write step has the table sinks. */
  pipes: Pipe[];
}

const isTaps = expecting('an object of taps by name', (value) => typeof value === 'object' && value !== null && !Array.isArray(value));

export const FLOW_CHECKS = {
  name: isName,
  properties: isProperties,
  rules: expecting('an array of functions', (value) => Array.isArray(value) && value.every((rule) => typeof rule === 'function')),
};

export function checkDefinition(definition: FlowDefinition): void {
  const checks = { sources: isTaps, sinks: isTaps, tails: expecting('an array of pipes', Array.isArray) };
  checkOptions('a flow', definition, { ...checks, ...FLOW_CHECKS });
  for (const part of ['sources', 'sinks', 'tails'] as const) checks[part](definition[part], `The ${part} of a flow`);
}

export function shuffles(pipe: Pipe): boolean {
  const { operation } = pipe;
  return operation.kind === 'coGroup' || (operation.kind === 'group' && !operation.partial);
}

export class Plan {
  readonly name: string;
  readonly properties: Properties;
  readonly pipes: Pipe[];
  readonly steps: Step[] = [];
  private readonly consumers: Map<Pipe, Consumer[]>;

  constructor({ name = 'flow', sources, sinks, tails, rules = [] }: FlowDefinition, properties: Properties) {
    const bound = bind(new Map(Object.entries(sources)), new Map(Object.entries(sinks)), tails as Pipe[]);
    // Checked before the rules too, so that a mistake in an assertion shows even where it is planned out.
    checkFields(bound);
    const planned = applyRules(bound, rules, properties);
    checkFields(planned);
    this.name = name;
    this.properties = properties;
    this.pipes = inOrder(planned);
    this.consumers = consumersIn(this.pipes);
    for (const pipe of this.pipes) if (pipe.kind === 'source' || shuffles(pipe)) this.addStep(pipe);
    checkSinks(planned);
    const tables = this.tableSinks.map(({ pipe }) => pipe);
    if (tables.length > 0) this.push('write', 'write store files', tables, tables);
  }

  get tableSinks(): { pipe: Pipe; tap: TableSink }[] {
    return sinksOf(this.pipes, 'table');
  }

  consumersOf(pipe: Pipe): Consumer[] {
    return this.consumers.get(pipe)!;
  }

  /** The number under which blocks travel to one input of a pipe. */
  channelOf(pipe: Pipe, side = 0): number {
    return this.pipes.indexOf(pipe) * 2 + side;
  }

  channelsInto({ kind, pipes }: Step): number[] {
    return kind === 'write' ? pipes.map((pipe) => this.channelOf(pipe)) : pipes[0].inputs.map((_, side) => this.channelOf(pipes[0], side));
  }

  /** The shape of the graph as text. Two threads that plan one flow must get the same. */
  get outline(): string {
    return JSON.stringify(this.pipes.map(({ kind, name, fields, inputs }) => [kind, name, fields, inputs.map((input) => this.pipes.indexOf(input))]));
  }

  private addStep(root: Pipe): void {
    if (root.kind !== 'source' && this.properties.setting('reducers') === 0) {
      throw new RangeError(`With 0 reducers a flow is map-only, but ${describePipe(root)} needs them. Only sums that go straight into a table do not.`);
    }
    const fused = new Set([root]);
    for (const pipe of fused) for (const consumer of this.consumersOf(pipe)) if (!shuffles(consumer.pipe)) fused.add(consumer.pipe);
    const pipes = this.pipes.filter((pipe) => fused.has(pipe));
    if (root.kind === 'source') this.push('map', `read ${root.name}`, pipes, []);
    else this.push('reduce', root.label, pipes, root.inputs);
  }

  private push(kind: Step['kind'], name: string, pipes: Pipe[], feeders: readonly Pipe[]): void {
    const after = this.steps.filter((step) => feeders.some((feeder) => step.pipes.includes(feeder))).map((step) => step.number);
    this.steps.push({ number: this.steps.length + 1, name, kind, operations: pipes.map((pipe) => pipe.label), after, pipes });
  }
}

/** How a map step gets its records. */
export function readingOf(step: Step): FileReading | DriverReading | undefined {
  const { operation } = step.pipes[0];
  return operation.kind === 'source' ? operation.tap.reading : undefined;
}

export function infoOf({ number, name, kind, operations, after }: Step): StepInfo {
  return { number, name, kind, operations: [...operations], after: [...after] };
}

/** How an error names a step. */
export function describeStep({ number, name }: StepInfo): string {
  return `Step ${number} (${describe(name).slice(1, -1)})`;
}
