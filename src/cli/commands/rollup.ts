import { type Command, InvalidArgumentError, Option } from 'commander';
import type { InputOptions } from '../../index.js';
import { defineCommand } from '../frame.js';
import { addIdOptions, addMappingOptions, addRecordOptions, inputOptionsOf } from '../load-options.js';
import { addEngineOptions, runFlow } from '../run-flow.js';

function addProjection(text: string, earlier = new Map<string, string[]>()): Map<string, string[]> {
  const [, table, fields] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (table === undefined) throw new InvalidArgumentError('Write TABLE=FIELD,FIELD, such as pages=page,time:day.');
  if (earlier.has(table)) throw new InvalidArgumentError('That table is named twice.');
  return earlier.set(table, fields.split(','));
}

export const rollup = defineCommand(
  'rollup',
  'add raw events up into several tables, in one pass and one load',
  'rollup stats events.csv --by pages=page --by countries=country,time:day --count --value bytes',
  'rollup stats logs/ --by daily=page --qualifier time:day --family day --count --zone Europe/Berlin',
)
  .argument('<store>', 'the folder of the store, which is created if need be')
  .argument('<input...>', "a file, a job's output folder, or - for stdin")
  .addOption(
    new Option('--by <table=fields>', 'a table and its row key; repeatable. FIELD:hour, FIELD:day and FIELD:month are time buckets, in --qualifier too')
      .argParser(addProjection).makeOptionMandatory(),
  )
  .option('--zone <name>', 'the time zone of the buckets, such as Europe/Berlin (default: UTC)')
  .action((path: string, inputs: string[], flags: InputOptions & { by: Map<string, string[]>; zone?: string }, command: Command) => {
    if (flags.row) command.error('A roll-up has no --row: each --by gives a table its row key.');
    return runFlow(path, command, inputs, (connector, store) => connector.rollup(store, inputs, { ...inputOptionsOf(flags), by: flags.by, zone: flags.zone }));
  });

for (const addOptions of [addIdOptions, addMappingOptions, addRecordOptions, addEngineOptions]) addOptions(rollup);
rollup.options.find(({ long }) => long === '--row')!.hideHelp();
