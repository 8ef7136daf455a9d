// A sign of life that a killed process cannot leave behind: a Unix socket in the store's folder. While its owner
// lives, even paused, a connection is accepted or waits. Once it is dead the kernel refuses. Node has no flock, and a
// lock file with a time or a process id is stolen from a paused owner and outlives a killed one.
import { closeSync, openSync, symlinkSync, unlinkSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { join, resolve } from 'node:path';
import { diskError, removePath, renameFile } from './disk.js';
import { hasCode } from './errors.js';
import { randomName } from './names.js';

/** A socket has this suffix between being made and being listened on, when it would look dead. */
export const UNANNOUNCED_SUFFIX = '.socket';

/** A short path to the folder, since a socket's path is silently cut at about 100 bytes. */
function shortcutTo(folder: string): { path: string; close(): void } {
  if (process.platform === 'linux') {
    const descriptor = openSync(folder, 'r');
    return { path: `/proc/self/fd/${descriptor}`, close: () => closeSync(descriptor) };
  }
  const path = `/tmp/sumstone-${randomName()}`;
  symlinkSync(resolve(folder), path);
  return { path, close: () => unlinkSync(path) };
}

export interface Presence {
  /** Called for each connection. By default it is ended at once. */
  onConnection: (socket: Socket) => void;
  close(): Promise<void>;
}

/** Listens at `name` in the folder. It does not keep the process alive. */
export async function announce(folder: string, name: string): Promise<Presence> {
  const firstName = randomName() + UNANNOUNCED_SUFFIX;
  const server = createServer({ allowHalfOpen: true }, (socket) => presence.onConnection(socket.on('error', () => socket.destroy())));
  let shortcut: ReturnType<typeof shortcutTo> | undefined;
  const stop = (): void => {
    server.close();
    shortcut?.close();
    shortcut = undefined;
  };
  const presence: Presence = {
    onConnection: (socket) => void socket.destroy(),
    // A socket that cannot be removed is dead once this stops listening, and the next to meet it removes it.
    close: () => removePath(join(folder, name)).then(stop, stop),
  };
  try {
    const path = join((shortcut = shortcutTo(folder)).path, firstName);
    // Anyone may connect. What a connection can ask for is guarded by the folder's own permissions.
    await new Promise<void>((done, fail) => server.on('error', fail).listen({ path, exclusive: true, writableAll: true }, done));
    server.unref();
    renameFile(join(folder, firstName), join(folder, name));
    return presence;
  } catch (error) {
    stop();
    throw diskError(error, 'write to', folder);
  }
}

/** A connection to the owner of a presence, or 'dead', or 'unreachable' for one that may be alive. */
export async function reach(folder: string, name: string): Promise<Socket | 'dead' | 'unreachable'> {
  const shortcut = shortcutTo(folder);
  try {
    return await new Promise((done) => {
      const socket = connect(join(shortcut.path, name), () => done(socket));
      socket.on('error', (error) => done(hasCode(error, 'ECONNREFUSED') || hasCode(error, 'ENOENT') ? 'dead' : 'unreachable'));
    });
  } finally {
    shortcut.close();
  }
}

/** Whether the owner may be alive. A dead one's socket is removed. */
export async function isAlive(folder: string, name: string): Promise<boolean> {
  const owner = await reach(folder, name);
  if (owner === 'dead') await removePath(join(folder, name));
  else if (owner !== 'unreachable') owner.destroy();
  return owner !== 'dead';
}
