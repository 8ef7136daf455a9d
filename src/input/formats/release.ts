import { MessageChannel, type MessagePort } from 'node:worker_threads';

/** A smaller buffer is not worth the call, and may be a slice of Node's shared pool. */
const LEAST_RELEASED_BYTES = 64 << 10;

let closedPort: MessagePort | undefined;

/**
 * Frees a buffer that nothing will use again. The readers make so little other garbage that V8 would let some 60 MB of
 * these pile up in each thread. A buffer that is transferred to a closed port is detached and dropped.
 */
export function release({ buffer }: Uint8Array): void {
  if (buffer.byteLength < LEAST_RELEASED_BYTES) return;
  if (!closedPort) (closedPort = new MessageChannel().port1).close();
  closedPort.postMessage(undefined, [buffer as ArrayBuffer]);
}
