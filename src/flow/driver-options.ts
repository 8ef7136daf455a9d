// The options that every driver of a flow takes: `sumstone run`, `sumstone rollup` and the user's own.
import { type Command, InvalidArgumentError, Option } from 'commander';

export interface FlowFlags {
  engine: 'local' | 'spark';
  master?: string;
  conf?: string;
  define?: [string, string][];
  reducers?: string;
  workers?: string;
  memory?: string;
  files?: string[];
}

function addDefinition(text: string, earlier: [string, string][] = []): [string, string][] {
  const equals = text.indexOf('=');
  if (equals < 1) throw new InvalidArgumentError('Write key=value.');
  return [...earlier, [text.slice(0, equals), text.slice(equals + 1)]];
}

export function addFlowOptions(command: Command): Command {
  return command
    .addOption(new Option('--engine <name>', 'where the flow runs').choices(['local', 'spark']).default('local'))
    .option('--master <url>', "Spark's master (default: Spark's own)")
    .option('--conf <file>', 'a file of key=value properties')
    .option('-D, --define <key=value>', 'a property, which wins over all others; repeatable', addDefinition)
    .option('--reducers <n>', 'tasks of each reduce step; 0 is map-only (default: from the slots)')
    .option('--workers <n>', 'threads of the local engine; 0 is the calling thread alone (default: one a core, as --memory allows)')
    .option('--memory <size>', 'for groups and sorting, such as 512m (default: 384m)')
    .option('--files <paths>', 'side files that operations can read, separated by commas', (text, earlier: string[] = []) => [...earlier, ...text.split(',')]);
}

/** The flags that stand for properties belong to the layer of -D. */
export function overridesOf({ master, reducers, workers, memory, define = [] }: FlowFlags): Map<string, string> {
  const named = Object.entries({ 'spark.master': master, 'sumstone.reducers': reducers, 'sumstone.workers': workers, 'sumstone.memory': memory });
  return new Map([...define, ...named.filter((entry): entry is [string, string] => entry[1] !== undefined)]);
}
