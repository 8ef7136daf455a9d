// Makes the thread that supervisor.ts starts stand in for the process: it gets the signals and the standard streams.
import { createReadStream, fstatSync, writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { type Readable, Writable } from 'node:stream';
import { isatty, ReadStream, WriteStream } from 'node:tty';
import type { MessagePort } from 'node:worker_threads';
import { watchLeftovers } from '../flow/engine/exit.js';

function isPipe(fd: number): boolean {
  const stats = fstatSync(fd);
  return stats.isFIFO() || stats.isSocket();
}

function openInput(fd: number): Readable {
  if (isatty(fd)) return new ReadStream(fd);
  return isPipe(fd) ? new Socket({ fd, writable: false }) : createReadStream('', { fd, autoClose: false });
}

function openOutput(fd: number): Writable {
  if (isatty(fd)) return new WriteStream(fd);
  if (isPipe(fd)) return new Socket({ fd, readable: false });
  return new Writable({
    write(chunk: Buffer, _encoding, done) {
      try {
        writeFileSync(fd, chunk);
      } catch (error) {
        return done(error as Error);
      }
      done();
    },
  });
}

export function standInForProcess(supervisor: MessagePort): void {
  // A thread's own streams give no input, know no terminal, and hold output back while the thread is busy.
  for (const [fd, name] of ['stdin', 'stdout', 'stderr'].entries()) {
    let stream: Readable | Writable | undefined;
    Object.defineProperty(process, name, { get: () => (stream ??= fd === 0 ? openInput(fd) : openOutput(fd)) });
  }
  watchLeftovers((leftovers) => supervisor.postMessage(leftovers));
  // A signal that nobody here handles is sent again, and as the second it ends the process.
  supervisor.on('message', (signal: NodeJS.Signals) => process.emit(signal, signal) || process.kill(process.pid, signal)).unref();
}
