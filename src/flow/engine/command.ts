// Runs another program: Spark, or the command of a job source.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { StoreError } from '../../base/errors.js';
import { atExit, signalGroup } from './exit.js';

export interface CommandOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  signal: AbortSignal;
  /** These get each line of its standard output and of its standard error. */
  onLine?: (line: string) => void;
  onErrorLine?: (line: string) => void;
}

const KEPT_LINES = 12;
const KEPT_LINE_CHARACTERS = 400;
/** How long a cancelled program has to clean up after itself. */
const GRACE_MILLISECONDS = 10_000;
const JAVA_STACK_LINE = /^\s+(at |\.\.\. \d+ more)/;

/** Returns undefined on success, and otherwise how it ended, with its last words. Cancelling ends the program and its children. */
export async function runCommand(program: string, args: readonly string[], options: CommandOptions): Promise<string | undefined> {
  const { cwd, env, signal, onLine, onErrorLine } = options;
  signal.throwIfAborted();
  const child = spawn(program, args, { cwd, env, stdio: ['ignore', 'pipe', 'pipe'], detached: true });
  let killer: NodeJS.Timeout | undefined;
  const stop = (): void => {
    signalGroup(child.pid, 'SIGTERM');
    killer ??= setTimeout(signalGroup, GRACE_MILLISECONDS, child.pid, 'SIGKILL');
  };
  const forget = atExit({ processGroup: child.pid });
  signal.addEventListener('abort', stop);
  // Children that outlive a failed program would hold its pipes open.
  child.on('exit', (exitCode) => exitCode === 0 || stop());
  const lastLines: string[] = [];
  createInterface({ input: child.stdout }).on('line', (line) => onLine?.(line));
  createInterface({ input: child.stderr }).on('line', (line) => {
    onErrorLine?.(line);
    if (line.trim() !== '' && !JAVA_STACK_LINE.test(line) && lastLines.push(line.slice(0, KEPT_LINE_CHARACTERS)) > KEPT_LINES) lastLines.shift();
  });
  try {
    const [exitCode, killedBy] = await once(child, 'close');
    signal.throwIfAborted();
    if (exitCode === 0) return undefined;
    const ending = killedBy ? `was killed by ${killedBy}` : `ended with exit code ${exitCode}`;
    return lastLines.length === 0 ? `${ending}.` : `${ending}, saying:\n${lastLines.map((line) => `  ${line}`).join('\n')}`;
  } catch (error) {
    if (signal.aborted) throw error;
    throw new StoreError('FLOW_FAILED', `Cannot start ${program}: ${(error as Error).message}. Nothing was loaded.`, { cause: error });
  } finally {
    clearTimeout(killer);
    signal.removeEventListener('abort', stop);
    forget();
  }
}
