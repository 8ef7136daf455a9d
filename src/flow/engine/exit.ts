// Clean-up that must happen however the process ends.
import { rmSync } from 'node:fs';
import { hasCode } from '../../base/errors.js';
import { STOP_SIGNALS } from '../../base/signals.js';

/** What a run must not leave behind. It is plain data, so that one thread can clean up after another that is stuck. */
export type Leftover = { path: string } | { processGroup: number | undefined };

const pending = new Set<Leftover>();
let watcher: ((leftovers: Leftover[]) => void) | undefined;

/** A program that failed to start has no group. */
export function signalGroup(processGroup: number | undefined, signal: NodeJS.Signals): void {
  try {
    if (processGroup) process.kill(-processGroup, signal);
  } catch (error) {
    if (!hasCode(error, 'ESRCH')) throw error;
  }
}

function cleanUp(): void {
  for (const leftover of [...pending].reverse()) {
    // Tasks may still be adding files as the process ends.
    if ('path' in leftover) rmSync(leftover.path, { recursive: true, force: true, maxRetries: 5 });
    else signalGroup(leftover.processGroup, 'SIGTERM');
  }
  pending.clear();
  unhook();
}

/** Cleans up, and ends the process as the signal does where nothing handles it. */
export function endBy(signal: NodeJS.Signals): void {
  cleanUp();
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
}

/** Where the program handles the signal itself, it decides when to end. Otherwise the signal ends it, as it would have. */
function onSignal(signal: NodeJS.Signals): void {
  if (process.listenerCount(signal) === 1) endBy(signal);
}

function unhook(): void {
  process.off('exit', cleanUp);
  for (const signal of STOP_SIGNALS) process.off(signal, onSignal);
}

/** Removes the path or stops the group if the process ends before the returned function is called. */
export function atExit(leftover: Leftover): () => void {
  if (pending.size === 0) {
    process.on('exit', cleanUp);
    // First in line, so that it still counts a listener that was added with `once`.
    for (const signal of STOP_SIGNALS) process.prependListener(signal, onSignal);
  }
  pending.add(leftover);
  watcher?.([...pending]);
  return () => {
    if (pending.delete(leftover) && pending.size === 0) unhook();
    watcher?.([...pending]);
  };
}

/** Tells the listener of all this thread's leftovers, each time that they change. */
export function watchLeftovers(listener: (leftovers: Leftover[]) => void): void {
  watcher = listener;
}
