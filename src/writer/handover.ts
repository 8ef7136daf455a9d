// How another process gets a commit made by the one that has the store open.
//
// It writes the request into a staging folder of its own inside the store, which only someone who may write the
// store can do, and sends just that folder's name over the lock's socket. The writer takes the request by renaming it.
// So if the connection breaks, the sender can try to take the request back, and thereby learns whether it was delivered.
import { addAbortListener } from 'node:events';
import { chmodSync, statSync } from 'node:fs';
import type { Socket } from 'node:net';
import { basename, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { DiskFile, ifFound, makeFolder, readFile, removePath, renameFile } from '../base/disk.js';
import { hasCode, packError, type PackedError, StoreError, unpackError } from '../base/errors.js';
import { lockNames } from '../base/lock.js';
import { isOwnName, randomName } from '../base/names.js';
import { pack, unpack } from '../base/pack.js';
import { announce, isAlive, reach } from '../base/presence.js';
import type { Staging } from '../load/perform.js';
import { OWNER_SUFFIX, STAGING_SUFFIX } from '../manifest/folder.js';
import { decodeSealed, encodeSealed } from '../manifest/sealed-file.js';
import type { Request } from './requests.js';

const REQUEST_NAME = 'request';
const MAX_GREETING_BYTES = 64;
const GREETING_MILLISECONDS = 10_000;

type Reply = { result: unknown } | { error: PackedError };

/** A staging folder that the writer leaves alone for as long as this process lives. */
export async function stageBeside(folder: string): Promise<Staging> {
  const name = randomName();
  const owner = await announce(folder, name + OWNER_SUFFIX).catch((error) => (hasCode(error, 'NOT_FOUND') ? announce(folder, name + OWNER_SUFFIX) : Promise.reject(error)));
  const staging = { folder: join(folder, name + STAGING_SUFFIX), remove: () => removePath(staging.folder).finally(() => owner.close()).catch(() => undefined) };
  try {
    makeFolder(staging.folder);
    // The writer may be another user, who has to move files out of it.
    chmodSync(staging.folder, statSync(folder).mode | 0o700);
  } catch (error) {
    await staging.remove();
    throw error;
  }
  return staging;
}

/** Takes the request out of a staging folder, unless the other side was first. */
function claim(stagingFolder: string): string | undefined {
  const path = join(stagingFolder, `taken-${randomName()}`);
  return ifFound(() => {
    renameFile(join(stagingFolder, REQUEST_NAME), path);
    return path;
  });
}

/** The writer's answer, if it gives one. An abort counts only for as long as the request can be taken back. */
async function ask(socket: Socket, staging: Staging, signal: AbortSignal | undefined): Promise<Reply | undefined> {
  let isTakenBack = false;
  const takeBack = (): void => {
    isTakenBack = claim(staging.folder) !== undefined;
    if (isTakenBack) socket.destroy();
  };
  const answer = buffer(socket.end(basename(staging.folder))).then((bytes) => (bytes.length > 0 ? unpack<Reply>(bytes) : undefined));
  const listener = signal && addAbortListener(signal, takeBack);
  const reply = await answer.catch(() => undefined);
  listener?.[Symbol.dispose]();
  if (isTakenBack) throw signal!.reason;
  return reply;
}

/** 'undelivered' if no writer took the request, and 'lost' if one took it and gave no reply. */
export async function deliver(folder: string, request: Request, staging: Staging, signal?: AbortSignal): Promise<{ result: unknown } | 'undelivered' | 'lost'> {
  const file = new DiskFile(join(staging.folder, REQUEST_NAME), 'w');
  try {
    file.write(encodeSealed(request), 0);
  } finally {
    file.close();
  }
  for (const name of lockNames(folder)) {
    const socket = await reach(folder, name);
    if (typeof socket === 'string') continue;
    const reply = await ask(socket, staging, signal);
    if (!reply) continue;
    if ('error' in reply) throw unpackError(reply.error);
    return reply;
  }
  return claim(staging.folder) ? 'undelivered' : 'lost';
}

export function outcomeUnknown(folder: string): StoreError {
  return new StoreError('OUTCOME_UNKNOWN', `The process that has ${folder} open took the commit and died before it replied. Read the store to see whether it was made.`);
}

export type Execute = (request: Request, stagingFolder: string) => Promise<unknown>;

/** The writer's side. */
export class HandoverServer {
  private readonly folder: string;
  private readonly execute: Execute;
  private readonly waiting = new Set<Socket>();
  private readonly serving = new Set<Promise<void>>();

  constructor(folder: string, execute: Execute) {
    this.folder = folder;
    this.execute = execute;
  }

  accept(socket: Socket): void {
    let name = '';
    this.waiting.add(socket);
    socket.setTimeout(GREETING_MILLISECONDS, () => socket.destroy()).on('close', () => this.waiting.delete(socket));
    socket.on('data', (bytes) => (name += bytes.toString('latin1')).length > MAX_GREETING_BYTES && socket.destroy());
    socket.on('end', () => {
      this.waiting.delete(socket.setTimeout(0));
      const served: Promise<void> = this.serve(name).then((reply) => void (reply ? socket.end(pack(reply)) : socket.destroy())).finally(() => this.serving.delete(served));
      this.serving.add(served);
    });
  }

  private async serve(name: string): Promise<Reply | undefined> {
    try {
      const stagingFolder = join(this.folder, name);
      // Whoever stopped a sender while it waited will take its commit for not made.
      const isWanted = isOwnName(name, STAGING_SUFFIX) && (await isAlive(this.folder, name.replace(STAGING_SUFFIX, OWNER_SUFFIX)));
      const path = isWanted ? claim(stagingFolder) : undefined;
      return path === undefined ? undefined : { result: await this.execute(decodeSealed(readFile(path).contents, path), stagingFolder) };
    } catch (error) {
      return { error: packError(error) };
    }
  }

  /** Finishes the requests that it has taken. Those that it has not go to the next writer. */
  async close(): Promise<void> {
    for (const socket of this.waiting) socket.destroy();
    await Promise.all(this.serving);
  }
}
