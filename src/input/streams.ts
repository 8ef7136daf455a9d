// Standard input and pipes. They are read on the calling thread, and what planning looks at is kept for the real read.
import { createReadStream } from 'node:fs';
import type { Readable } from 'node:stream';
import { diskError } from '../base/disk.js';
import { nameOf, STANDARD_INPUT, type InputFile } from './find.js';
import { badInput } from './messages.js';

interface OpenStream {
  stream: Readable;
  rest: AsyncIterator<Buffer>;
  peeked: Buffer[];
  /** A read that a look ahead started. Whoever comes next waits for the same one. */
  pending?: Promise<boolean>;
  isClosed: boolean;
}

const openStreams = new WeakMap<InputFile, OpenStream>();

function streamOf(file: InputFile): OpenStream {
  let open = openStreams.get(file);
  if (!open) {
    const stream = file.path === STANDARD_INPUT ? process.stdin : createReadStream(file.realPath);
    open = { stream, rest: stream[Symbol.asyncIterator](), peeked: [], isClosed: false };
    openStreams.set(file, open);
  }
  if (open.isClosed) throw badInput(`${nameOf(file)} was read before, and a pipe can be read only once.`);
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
  const open = streamOf(file);
  for (let index = 0; index < open.peeked.length || (await (open.pending ??= pull(file, open))); ) {
    yield isLookAhead ? open.peeked[index++] : open.peeked.shift()!;
  }
}

/** Lets go of the streams among the files. A plan that will not be read needs this, or an open pipe keeps the process alive. */
export function closeInputs(files: InputFile[]): void {
  for (const file of files) {
    const open = openStreams.get(file);
    if (!open) continue;
    open.isClosed = true;
    open.stream.destroy();
  }
}

/** Ends a wait for a silent pipe when the signal fires. */
export async function withStreams<Result>(files: InputFile[], signal: AbortSignal | undefined, work: () => Promise<Result>): Promise<Result> {
  const close = (): void => closeInputs(files);
  signal?.addEventListener('abort', close);
  try {
    return await work();
  } catch (error) {
    close();
    signal?.throwIfAborted();
    throw error;
  } finally {
    signal?.removeEventListener('abort', close);
  }
}
