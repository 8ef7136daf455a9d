// File and memory sinks. Their output is made ready before the tables' commit, and put in place after it.
import { accessSync, constants, existsSync, rmSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { deserialize } from 'node:v8';
import { diskError, DiskFile, makeFolder, renameFile, statIfFound, syncFolder } from '../../base/disk.js';
import { StoreError } from '../../base/errors.js';
import { randomName } from '../../base/names.js';
import type { Pipe } from '../pipe.js';
import { sinksOf } from '../plan/graph.js';
import type { Plan } from '../plan/plan.js';
import type { FileSink, MemorySink } from '../sinks.js';
import { lineWriter } from '../step/lines.js';
import { atExit } from './exit.js';

type Blocks = Iterable<Uint8Array> | AsyncIterable<Uint8Array>;

function refuseIfTaken({ path, mode }: FileSink): void {
  const stats = statIfFound(path);
  if (stats && !stats.isFile()) throw new StoreError('BAD_INPUT', `The sink ${path} is not a plain file. Name another path.`);
  if (stats && mode === 'keep') throw new StoreError('BAD_INPUT', `The sink ${path} exists, and is kept. Remove it, or give the sink { mode: 'replace' }.`);
}

function refuseIfUnwritable({ path }: FileSink): void {
  let folder = dirname(resolve(path));
  while (!existsSync(folder)) folder = dirname(folder);
  try {
    accessSync(folder, constants.W_OK);
  } catch (error) {
    throw diskError(error, 'write', path);
  }
}

export class Delivery {
  private readonly plan: Plan;
  private readonly sinks: { pipe: Pipe; tap: FileSink | MemorySink<unknown> }[];
  private readonly commits: (() => Promise<void> | void)[] = [];
  private readonly discards: (() => void)[] = [];

  constructor(plan: Plan) {
    this.plan = plan;
    this.sinks = [...sinksOf(plan.pipes, 'file'), ...sinksOf(plan.pipes, 'memory')];
  }

  /** Refuses before the first step what would fail after the last. */
  check(): void {
    for (const { tap } of sinksOf(this.plan.pipes, 'file')) {
      refuseIfUnwritable(tap);
      refuseIfTaken(tap);
    }
  }

  async prepare(blocksOf: (channel: number) => Blocks): Promise<void> {
    // A load may call for its cells again.
    this.commits.length = 0;
    for (const { pipe, tap } of this.sinks) {
      const blocks = blocksOf(this.plan.channelOf(pipe));
      if (tap.kind === 'file') {
        await this.prepareFile(tap, pipe.fields, blocks);
      } else {
        const parts: unknown[][] = [];
        for await (const block of blocks) parts.push(deserialize(block));
        this.commits.push(() => void (tap.records = parts.flat()));
      }
    }
  }

  async commit(): Promise<void> {
    for (const commit of this.commits) await commit();
  }

  /** Removes what was not put in place. */
  discard(): void {
    for (const discard of this.discards) discard();
  }

  private async prepareFile(tap: FileSink, fields: readonly string[], blocks: Blocks): Promise<void> {
    const folder = dirname(resolve(tap.path));
    const draft = join(folder, `.${basename(tap.path).slice(0, 50)}.${randomName()}.tmp`);
    const remove = (): void => rmSync(draft, { force: true });
    makeFolder(folder);
    this.discards.push(remove, atExit({ path: draft }));
    const file = new DiskFile(draft, 'wx');
    try {
      const header = Buffer.from(lineWriter(tap.format, tap.fieldsFrom(fields)).header);
      let position = header.length;
      file.write(header, 0);
      for await (const block of blocks) file.write(block, (position += block.length) - block.length);
      await file.sync();
    } finally {
      file.close();
    }
    refuseIfTaken(tap);
    this.commits.push(() => {
      renameFile(draft, tap.path);
      return syncFolder(folder);
    });
  }
}
