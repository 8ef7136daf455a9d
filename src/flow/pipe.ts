// Pipes: an immutable graph of operations. Each method gives a new pipe and leaves this one usable.
import type { Amount, Integer } from '../cell/amount.js';
import { MAX_SCALE } from '../base/limits.js';
import { checkOptions, describe, expecting, isString, isWholeNumber } from '../base/options.js';
import { isFields, isName, isOneOf, isSynchronous } from './checks.js';
import type { FlowRecord, JoinKind, Operation, RecordFunction } from './operations.js';

type Field<Row> = keyof Row & string;

export interface FunctionOptions<Row> {
  /** Its name in plans, reports and errors. The default is the function's own. */
  name?: string;
  /** Fields that the function uses, so that the planner can check them. */
  reads?: readonly Field<Row>[];
}

export interface CoGroupOptions<Left, Right> {
  on: readonly Field<Left>[];
  /** The other pipe's key fields, where they have other names. */
  rightOn?: readonly Field<Right>[];
  join?: JoinKind;
  /** Goes before the names of the other pipe's fields. */
  prefix?: string;
}

const FUNCTION_CHECKS = { name: isName, reads: isFields };
const DEFAULT_DEBUG_LIMIT = 10;

export const isPipe = expecting('a pipe', (value) => value instanceof Pipe);

/** The head of a pipeline. `connect` binds it to the source of the same name. */
export function pipe<Row extends object = FlowRecord>(name: string): Pipe<Row> {
  isName(name, 'The name of a pipe');
  return new Pipe(name, { kind: 'head', label: name, reads: [] }, []);
}

export class Pipe<Row extends object = FlowRecord> {
  /** The name of its branch. A tail is bound to the sink of this name. */
  readonly name: string;
  readonly inputs: readonly Pipe[];
  /** @internal */
  readonly operation: Operation;
  /** The fields of its records. They are known once its heads are bound, as they are for a planner rule. */
  readonly fields: readonly string[];

  /** @internal */
  constructor(name: string, operation: Operation, inputs: readonly Pipe[]) {
    this.name = name;
    this.operation = operation;
    this.inputs = inputs;
    this.fields = fieldsOf(operation, inputs);
  }

  get kind(): Operation['kind'] {
    return this.operation.kind;
  }

  get label(): string {
    return this.operation.label;
  }

  /** Turns each record into one that has `fields`. */
  map<Name extends string, Out extends Record<Name, unknown>>(
    fields: readonly Name[], apply: RecordFunction<Row, Out>, options: FunctionOptions<Row> = {},
  ): Pipe<Pick<Out, Name>> {
    isFields(fields, 'The first argument of map');
    return this.followedBy({ kind: 'map', fields: [...fields], ...described('map', apply, options) });
  }

  /** Turns each record into any number of records that have `fields`. */
  flatMap<Name extends string, Out extends Record<Name, unknown>>(
    fields: readonly Name[], apply: RecordFunction<Row, Iterable<Out>>, options: FunctionOptions<Row> = {},
  ): Pipe<Pick<Out, Name>> {
    isFields(fields, 'The first argument of flatMap');
    return this.followedBy({ kind: 'flatMap', fields: [...fields], ...described('flatMap', apply, options) });
  }

  filter(keeps: RecordFunction<Row, unknown>, options: FunctionOptions<Row> = {}): Pipe<Row> {
    return this.followedBy({ kind: 'filter', ...described('filter', keeps, options) });
  }

  /** Fails the flow on a record for which `holds` is false. The property sumstone.assertions plans it out. */
  assert(holds: RecordFunction<Row, unknown>, options: FunctionOptions<Row> & { level?: 'valid' | 'strict' } = {}): Pipe<Row> {
    const parts = described('assert', holds, options, { level: isOneOf(['valid', 'strict']) });
    return this.followedBy({ kind: 'assert', level: options.level ?? 'strict', ...parts });
  }

  /** Shows each task's first `limit` records. The property sumstone.debug plans it out. */
  debug(options: { name?: string; level?: 'default' | 'verbose'; limit?: number } = {}): Pipe<Row> {
    checkOptions('debug', options, { name: isName, level: isOneOf(['default', 'verbose']), limit: isWholeNumber(1, 100_000) });
    const { name = this.name, level = 'default', limit = DEFAULT_DEBUG_LIMIT } = options;
    return this.followedBy({ kind: 'debug', label: `debug ${name}`, reads: [], level, limit });
  }

  /** The same records under another name. */
  branch(name: string): Pipe<Row> {
    isName(name, 'The name of a branch');
    return new Pipe(name, { kind: 'branch', label: `branch ${name}`, reads: [] }, [untyped(this)]);
  }

  /** One branch for each name. Each gets every record. */
  split<const Names extends readonly string[]>(...names: Names): { -readonly [Index in keyof Names]: Pipe<Row> } {
    return names.map((name) => this.branch(name)) as never;
  }

  /** The records of this pipe and of the others, which must have the same fields. */
  merge(...others: Pipe<Row>[]): Pipe<Row> {
    for (const other of others) isPipe(other, 'Each argument of merge');
    return this.followedBy({ kind: 'merge', label: 'merge', reads: [] }, others.map(untyped));
  }

  groupBy<Key extends Field<Row>>(keys: readonly Key[]): Grouping<Row, Key> {
    isFields(keys, 'The argument of groupBy');
    return new Grouping(this, [...keys]);
  }

  /** Joins with `right`: a record for each pair with equal keys, which has this pipe's fields and then the other's. */
  coGroup<Right extends object>(right: Pipe<Right>, options: CoGroupOptions<Row, Right> & { join?: 'inner'; prefix?: '' }): Pipe<Row & Right>;
  coGroup<Right extends object, Out extends object = FlowRecord>(right: Pipe<Right>, options: CoGroupOptions<Row, Right>): Pipe<Out>;
  coGroup<Right extends object>(right: Pipe<Right>, options: CoGroupOptions<Row, Right>): Pipe<object> {
    isPipe(right, 'The first argument of coGroup');
    checkOptions('coGroup', options, { on: isFields, rightOn: isFields, join: isOneOf(['inner', 'left', 'right', 'outer']), prefix: isString });
    const { on, rightOn = on, join = 'inner', prefix = '' } = options;
    if (!on?.length || rightOn.length !== on.length) throw new TypeError('coGroup needs key fields in "on", and as many in "rightOn" if that is given.');
    const label = `${join} join on ${on.join(', ')}`;
    return this.followedBy({ kind: 'coGroup', label, reads: [...on], keys: [...on], rightKeys: [...rightOn], join, prefix }, [untyped(right)]);
  }

  /** @internal */
  followedBy<Out extends object>(operation: Operation, others: Pipe[] = []): Pipe<Out> {
    return new Pipe(this.name, operation, [untyped(this), ...others]);
  }
}

export class Grouping<Row extends object, Key extends Field<Row>> {
  private readonly input: Pipe<Row>;
  private readonly keys: Key[];

  /** @internal */
  constructor(input: Pipe<Row>, keys: Key[]) {
    this.input = input;
    this.keys = keys;
  }

  /** A record for each key, with the exact sum of each field. `count` names a further field for the number of records. */
  sum<Summed extends Field<Row>, Count extends string = never>(
    fields: readonly Summed[], options: { count?: Count; scale?: number } = {},
  ): Pipe<Pick<Row, Key> & Record<Summed, Amount | null> & Record<Count, Integer>> {
    isFields(fields, 'The first argument of sum');
    checkOptions('sum', options, { count: isName, scale: isWholeNumber(0, MAX_SCALE) });
    const { keys } = this;
    const { count, scale = 0 } = options;
    isFields([...keys, ...fields, ...(count === undefined ? [] : [count])], 'A group');
    const label = keys.length > 0 ? `group by ${keys.join(', ')}` : 'group all';
    return this.input.followedBy({ kind: 'group', label, reads: [...keys, ...fields], keys, sums: [...fields], count, scale, partial: false });
  }

  /** A record for each key, with the number of records. */
  count<Count extends string = 'count'>(field: Count = 'count' as Count): Pipe<Pick<Row, Key> & Record<Count, Integer>> {
    return this.sum([], { count: field }) as never;
  }
}

export function untyped<Row extends object>(typed: Pipe<Row>): Pipe {
  return typed as unknown as Pipe;
}

function described<Row>(
  kind: string, apply: RecordFunction<Row, unknown>, options: FunctionOptions<Row>, moreChecks = {},
): { label: string; reads: string[]; apply: RecordFunction<FlowRecord, unknown> } {
  isSynchronous(apply, `The function of ${kind}`);
  checkOptions(kind, options, { ...FUNCTION_CHECKS, ...moreChecks });
  return { label: `${kind} ${options.name ?? apply.name}`.trimEnd(), reads: [...(options.reads ?? [])], apply: apply as never };
}

function fieldsOf(operation: Operation, [first, second]: readonly Pipe[]): readonly string[] {
  switch (operation.kind) {
    case 'head':
      return [];
    case 'source':
      return operation.tap.fields;
    case 'map':
    case 'flatMap':
      return operation.fields;
    case 'group':
      return [...operation.keys, ...operation.sums, ...(operation.count === undefined ? [] : [operation.count])];
    case 'coGroup':
      return [...first.fields, ...second.fields.filter((field) => !operation.rightKeys.includes(field)).map((field) => operation.prefix + field)];
    default:
      return first.fields;
  }
}

/** How an error names a pipe. */
export function describePipe({ name, label }: Pipe): string {
  return `${describe(label)} in pipe ${describe(name)}`;
}
