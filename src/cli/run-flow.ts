// What `rollup` and `run` share: their options, the live report, and the receipt.
import { existsSync, statSync } from 'node:fs';
import type { Command } from 'commander';
import { addFlowOptions, type FlowFlags } from '../flow/driver-options.js';
import type { Connector, Flow, StepInfo } from '../flow/index.js';
import type { JobOptions, Store } from '../index.js';
import { escapeControls } from '../export/text.js';
import { type JsonFlag, runJob, writeStore } from './frame.js';
import { addUndoOption, idOptionsOf } from './load-options.js';
import { printList } from './output.js';
import { printReceipt } from './receipt.js';

const EARLY_BYTES_PER_THREAD = 4 << 20;

type Flags = FlowFlags & JsonFlag & { plan?: boolean; dot?: string; undoDays?: number };

export function addEngineOptions(command: Command): Command {
  addFlowOptions(command.optionsGroup('Engine:'))
    .option('--plan', 'list the steps, and run nothing')
    .option('--dot <file>', 'write the plan for Graphviz');
  return addUndoOption(command);
}

export async function runFlow(path: string, command: Command, inputs: string[], connect: (connector: Connector, store: Store) => Flow | Promise<Flow>): Promise<void> {
  const flags = command.opts<Flags>();
  // Large input is sure to get workers, so they can start while the flow is imported and planned.
  const inputBytes = inputs.reduce((sum, input) => sum + (existsSync(input) ? statSync(input).size : 0), 0);
  const { prepareWorkers, threadsFor } = await import('../base/threads.js');
  if (flags.engine === 'local' && flags.workers === undefined) prepareWorkers(threadsFor(inputBytes, EARLY_BYTES_PER_THREAD));
  const { connectorOf } = await import('../flow/driver.js');
  const { formatReport, formatStep } = await import('../flow/report.js');
  await writeStore(path, { undoDays: flags.undoDays }, async (store) => {
    const flow = await connect(connectorOf(flags), store);
    if (flags.dot !== undefined) await flow.writeDot(flags.dot);
    if (flags.plan) {
      const steps = flow.steps.map(({ number, kind, after, operations }) => [number, kind, after.join(','), operations.join('; ')]);
      return printList(flags, ['step', 'kind', 'after', 'operations'], steps);
    }
    const result = await runJob(({ signal, onProgress }) => {
      if (onProgress) showLive(flow, onProgress).on('step', (step) => process.stderr.write(`\r\x1b[K${formatStep(step)}\n`));
      return flow.run({ ...idOptionsOf(command), signal });
    });
    process.stderr.write(formatReport(result));
    if (result.receipt) await printReceipt(flags, result.receipt);
  });
}

function showLive(flow: Flow, show: NonNullable<JobOptions['onProgress']>): Flow {
  const count = flow.steps.length;
  const phaseOf = ({ number, name }: StepInfo): string => `step ${number}/${count} ${escapeControls(name).slice(0, 30)}`;
  return flow
    .on('start', () => show({ phase: 'starting', doneBytes: 0, totalBytes: undefined }))
    .on('stepStart', (step) => show({ phase: phaseOf(step), doneBytes: 0, totalBytes: undefined }))
    .on('progress', (step, progress) => show({ ...progress, phase: phaseOf(step) }));
}
