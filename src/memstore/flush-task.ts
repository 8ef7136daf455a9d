// Turns a finished log into store files. It reads the log again and does not borrow the memstore, which goes on
// serving reads, so the sort and the writing can be done on another thread.
import { damaged } from '../base/errors.js';
import type { Task } from '../base/tasks.js';
import { familyKey, type FamilyName, type FamilyOptions } from '../cell/family-options.js';
import { type IgnoredIncrements, noneIgnored, noteIgnored } from '../merge/ignored.js';
import type { WrittenFile } from '../storefile/footer.js';
import { RunWriter } from '../storefile/run-writer.js';
import { readLog } from './log.js';
import { Memstore } from './memstore.js';

export interface FlushRequest {
  logPath: string;
  logBytes: number;
  families: (FamilyName & { options: FamilyOptions })[];
  folder: string;
}

export interface FlushedFamily extends FamilyName {
  files: WrittenFile[];
  oldestTime: number;
  ignored: IgnoredIncrements;
}

export const flushTask: Task<FlushRequest, FlushedFamily[]> = {
  name: 'flush',
  async run({ logPath, logBytes, families, folder }, context) {
    const ignored = new Map<string, IgnoredIncrements>();
    const memstore = new Memstore(0, {
      familiesOf: (table) => families.filter((family) => family.table === table),
      onNewFamily: (family) => ignored.set(familyKey(family), noneIgnored()),
      onIgnored: (name, row, qualifier) => noteIgnored(ignored.get(familyKey(name))!, row, qualifier),
    });
    const { payloads, end } = readLog(logPath, 0, false);
    if (end !== logBytes) throw damaged(logPath, end, 'commits that were durable are not there');
    for (const payload of payloads) {
      memstore.apply(payload);
      await context.pause();
    }
    const flushed: FlushedFamily[] = [];
    for (const [key, { table, family, cells, oldestTime }] of memstore.families) {
      const writer = new RunWriter(folder);
      try {
        for (const batch of cells.drain()) {
          writer.add(batch);
          await context.pause();
        }
        flushed.push({ table, family, files: writer.finish(), oldestTime, ignored: ignored.get(key)! });
      } finally {
        writer.close();
      }
    }
    return flushed;
  },
};
