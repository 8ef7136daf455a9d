import { existsSync, mkdtempSync, renameSync, rmSync, unlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { disk } from '../../dist/internals.js';

let root;
let count = 0;

/** A path at which there is nothing yet. All of them are removed when the process ends. */
export function newPath() {
  if (!root) {
    root = mkdtempSync(join(tmpdir(), 'sumstone-test-'));
    process.on('exit', () => rmSync(root, { recursive: true, force: true }));
  }
  return join(root, `folder-${++count}`);
}

/** For tests of answers, which make thousands of commits and share their stores with no other process. */
export function skipSyncs() {
  disk.sync = disk.syncFolder = () => nextTurn();
  // ext4 writes a file out before it renames it over another.
  disk.rename = (from, to) => {
    if (existsSync(to)) unlinkSync(to);
    renameSync(from, to);
  };
}
