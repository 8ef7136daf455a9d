// A handle's way to the writer: it is the writer, or becomes it, or hands its requests to the process that is.
import { rmdirSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { backOff, lock, tryLock } from '../base/lock.js';
import { Mutex } from '../base/mutex.js';
import type { JobOptions } from '../base/options.js';
import type { Presence } from '../base/presence.js';
import type { Staging } from '../load/perform.js';
import { checkStoreFolder, makeDurableFolder } from '../manifest/folder.js';
import type { Changes } from '../memstore/changes.js';
import type { Contents } from '../read/contents.js';
import type { Follower } from '../read/follower.js';
import { deliver, HandoverServer, outcomeUnknown, stageBeside } from './handover.js';
import { clearDeadStaging } from './litter.js';
import { isRepeatable, type Request } from './requests.js';
import { Writer, type WriterOptions } from './writer.js';

export class Gateway {
  private readonly contents: Contents;
  private readonly follower: Follower;
  private readonly options: WriterOptions;
  private role: { writer: Writer; presence: Presence; server: HandoverServer } | undefined;
  /** Keeps requests in call order until this handle is the writer and they have all passed. */
  private readonly turns = new Mutex();
  private waitingCount = 0;
  private firstMadeFolder: string | undefined;

  constructor(contents: Contents, follower: Follower, options: WriterOptions) {
    this.contents = contents;
    this.follower = follower;
    this.options = options;
  }

  /** Waits a few seconds for the lock, and keeps it until `close`. */
  async becomeWriter(): Promise<void> {
    await this.makeFolder();
    await this.takeRole(await lock(this.contents.folder));
  }

  private async makeFolder(): Promise<void> {
    this.firstMadeFolder = (await makeDurableFolder(this.contents.folder)) ?? this.firstMadeFolder;
  }

  private async takeRole(presence: Presence): Promise<void> {
    const { contents, follower, options } = this;
    let writer: Writer | undefined;
    try {
      checkStoreFolder(contents.folder, true);
      follower.refresh();
      contents.isFollowing = false;
      const started = (writer = new Writer(contents, options));
      await writer.recover(follower.hasManifest, options.undoDays);
      const server = new HandoverServer(contents.folder, async (request, folder) => {
        await clearDeadStaging(contents.folder);
        return started.execute(request, folder, {});
      });
      presence.onConnection = (socket) => server.accept(socket);
      this.role = { writer, presence, server };
    } catch (error) {
      contents.isFollowing = true;
      await writer?.stop();
      await presence.close();
      throw error;
    }
  }

  /** The changes are copied before it returns. */
  write(changes: Changes): Promise<void> {
    if (this.role && this.waitingCount === 0) return this.role.writer.queue.write(changes);
    return this.submit({ type: 'write', changes: changes.slab.copy(), scales: changes.scales }) as Promise<void>;
  }

  async stage(): Promise<Staging> {
    if (this.role) return this.role.writer.catalog.stage();
    await this.makeFolder();
    return stageBeside(this.contents.folder);
  }

  async submit(request: Request, staging?: Staging, options: JobOptions = {}): Promise<unknown> {
    if (this.role && this.waitingCount === 0) return this.role.writer.execute(request, staging?.folder, options);
    this.waitingCount++;
    const { result } = await this.turns.run(() => this.route(request, staging, options).finally(() => this.waitingCount--));
    return result;
  }

  /** The result is wrapped, so that the next request need not wait for one that this process has queued. */
  private async route(request: Request, given: Staging | undefined, options: JobOptions): Promise<{ result: unknown }> {
    const { folder } = this.contents;
    let staging = given;
    try {
      for (await this.makeFolder(); ; await backOff()) {
        options.signal?.throwIfAborted();
        const presence = this.role ? undefined : await tryLock(folder);
        if (presence) await this.takeRole(presence);
        if (this.role) {
          if (staging !== given) await staging!.remove();
          staging = given;
          return { result: this.role.writer.execute(request, given?.folder, options) };
        }
        const outcome = await deliver(folder, request, (staging ??= await stageBeside(folder)), options.signal);
        if (typeof outcome === 'object') {
          this.follower.expire();
          return outcome;
        }
        if (outcome === 'lost' && !isRepeatable(request)) throw outcomeUnknown(folder);
      }
    } finally {
      if (staging !== given) await staging!.remove();
    }
  }

  /** `closeFiles` is called when no more work needs them, and before the lock goes. */
  async close(closeFiles: () => void): Promise<void> {
    await this.turns.idle();
    if (!this.role) {
      closeFiles();
      return this.removeFolderIfUnused();
    }
    const { writer, presence, server } = this.role;
    try {
      presence.onConnection = (socket) => void socket.destroy();
      await server.close();
      await writer.close();
      closeFiles();
      await writer.catalog.idle();
    } finally {
      await presence.close();
    }
  }

  /** A first load that was refused leaves no folder. */
  private removeFolderIfUnused(): void {
    try {
      for (let made = resolve(this.contents.folder); made.length >= (this.firstMadeFolder?.length ?? Infinity); made = dirname(made)) rmdirSync(made);
    } catch {
      // Someone else has put something there.
    }
  }
}
