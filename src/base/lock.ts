// One writer at a time. Each contender first announces itself and then looks for others, so of any two at least one
// sees the other and withdraws.
import { closeSync, constants, openSync } from 'node:fs';
import { setTimeout as wait } from 'node:timers/promises';
import { diskError, listFolder } from './disk.js';
import { hasCode, StoreError } from './errors.js';
import { isOwnName, randomName } from './names.js';
import { announce, isAlive, type Presence } from './presence.js';

export const LOCK_SUFFIX = '.lock';
const PATIENCE_MILLISECONDS = 3000;

export function lockNames(folder: string): string[] {
  return listFolder(folder).filter((name) => isOwnName(name, LOCK_SUFFIX));
}

async function isHeldByOther(folder: string, ownName: string): Promise<boolean> {
  for (const name of lockNames(folder)) if (name !== ownName && (await isAlive(folder, name))) return true;
  return false;
}

/** Takes the folder's lock, unless someone has it or is trying at the same moment. */
export function tryLock(folder: string): Promise<Presence | undefined> {
  return process.platform === 'darwin' ? tryBehindFlock(folder) : tryPresence(folder);
}

/** Makes `open` take a flock on macOS. Node has no name for it. */
const O_EXLOCK = 0x20;

/** macOS refuses a connection to a paused owner whose backlog is full, as if it were dead. So there only the holder of a flock may ask. */
async function tryBehindFlock(folder: string): Promise<Presence | undefined> {
  let descriptor: number;
  try {
    descriptor = openSync(folder, constants.O_RDONLY | constants.O_NONBLOCK | O_EXLOCK);
  } catch (error) {
    if (hasCode(error, 'EAGAIN')) return undefined;
    throw diskError(error, 'lock', folder);
  }
  let presence: Presence | undefined;
  try {
    presence = await tryPresence(folder);
  } finally {
    if (!presence) closeSync(descriptor);
  }
  const close = presence?.close;
  return presence && Object.assign(presence, { close: () => close!().finally(() => closeSync(descriptor)) });
}

async function tryPresence(folder: string): Promise<Presence | undefined> {
  const name = randomName() + LOCK_SUFFIX;
  if (await isHeldByOther(folder, name)) return undefined;
  let presence: Presence | undefined;
  try {
    presence = await announce(folder, name);
    if (!(await isHeldByOther(folder, name))) return presence;
  } catch (error) {
    // A writer that was clearing litter took the socket before it was announced.
    if (!presence && hasCode(error, 'NOT_FOUND')) return undefined;
    await presence?.close();
    throw error;
  }
  await presence.close();
  return undefined;
}

/** A random pause, so that two contenders do not meet again. */
export function backOff(): Promise<void> {
  return wait(5 + Math.random() * 40);
}

export async function lock(folder: string): Promise<Presence> {
  for (const deadline = performance.now() + PATIENCE_MILLISECONDS; performance.now() < deadline; await backOff()) {
    const presence = await tryLock(folder);
    if (presence) return presence;
  }
  throw new StoreError('LOCKED', `${folder} is already open for writing. Close it there, or open it with { readOnly: true } or { shared: true }.`);
}
