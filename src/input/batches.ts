import type { Checksum } from './checksum.js';
import { textBatches } from './formats/text.js';
import type { Split } from './part.js';
import type { RecordBatch } from './record-batch.js';

/** The records of a split in any format. Without a checksum to feed, this is a look ahead that does not use up a stream. */
export async function* batchesOf(split: Split, checksum?: Checksum): AsyncGenerator<RecordBatch> {
  yield* textBatches(split, checksum);
}
