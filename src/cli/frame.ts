// What every command is made of: its declaration, its store, and the signal and progress bar of its work.
import { Command } from 'commander';
import { STOP_SIGNALS } from '../base/signals.js';
import { type JobOptions, type Logger, open, type OpenOptions, type Store } from '../index.js';
import { note } from './output.js';

export interface JsonFlag {
  json?: boolean;
}

/** What `addWriterOptions` gives. */
export interface WriterFlags {
  memory?: number;
  undoDays?: number;
}

export const STORE = ['<store>', 'the folder of the store'] as const;
export const NEW_STORE = ['<store>', 'the folder of the store, which is created if need be'] as const;

/** A command with `--json`, and examples at the end of its help. Each example is given without the word `sumstone`. */
export function defineCommand(name: string, summary: string, ...examples: string[]): Command {
  return new Command(name)
    .description(summary)
    .option('--json', 'print JSON Lines')
    .addHelpText('after', `\nExample${examples.length > 1 ? 's' : ''}:\n${examples.map((example) => `  sumstone ${example}`).join('\n')}`);
}

const logger: Logger = { info: (message) => note(`INFO: ${message}`), error: (message) => note(`ERROR: ${message}`) };

async function withStore<Result>(path: string, options: OpenOptions, work: (store: Store) => Promise<Result> | Result): Promise<Result> {
  const store = await open(path, { ...options, logger });
  try {
    return await work(store);
  } finally {
    await store.close();
  }
}

/** Takes no lock and creates nothing. */
export function readStore<Result>(path: string, work: (store: Store) => Promise<Result> | Result): Promise<Result> {
  return withStore(path, { readOnly: true }, work);
}

/** Creates the store with its first commit. `work` prints its own receipt, since closing waits for the compactions that are due. */
export function writeStore<Result>(path: string, flags: WriterFlags, work: (store: Store) => Promise<Result>): Promise<Result> {
  return withStore(path, { shared: true, memoryBytes: flags.memory, undoDays: flags.undoDays }, async (store) => {
    const result = await work(store);
    const undoDays = flags.undoDays === undefined ? undefined : store.stats().undoDays;
    if (undoDays !== flags.undoDays) note(`--undo-days was not applied, as this command did not take the store's lock. It stays ${undoDays}.`);
    return result;
  });
}

/** Like `writeStore`, for a command that makes no sense without a store. */
export async function changeStore<Result>(path: string, flags: WriterFlags, work: (store: Store) => Promise<Result>): Promise<Result> {
  await readStore(path, () => undefined);
  return writeStore(path, flags, work);
}

/** Why a job was aborted. Once all is cleaned up, the process ends by that signal. */
export class Interrupted extends Error {
  constructor(readonly signal: NodeJS.Signals) {
    super(`Stopped by ${signal}.`);
  }
}

/** Runs long work with a progress bar on a terminal. Ctrl-C aborts it through its signal, and a second one ends the process at once. */
export async function runJob<Result>(work: (job: Required<Pick<JobOptions, 'signal'>> & JobOptions) => Promise<Result>): Promise<Result> {
  const controller = new AbortController();
  const bar = process.stderr.isTTY ? new (await import('./progress.js')).ProgressBar() : undefined;
  const stopListening = (): void => STOP_SIGNALS.forEach((name) => process.off(name, interrupt));
  const interrupt = (signal: NodeJS.Signals): void => {
    stopListening();
    controller.abort(new Interrupted(signal));
  };
  for (const name of STOP_SIGNALS) process.on(name, interrupt);
  try {
    return await work({ signal: controller.signal, onProgress: bar?.update });
  } catch (error) {
    throw controller.signal.reason ?? error;
  } finally {
    stopListening();
    bar?.stop();
  }
}
