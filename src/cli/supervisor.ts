// Node handles a signal only on the main thread, and only when its event loop turns. So a command that runs the user's
// code does all its work on another thread (supervised.ts), and this one stays free to end the process.
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { STOP_SIGNALS } from '../base/signals.js';
import { atExit, endBy, type Leftover } from '../flow/engine/exit.js';

/** Runs this process's command line on a thread. The first signal is passed on to it, and a second ends the process. */
export async function superviseCommand(): Promise<void> {
  const thread = new Worker(new URL('./cli.js', import.meta.url), { argv: process.argv.slice(2) });
  let received: NodeJS.Signals | undefined;
  for (const signal of STOP_SIGNALS) {
    // It goes on listening, since a second signal that is queued already would be lost with its handler.
    process.on(signal, () => (received ? endBy(signal) : thread.postMessage((received = signal))));
  }
  let forgetters: (() => void)[] = [];
  thread.on('message', (leftovers: Leftover[]) => {
    for (const forget of forgetters) forget();
    forgetters = leftovers.map(atExit);
  });
  [process.exitCode] = await once(thread, 'exit');
  if (received && process.exitCode !== 0) endBy(received);
}
