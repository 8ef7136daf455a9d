// Clean-up that must happen however the process ends.

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const pending = new Set<() => void>();

function cleanUp(): void {
  for (const action of [...pending].reverse()) action();
  pending.clear();
  unhook();
}

/** Where the program handles the signal itself, it decides when to end. Otherwise the signal ends it, as it would have. */
function onSignal(signal: NodeJS.Signals): void {
  if (process.listenerCount(signal) > 1) return;
  cleanUp();
  process.kill(process.pid, signal);
}

function unhook(): void {
  process.off('exit', cleanUp);
  for (const signal of SIGNALS) process.off(signal, onSignal);
}

/** Runs `action` if the process ends before the returned function is called. */
export function atExit(action: () => void): () => void {
  if (pending.size === 0) {
    process.on('exit', cleanUp);
    // First in line, so that it still counts a listener that was added with `once`.
    for (const signal of SIGNALS) process.prependListener(signal, onSignal);
  }
  pending.add(action);
  return () => {
    if (pending.delete(action) && pending.size === 0) unhook();
  };
}
