// Lets go of what an iterator holds when it is dropped half way.

interface Closable {
  close(): void;
}

const registry = new FinalizationRegistry<Closable>((held) => held.close());
/** Registering costs more than a short scan, and most scans end in the turn that began them. So it waits for the turn's end. */
const recent = new Map<Closable, object>();
let isScheduled = false;

function registerRecent(): void {
  for (const [held, iterator] of recent) registry.register(iterator, held, held);
  recent.clear();
  isScheduled = false;
}

/** `held` must not refer to the iterator. */
export function closeIfAbandoned(iterator: object, held: Closable): void {
  recent.set(held, iterator);
  if (!isScheduled) queueMicrotask(registerRecent);
  isScheduled = true;
}

export function stopWatching(held: Closable): void {
  if (!recent.delete(held)) registry.unregister(held);
}
