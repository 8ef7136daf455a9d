// Gives the user's own driver the options of `sumstone run`, as Hadoop's ToolRunner does.
import { Command } from 'commander';
import { isStrings } from './checks.js';
import { LocalConnector, SparkConnector, type Connector } from './connector.js';
import { addFlowOptions, overridesOf, type FlowFlags } from './driver-options.js';
import type { RunOptions } from './flow.js';
import type { PropertyValues } from './properties.js';

export interface DriverOptions {
  /** For the engine that --engine names, with the properties and side files. */
  connector: Connector;
  /** --id, --replace and --again, for `flow.run`. */
  runOptions: RunOptions;
  /** The arguments and options that are left for the driver. */
  args: string[];
  /** A description of the options that were taken. */
  help: string;
}

/** @internal */
export function connectorOf(flags: FlowFlags, properties?: PropertyValues): Connector {
  const options = { conf: flags.conf, properties, overrides: overridesOf(flags), files: flags.files };
  return flags.engine === 'spark' ? new SparkConnector(options) : new LocalConnector(options);
}

/** `properties` are the connector's layer. A wrong option is a TypeError. */
export function parseDriverOptions(argv: readonly string[] = process.argv.slice(2), properties?: PropertyValues): DriverOptions {
  isStrings(argv, 'The arguments of a driver');
  const command = addFlowOptions(new Command().helpOption(false)).option('--id <id>', 'of the load').option('--replace', 'the load with that id');
  command.option('--again', 'count files that the tables already have').configureOutput({
    outputError(message) {
      throw new TypeError(message.replace(/^error: /, '').trim());
    },
  });
  const { operands, unknown } = command.parseOptions([...argv]);
  const flags = command.opts<FlowFlags & RunOptions>();
  const { id, replace, again } = flags;
  const help = command.helpInformation().replace(/^.*?(?=Options:)/s, '');
  return { connector: connectorOf(flags, properties), runOptions: { id, replace, again }, args: [...operands, ...unknown], help };
}
