// Binds pipes to taps, and checks the graph. A graph is given by its sinks, from which all else is reached.
import { resolve } from 'node:path';
import { describe } from '../../base/options.js';
import { isFields, listOf } from '../checks.js';
import { describePipe, isPipe, Pipe } from '../pipe.js';
import { isSink, pathOfStore, type Sink } from '../sinks.js';
import { isSource, type Source } from '../sources.js';

/** Every pipe once, each after its inputs. The order depends on the graph alone, so every thread finds the same. */
export function inOrder(sinks: readonly Pipe[]): Pipe[] {
  const seen = new Set<Pipe>();
  const visit = (pipe: Pipe): void => {
    if (seen.has(pipe)) return;
    pipe.inputs.forEach(visit);
    seen.add(pipe);
  };
  sinks.forEach(visit);
  return [...seen];
}

/** Offers each pipe to `replace`, inputs first, and returns the sinks of the new graph. */
export function rewrite(sinks: readonly Pipe[], replace: (pipe: Pipe, original: Pipe) => Pipe | undefined): Pipe[] {
  const replaced = new Map<Pipe, Pipe>();
  for (const original of inOrder(sinks)) {
    const pipe = new Pipe(original.name, original.operation, original.inputs.map((input) => replaced.get(input)!));
    replaced.set(original, replace(pipe, original) ?? pipe);
  }
  return sinks.map((sink) => replaced.get(sink)!);
}

export interface Consumer {
  pipe: Pipe;
  /** Which of its inputs this is. */
  side: number;
}

export function consumersIn(pipes: readonly Pipe[]): Map<Pipe, Consumer[]> {
  const consumers = new Map(pipes.map((pipe): [Pipe, Consumer[]] => [pipe, []]));
  for (const pipe of pipes) pipe.inputs.forEach((input, side) => consumers.get(input)!.push({ pipe, side }));
  return consumers;
}

export function bind(sources: Map<string, Source>, sinks: Map<string, Sink>, tails: readonly Pipe[]): Pipe[] {
  for (const [name, tap] of sources) isSource(tap, `The source ${describe(name)}`);
  for (const [name, tap] of sinks) isSink(tap, `The sink ${describe(name)}`);
  for (const tail of tails) isPipe(tail, 'Each tail');
  if (tails.length === 0) throw new TypeError('A flow needs at least one tail.');
  const names = tails.map((tail) => tail.name);
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (twice !== undefined) throw new TypeError(`Two tails are named ${describe(twice)}. Give each a name of its own with branch(), or merge them.`);
  checkBound('tail', names, 'sink', sinks);
  checkBound('head', inOrder(tails).filter((pipe) => pipe.kind === 'head').map((head) => head.name), 'source', sources);

  const bound = new Map([...sources].map(([name, tap]) => [name, new Pipe(name, { kind: 'source', label: tap.label, reads: [], tap }, [])]));
  const ends = tails.map((tail): Pipe => {
    const tap = sinks.get(tail.name)!;
    return tail.followedBy({ kind: 'sink', label: tap.label, reads: tap.reads, tap });
  });
  return rewrite(ends, (pipe) => (pipe.kind === 'head' ? bound.get(pipe.name) : undefined));
}

function checkBound(end: string, names: string[], role: string, taps: Map<string, unknown>): void {
  const unbound = names.find((name) => !taps.has(name));
  if (unbound !== undefined) throw new TypeError(`The ${end} ${describe(unbound)} has no ${role} of that name. The ${role}s are: ${listOf(taps.keys())}.`);
  const unused = [...taps.keys()].find((name) => !names.includes(name));
  if (unused !== undefined) throw new TypeError(`The ${role} ${describe(unused)} has no ${end} of that name. The ${end}s are: ${listOf(new Set(names))}.`);
}

export function checkFields(sinks: readonly Pipe[]): void {
  for (const pipe of inOrder(sinks)) {
    const { operation, inputs } = pipe;
    if (operation.kind === 'head') throw new TypeError(`A planner rule added the head ${describe(pipe.name)}, which has no source.`);
    if (inputs.length > 0) checkHas(pipe, inputs[0], operation.reads);
    if (operation.kind === 'coGroup') {
      checkHas(pipe, inputs[1], operation.rightKeys);
      const shared = pipe.fields.find((field, index) => pipe.fields.indexOf(field) !== index);
      if (shared !== undefined) throw new TypeError(`Both sides of ${describePipe(pipe)} have the field ${describe(shared)}. Give coGroup a prefix.`);
      isFields(pipe.fields, describePipe(pipe));
    }
    const odd = operation.kind === 'merge' && inputs.find(({ fields }) => listOf(fields.toSorted()) !== listOf(pipe.fields.toSorted()));
    const show = ({ name, fields }: Pipe): string => `${describe(name)} has ${listOf(fields)}`;
    if (odd) throw new TypeError(`Merged pipes need the same fields, but ${show(pipe)} and ${show(odd)}.`);
  }
}

export function sinksOf<Kind extends Sink['kind']>(pipes: readonly Pipe[], kind: Kind): { pipe: Pipe; tap: Extract<Sink, { kind: Kind }> }[] {
  return pipes.flatMap((pipe) => (pipe.operation.kind === 'sink' && pipe.operation.tap.kind === kind ? [{ pipe, tap: pipe.operation.tap as never }] : []));
}

export function checkSinks(sinks: readonly Pipe[]): void {
  const stores = new Set(sinksOf(sinks, 'table').map(({ tap }) => resolve(pathOfStore(tap.store))));
  if (stores.size > 1) throw new TypeError(`A flow is one load, so its tables must be in one store, not in ${listOf(stores)}.`);
  const places = [...sinksOf(sinks, 'file').map(({ tap }) => resolve(tap.path)), ...sinksOf(sinks, 'memory').map(({ tap }) => tap)];
  const twice = places.find((place, index) => places.indexOf(place) !== index);
  if (twice) throw new TypeError(`Two sinks write ${typeof twice === 'string' ? twice : 'one memorySink'}. Merge their pipes.`);
}

function checkHas(pipe: Pipe, input: Pipe, fields: readonly string[]): void {
  const unknown = fields.find((field) => !input.fields.includes(field));
  if (unknown !== undefined) throw new TypeError(`${describePipe(pipe)} needs the field ${describe(unknown)}. Its input has: ${listOf(input.fields)}.`);
}
