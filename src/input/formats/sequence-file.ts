// Hadoop's SequenceFile, version 6.
//
//   header:  "SEQ" 6, key class, value class, is compressed, is in blocks, [codec class], metadata, sync (16 bytes)
//   record:  [-1, sync], length of key and value (int), length of key (int), key, value (compressed alone, if at all)
//   block:   -1, sync, records (vint), then key lengths, keys, value lengths and values, each a vint and compressed bytes
import { Slab } from '../../base/bytes.js';
import { MAX_RECORD_BYTES } from '../../base/limits.js';
import { nameOf } from '../find.js';
import { badInput, shown } from '../messages.js';
import type { Dialect, SequenceHeader } from '../part.js';
import type { RecordBatch } from '../record-batch.js';
import type { Head, Survey } from '../survey.js';
import type { Decompress } from './codecs.js';
import { HADOOP_CODECS, loadHadoopCodec } from './hadoop-codecs.js';
import { KEY_AND_COUNT } from './key-count.js';
import { UnreadableBytes, type Scanner, type TextWindow } from './text-window.js';
import { JavaReader, OutOfBytes, WRITABLES, type AppendWritable } from './writables.js';

const VERSION = 6;
const SYNC_BYTES = 16;
const SYNC_ESCAPE = -1;
const MOST_BATCH_BYTES = 1 << 20;

export function surveySequenceFile(dialect: Dialect, { bytes }: Head): Survey {
  const refusal = (reason: string): Error => badInput(`${nameOf(dialect.file)} ${reason}.`);
  if (bytes.toString('latin1', 0, 3) !== 'SEQ') throw refusal('is not a SequenceFile');
  if (bytes.length > 3 && bytes[3] !== VERSION) throw refusal(`is a SequenceFile of version ${bytes[3]}, and only version ${VERSION} is supported`);
  const reader = new JavaReader(bytes, 4);
  let sequence: SequenceHeader;
  try {
    sequence = readHeader(reader);
  } catch {
    throw refusal('is cut short or damaged in its SequenceFile header. Copy or write the file again');
  }
  const strange = [sequence.keyClass, sequence.valueClass].find((name) => !WRITABLES.has(name));
  if (strange !== undefined) throw refusal(`holds the class ${shown(strange)}. Only Hadoop's Text, bytes and number Writables are supported`);
  if (sequence.codec !== undefined && !HADOOP_CODECS.has(sequence.codec)) {
    throw refusal(`is compressed with the codec ${shown(sequence.codec)}, which is not supported. Write it with deflate, gzip, Snappy, LZ4 or zstd`);
  }
  return { dialect: { ...dialect, sequence }, start: reader.at, startLine: 1, names: KEY_AND_COUNT, records: [], isEmpty: false };
}

function readHeader(reader: JavaReader): SequenceHeader {
  const keyClass = reader.text();
  const valueClass = reader.text();
  const [isCompressed, isInBlocks] = reader.slice(2);
  const codec = isCompressed ? reader.text() : undefined;
  for (let texts = 2 * reader.int(); texts > 0; texts--) reader.text();
  return { keyClass, valueClass, codec, isInBlocks: isInBlocks !== 0, sync: new Uint8Array(reader.slice(SYNC_BYTES)) };
}

/** One of the two fields: it turns Writables into text in memory of its own. */
class WritableField {
  readonly text = new Slab();
  private readonly append: AppendWritable;
  private readonly index: number;

  constructor(className: string, index: number) {
    this.append = WRITABLES.get(className)!;
    this.index = index;
  }

  read(reader: JavaReader, lengthBytes: number, batch: RecordBatch): void {
    const slot = batch.offsets[this.index] + batch.count;
    const end = reader.at + lengthBytes;
    batch.starts[slot] = this.text.length;
    this.append(this.text, reader);
    batch.ends[slot] = this.text.length;
    if (reader.at !== end) throw new RangeError('a value does not fill its record');
  }
}

export async function sequenceScanner(header: SequenceHeader): Promise<Scanner> {
  return new SequenceScanner(header, header.codec === undefined ? undefined : await loadHadoopCodec(header.codec));
}

class SequenceScanner implements Scanner {
  private readonly header: SequenceHeader;
  private readonly decompress: Decompress | undefined;
  private readonly fields: WritableField[];
  /** The lengths and the bytes of the open block's keys, and of its values. */
  private block: JavaReader[] = [];
  private recordsInBlock = 0;

  constructor(header: SequenceHeader, decompress: Decompress | undefined) {
    this.header = header;
    this.decompress = decompress;
    this.fields = [this.header.keyClass, this.header.valueClass].map((name, index) => new WritableField(name, index));
  }

  scan(window: TextWindow, batch: RecordBatch): void {
    const [keys, values] = this.fields;
    const reader = new JavaReader(window.bytes, window.position, window.limit);
    keys.text.length = values.text.length = 0;
    try {
      while (!batch.isFull && keys.text.length + values.text.length < MOST_BATCH_BYTES) {
        if (this.recordsInBlock > 0) this.readFromBlock(batch);
        else if (!this.readNext(reader, batch)) break;
        window.position = reader.at;
        window.line = batch.count;
      }
    } catch (error) {
      throw new UnreadableBytes(`the SequenceFile is damaged (${(error as Error).message}). Copy or write the file again`);
    }
    for (const [index, column] of batch.ownColumns) column.pointAt(this.fields[index].text);
  }

  unfinished(window: TextWindow): string | undefined {
    return window.unreadBytes > 0 ? 'the SequenceFile is cut short. Copy or write the file again' : undefined;
  }

  /** Takes a record, a sync mark or a block. Returns false if it is not all there yet. */
  private readNext(reader: JavaReader, batch: RecordBatch): boolean {
    if (reader.end - reader.at < 8) return false;
    const lengthBytes = reader.int();
    if (lengthBytes === SYNC_ESCAPE) return this.readSync(reader);
    const keyBytes = reader.int();
    if (this.header.isInBlocks || keyBytes < 0 || keyBytes > lengthBytes) throw new RangeError('a record has impossible lengths');
    if (lengthBytes > reader.end - reader.at) return false;
    const [keys, values] = this.fields;
    keys.read(reader, keyBytes, batch);
    const valueReader = this.decompress ? this.unpack(reader.slice(lengthBytes - keyBytes)) : reader;
    values.read(valueReader, this.decompress ? valueReader.end : lengthBytes - keyBytes, batch);
    batch.add(batch.count, 0, 0);
    return true;
  }

  private readSync(reader: JavaReader): boolean {
    let records: number;
    let pieces: Uint8Array[];
    try {
      if (Buffer.compare(reader.slice(SYNC_BYTES), this.header.sync) !== 0) throw new RangeError('a sync mark is wrong');
      if (!this.header.isInBlocks) return true;
      records = reader.length();
      pieces = Array.from({ length: 4 }, () => reader.slice(reader.length()));
    } catch (error) {
      if (error instanceof OutOfBytes) return false;
      throw error;
    }
    this.block = pieces.map((piece) => this.unpack(piece));
    this.recordsInBlock = records;
    this.checkBlockEnd();
    return true;
  }

  private unpack(compressed: Uint8Array): JavaReader {
    if (!this.decompress) throw new RangeError('it has blocks but no codec');
    return new JavaReader(this.decompress(compressed, MAX_RECORD_BYTES));
  }

  private readFromBlock(batch: RecordBatch): void {
    const { block, fields } = this;
    fields[0].read(block[1], block[0].length(), batch);
    fields[1].read(block[3], block[2].length(), batch);
    batch.add(batch.count, 0, 0);
    this.recordsInBlock--;
    this.checkBlockEnd();
  }

  private checkBlockEnd(): void {
    if (this.recordsInBlock <= 0 && this.block.some(({ at, end }) => at < end)) throw new RangeError('a block holds more records than it says');
  }
}
