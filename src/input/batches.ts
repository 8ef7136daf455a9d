import type { Checksum } from './checksum.js';
import { scannedBatches } from './formats/scan.js';
import type { Split } from './part.js';
import type { RecordBatch } from './record-batch.js';

/** The records of a split in any format. Without a checksum to feed, this is a look ahead that does not use up a stream. */
export async function batchesOf(split: Split, checksum?: Checksum): Promise<AsyncGenerator<RecordBatch>> {
  return split.part.format === 'parquet' ? (await import('./parquet/index.js')).parquetBatches(split, checksum) : scannedBatches(split, checksum);
}
