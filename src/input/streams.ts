// Standard input and pipes. They are read on the calling thread, and what planning looks at is kept for the real read.
import { createReadStream, fstatSync, open as openFile } from 'node:fs';
import type { Readable } from 'node:stream';
import { promisify } from 'node:util';
import { diskError } from '../base/disk.js';
import { nameOf, STANDARD_INPUT, type InputFile } from './find.js';
import { badInput } from './messages.js';

interface OpenStream {
  stream: Readable;
  rest: AsyncIterator<Buffer>;
  peeked: Buffer[];
  /** A read that a look ahead started. Whoever comes next waits for the same one. */
  pending?: Promise<boolean>;
}

const openStreams = new WeakMap<InputFile, OpenStream>();
const closedFiles = new WeakSet<InputFile>();

/** A named pipe is read as a socket, since a file stream that waits for a silent writer cannot be stopped. */
async function openStream({ path, realPath }: InputFile): Promise<Readable> {
  if (path === STANDARD_INPUT) return process.stdin;
  const fd = await promisify(openFile)(realPath, 'r').catch((error: unknown) => Promise.reject(diskError(error, 'open', path)));
  return fstatSync(fd).isFIFO() ? new (await import('node:net')).Socket({ fd, writable: false }) : createReadStream(realPath, { fd });
}

async function streamOf(file: InputFile): Promise<OpenStream> {
  let open = openStreams.get(file);
  if (!open) {
    const stream = await openStream(file);
    open = { stream, rest: stream[Symbol.asyncIterator](), peeked: [] };
    openStreams.set(file, open);
  }
  if (closedFiles.has(file)) {
    open.stream.destroy();
    throw badInput(`${nameOf(file)} was read before, and a pipe can be read only once.`);
  }
  return open;
}

/** Adds a chunk to `peeked`, or returns false at the end. */
async function pull(file: InputFile, open: OpenStream): Promise<boolean> {
  try {
    const { done, value } = await open.rest.next();
    if (!done) open.peeked.push(value);
    return !done;
  } catch (error) {
    throw diskError(error, 'read', nameOf(file));
  } finally {
    open.pending = undefined;
  }
}

/** The stream from its start. A look ahead leaves what it read for the next caller. */
export async function* streamChunks(file: InputFile, isLookAhead: boolean): AsyncGenerator<Buffer> {
  const open = await streamOf(file);
  for (let index = 0; index < open.peeked.length || (await (open.pending ??= pull(file, open))); ) {
    yield isLookAhead ? open.peeked[index++] : open.peeked.shift()!;
  }
}

/** Lets go of the streams among the files. A plan that will not be read needs this, or an open pipe keeps the process alive. */
export function closeInputs(files: InputFile[]): void {
  for (const file of files) {
    closedFiles.add(file);
    openStreams.get(file)?.stream.destroy();
  }
}

/** Ends a wait for a silent pipe when the signal fires. */
export async function withStreams<Result>(files: InputFile[], signal: AbortSignal | undefined, work: () => Promise<Result>): Promise<Result> {
  const close = (): void => closeInputs(files);
  signal?.addEventListener('abort', close);
  try {
    signal?.throwIfAborted();
    return await work();
  } catch (error) {
    close();
    signal?.throwIfAborted();
    throw error;
  } finally {
    signal?.removeEventListener('abort', close);
  }
}
