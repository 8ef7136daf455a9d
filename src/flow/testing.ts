// Helpers for the tests of a user's flows.
import { join } from 'node:path';
import { checkOptions, isFunction } from '../base/options.js';
import { open } from '../store/store.js';
import { isFields, isStrings } from './checks.js';
import { LocalConnector, type Connector } from './connector.js';
import { Scratch } from './engine/scratch.js';
import { isPipe, pipe, type Pipe } from './pipe.js';
import { isProperties, type PropertyValues } from './properties.js';
import { memorySink } from './sinks.js';
import { memorySource } from './sources.js';

/** For each table, its cells in the store's order, as [...key parts, column, value]. */
export type TableTotals = Record<string, unknown[][]>;

/** Stage one: gives `build` a pipe of these records, and returns the records of the pipe that it makes. */
export async function runPipe<In extends object, Out extends object>(
  build: (head: Pipe<In>) => Pipe<Out>, records: Iterable<In>,
  options: { fields?: readonly (keyof In & string)[]; properties?: PropertyValues; files?: readonly string[] } = {},
): Promise<Out[]> {
  isFunction(build, 'The first argument of runPipe');
  checkOptions('runPipe', options, { fields: isFields, properties: isProperties, files: isStrings });
  const { fields, ...connectorOptions } = options;
  const tail = build(pipe<In>('records'));
  isPipe(tail, 'The result of the function of runPipe');
  const sink = memorySink<Out>();
  await new LocalConnector(connectorOptions).connect({ records: memorySource(records, { fields }) }, { [tail.name]: sink }, [tail]).run();
  return sink.records;
}

/** Stage two: runs a flow module into a temporary store, and returns what its tables then hold. */
export async function totalsOf(module: string | URL, inputs: readonly string[] = [], connector: Connector = new LocalConnector()): Promise<TableTotals> {
  const scratch = new Scratch();
  try {
    const store = await open(join(scratch.path, 'store'));
    try {
      const flow = await connector.connectModule(module, { store, inputs });
      await flow.run({ id: 'test' });
      const cellsOf = (table: string): unknown[][] => Array.from(store.table(table).scan(), ({ parts, column, value }) => [...parts, column, value]);
      return Object.fromEntries(flow.tables.map((table) => [table, cellsOf(table)]));
    } finally {
      await store.close();
    }
  } finally {
    await scratch.remove();
  }
}
