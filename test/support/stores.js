import { cpSync, statSync } from 'node:fs';
import { setTimeout as wait } from 'node:timers/promises';
import { Store } from '../../dist/index.js';
import { disk, planLive } from '../../dist/internals.js';
import { newPath } from './folders.js';

const writerOf = (store) => Store.sessionOf(store).gateway.role.writer;

/** Makes a follower look at the disk on its next read, and not up to a tenth of a second later. */
export function catchUp(follower) {
  Store.sessionOf(follower).follower.expire();
  return follower;
}

/** Compacts the runs that `choose` slices out of each family's list, whatever the policy would pick, and with no flush. */
export async function compactRuns(store, choose) {
  const { contents, compactor } = writerOf(store);
  await compactor.turns.run(async () => {
    for (const family of contents.manifest.families) {
      const chosen = choose(family.runs);
      const first = family.runs.indexOf(chosen[0]);
      if (chosen.length > 0) await compactor.execute(planLive(family, { first, end: first + chosen.length }), {});
    }
  });
}

/** A copy of the folder as a kill would leave it, once the files that are being removed have gone. */
export async function copyOf(store) {
  const copy = newPath();
  await writerOf(store).catalog.idle();
  cpSync(store.path, copy, { recursive: true, filter: (path) => !statSync(path).isSocket() });
  return copy;
}

/** Holds up the next sync of a file until `release`. */
export function holdNextSync() {
  const { sync } = disk;
  let open;
  const released = new Promise((resolve) => (open = resolve));
  const reached = new Promise((resolve) => {
    disk.sync = (descriptor) => {
      disk.sync = sync;
      resolve();
      return released.then(() => sync(descriptor));
    };
  });
  return { reached, release: () => open((disk.sync = sync)) };
}

/** For what gives no event, such as another process's work. The test's own timeout ends a wait that is in vain. */
export async function until(condition) {
  while (!(await condition())) await wait(2);
}
