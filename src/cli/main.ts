#!/usr/bin/env node
// The `sumstone` command. Declarations are cheap and all made here; each command imports what is heavy when it runs.
import { readFileSync } from 'node:fs';
import { parentPort } from 'node:worker_threads';
import { Command, CommanderError } from 'commander';
import { backup } from './commands/backup.js';
import { build } from './commands/build.js';
import { compact } from './commands/compact.js';
import { configure } from './commands/configure.js';
import { remove } from './commands/delete.js';
import { expire } from './commands/expire.js';
import { generate } from './commands/generate.js';
import { exportCells } from './commands/export.js';
import { get } from './commands/get.js';
import { increment } from './commands/increment.js';
import { inspect } from './commands/inspect.js';
import { load } from './commands/load.js';
import { loads } from './commands/loads.js';
import { put } from './commands/put.js';
import { rollup } from './commands/rollup.js';
import { run } from './commands/run.js';
import { scan } from './commands/scan.js';
import { sql } from './commands/sql.js';
import { stats } from './commands/stats.js';
import { sum } from './commands/sum.js';
import { top } from './commands/top.js';
import { unload } from './commands/unload.js';
import { verify } from './commands/verify.js';
import { Interrupted } from './frame.js';
import { note, OutputClosed } from './output.js';

const FAILURE = 1;
const MISUSE = 2;

const GROUPS: [heading: string, commands: Command[]][] = [
  ['Load:', [load, build, unload, loads]],
  ['Read:', [get, scan, sum, top, sql, exportCells]],
  ['Write:', [put, increment, remove, expire, configure]],
  ['Flows:', [rollup, run, generate]],
  ['Maintain:', [compact, stats, inspect, verify, backup]],
];

function createProgram(): Command {
  const { version, description } = JSON.parse(readFileSync(new URL('../package.json', import.meta.url), 'utf8')) as Record<string, string>;
  const program = new Command('sumstone').description(description).version(version).enablePositionalOptions().exitOverride();
  program.configureOutput({ outputError: (message) => note(message.replace(/^error: /, '').trimEnd()) });
  program.configureHelp({ subcommandTerm: (command) => command.name() });
  program.addHelpText('after', '\nExample:\n  sumstone load stats pages out/2027-01-02 --id 2027-01-02\n  sumstone top stats pages');
  for (const [heading, commands] of GROUPS) {
    for (const command of commands) {
      program.addCommand(command.copyInheritedSettings(program).helpGroup(heading).showHelpAfterError(`Run "sumstone ${command.name()} --help" for its usage.`));
    }
  }
  return program;
}

/** Says what went wrong, and returns the exit code. */
function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : MISUSE;
  if (error instanceof OutputClosed) return Number(process.exitCode ?? 0);
  const { message = String(error), code, stack } = Object(error) as NodeJS.ErrnoException;
  note(typeof code === 'string' && !message.startsWith(code) ? `${code}: ${message}` : message);
  const isArgumentError = error instanceof TypeError || error instanceof RangeError;
  // Ours are sentences. Those of the runtime have no full stop, and are no mistake of the user's.
  const isFault = isArgumentError && !/[.?]$/m.test(message);
  if (process.env.SUMSTONE_DEBUG) console.error(stack);
  else if (isFault) note('This was not expected. Set SUMSTONE_DEBUG=1 to see where it happened.');
  if (error instanceof Interrupted) process.kill(process.pid, error.signal);
  return isArgumentError && !isFault ? MISUSE : FAILURE;
}

if (parentPort) (await import('./supervised.js')).standInForProcess(parentPort);
// A failed write is reported to its caller, so the event must not end the process first.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);
await createProgram().parseAsync().catch((error: unknown) => (process.exitCode = report(error)));
