import { isDeepStrictEqual } from 'node:util';
import { compareBytes, Slab } from '../base/bytes.js';
import { CHECKSUM_BYTES } from '../base/checksum.js';
import { damaged } from '../base/errors.js';
import type { TaskContext } from '../base/tasks.js';
import type { CellBatch } from '../cell/batch.js';
import { COMMIT_TIME } from '../cell/column.js';
import { MAGIC, readSealed } from './footer.js';
import { ALL_KEYS } from './key-range.js';
import { RunCursor } from './run-cursor.js';
import type { StoreFile } from './store-file.js';
import { SummaryBuilder } from './summary.js';

const READ_BYTES = 512 << 10;

/** Reads every byte of a file. Throws CORRUPT unless all checksums hold, the cells are in order and the footer tells the truth. */
export async function checkFile(file: StoreFile, context: TaskContext): Promise<void> {
  const { footer } = file.contents;
  const { bloom, source } = file;
  readSealed(source, [0, MAGIC.length + CHECKSUM_BYTES]);
  const summary = new SummaryBuilder(footer.tally !== undefined);
  const cursor = new RunCursor({ files: [file], time: COMMIT_TIME, hidesBefore: undefined }, ALL_KEYS, undefined, READ_BYTES);
  const lastQualifier = new Slab();
  while (cursor.next()) {
    if (!isInOrder(cursor.batch, summary, lastQualifier)) throw damaged(source.path, 0, 'its cells are out of order');
    summary.add(cursor.batch);
    context.advance(cursor.takePassedBytes());
    await context.pause();
  }
  cursor.close();
  const found = summary.finish();
  const isTrue = Object.entries(found).every(([name, value]) => isDeepStrictEqual(value, footer[name as keyof typeof found]));
  if (!isTrue || !isDeepStrictEqual(summary.bloom(), bloom)) throw damaged(source.path, footer.bloom[0], 'its footer does not describe its cells');
}

/** Also moves `lastQualifier` on to the batch's last. */
function isInOrder(batch: CellBatch, before: SummaryBuilder, lastQualifier: Slab): boolean {
  const { keys: { view }, keyOffsets, cellOffsets, ranks, rowCount, cellCount, qualifiers } = batch;
  if (before.isContinuedBy(batch)) {
    if (cellOffsets[1] > 0 && qualifiers.compare(ranks[0], lastQualifier) <= 0) return false;
  } else if (before.rows > 0 && compareBytes(before.lastRow.view, 0, before.lastRow.length, view, 0, keyOffsets[1]) > 0) {
    return false;
  }
  for (let row = 0; row < rowCount; row++) {
    if (row > 0 && compareBytes(view, keyOffsets[row - 1], keyOffsets[row], view, keyOffsets[row], keyOffsets[row + 1]) >= 0) return false;
    for (let cell = cellOffsets[row] + 1; cell < cellOffsets[row + 1]; cell++) if (ranks[cell] <= ranks[cell - 1]) return false;
  }
  lastQualifier.length = 0;
  if (cellCount > 0) lastQualifier.appendBytes(qualifiers.bytesOf(ranks[cellCount - 1]));
  return true;
}
