// The folder of a run's temporary files. It goes when the run or the process ends, and after a kill with the next run.
import { lstatSync, mkdtempSync, readlinkSync, rmSync } from 'node:fs';
import { hostname, tmpdir } from 'node:os';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { diskError, listFolder, makeFolder, removePath } from '../../base/disk.js';
import { hasCode } from '../../base/errors.js';
import { atExit } from './exit.js';

/** Other machines and containers may share the folder, and their process ids mean nothing here. */
function ownPrefix(): string {
  const namespace = process.platform === 'linux' ? readlinkSync('/proc/self/ns/pid') : '';
  return `sumstone-flow-${crc32(hostname() + namespace).toString(16)}-`;
}

function isDead(processId: number): boolean {
  try {
    process.kill(processId, 0);
    return false;
  } catch (error) {
    return hasCode(error, 'ESRCH');
  }
}

function removeLitter(parent: string, prefix: string): void {
  for (const name of listFolder(parent)) {
    if (!name.startsWith(prefix) || !isDead(parseInt(name.slice(prefix.length)))) continue;
    const path = join(parent, name);
    if (lstatSync(path, { throwIfNoEntry: false })?.uid === (process.getuid?.() ?? 0)) rmSync(path, { recursive: true, force: true });
  }
}

export class Scratch {
  readonly path: string;
  private readonly forget: () => void;

  constructor(parent: string = tmpdir()) {
    const prefix = ownPrefix();
    makeFolder(parent);
    removeLitter(parent, prefix);
    try {
      this.path = mkdtempSync(join(parent, `${prefix}${process.pid}-`));
    } catch (error) {
      throw diskError(error, 'create a folder in', parent);
    }
    this.forget = atExit({ path: this.path });
  }

  remove(): Promise<void> {
    return removePath(this.path).finally(this.forget);
  }
}
