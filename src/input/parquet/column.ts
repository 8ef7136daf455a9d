// Reads one column of one row group, a page at a time, so that memory does not grow with the group.
import { crc32 } from 'node:zlib';
import type { ColumnMetaData, Encoding, PageHeader } from 'hyparquet';
import { parquetHeader } from 'hyparquet/src/column.js';
import { Slab, viewOf } from '../../base/bytes.js';
import type { DiskFile } from '../../base/disk.js';
import { MAX_PARQUET_PAGE_BYTES } from '../../base/limits.js';
import { CODECS, type Decompress } from '../formats/codecs.js';
import { MAX_BATCH_RECORDS, NULL_TEXT, type FieldColumn } from '../record-batch.js';
import type { ParquetField } from './footer.js';
import { newText, PlainValues, toPlain } from './plain.js';
import { RunDecoder } from './runs.js';

const USUAL_HEADER_BYTES = 1024;

/** Each entry is made text once, and the records' slices point into that. */
interface Dictionary {
  text: Slab;
  starts: Int32Array;
  ends: Int32Array;
}

const BOOLEANS: Dictionary = { text: Slab.of(Buffer.from(`${NULL_TEXT}falsetrue`)), starts: Int32Array.of(2, 7), ends: Int32Array.of(7, 11) };

// Shared by all columns, since each is done with them before it returns.
const levels = new Int32Array(MAX_BATCH_RECORDS);
const indexes = new Int32Array(MAX_BATCH_RECORDS);

export function startOfChunk({ dictionary_page_offset: dictionary, data_page_offset: data }: ColumnMetaData): number {
  return Number(dictionary && (dictionary < data || !data) ? dictionary : data);
}

export class ColumnReader {
  private readonly file: DiskFile;
  private readonly field: ParquetField;
  private readonly text = newText();
  private readonly compressed = new Slab();
  private decompress!: Decompress;
  private position = 0;
  private end = 0;
  private dictionary: Dictionary | undefined;
  // The open page.
  private recordsLeft = 0;
  private levels: RunDecoder | undefined;
  private values!: PlainValues | RunDecoder;

  constructor(file: DiskFile, field: ParquetField) {
    this.file = file;
    this.field = field;
  }

  open(chunk: ColumnMetaData): void {
    if (this.recordsLeft > 0) throw new RangeError('a column has more values than its row group has rows');
    this.decompress = CODECS.get(chunk.codec)!;
    this.position = startOfChunk(chunk);
    this.end = this.position + Number(chunk.total_compressed_size);
    this.dictionary = this.field.element.type === 'BOOLEAN' ? BOOLEANS : undefined;
  }

  /** How many records `fill` can give without turning the page. */
  available(): number {
    while (this.recordsLeft === 0) this.readPage();
    return this.recordsLeft;
  }

  fill(column: FieldColumn, count: number): void {
    const { starts, ends } = column;
    const { presentLevel } = this.field;
    const present = this.levels ? countPresent(this.levels, count, presentLevel) : count;
    if (this.values instanceof PlainValues) {
      this.text.length = NULL_TEXT.length;
      this.values.read(present, this.text, starts, ends);
      column.pointAt(this.text);
    } else {
      this.values.read(indexes, present);
      lookUp(this.dictionary!, present, starts, ends);
      column.pointAt(this.dictionary!.text);
    }
    // From the back, each value moves to its record's place.
    for (let record = count - 1, value = present - 1; record > value; record--) {
      const isPresent = levels[record] === presentLevel;
      starts[record] = isPresent ? starts[value] : 0;
      ends[record] = isPresent ? ends[value--] : NULL_TEXT.length;
    }
    this.recordsLeft -= count;
  }

  private readBytes(lengthBytes: number): Buffer {
    if (!(lengthBytes >= 0 && this.position + lengthBytes <= this.end)) throw new RangeError('a page runs past the end of its column');
    this.compressed.reserve(lengthBytes);
    const bytes = this.compressed.bytes.subarray(0, lengthBytes);
    if (this.file.readSome(bytes, this.position) < lengthBytes) throw new RangeError('a page runs past the end of the file');
    return bytes;
  }

  /** Nothing gives a header's length, and statistics can make it long. */
  private readHeader(mostBytes: number): PageHeader {
    const reader = { view: viewOf(this.readBytes(Math.min(mostBytes, this.end - this.position))), offset: 0 };
    try {
      const header = parquetHeader(reader);
      this.position += reader.offset;
      return header;
    } catch (error) {
      if (mostBytes >= Math.min(this.end - this.position, MAX_PARQUET_PAGE_BYTES)) throw error;
      return this.readHeader(mostBytes * 16);
    }
  }

  private readPage(): void {
    const header = this.readHeader(USUAL_HEADER_BYTES);
    const { uncompressed_page_size: size, data_page_header: first, data_page_header_v2: second, dictionary_page_header: dictionary } = header;
    if (!(Math.max(size, header.compressed_page_size, (first ?? second)?.num_values ?? 0) <= MAX_PARQUET_PAGE_BYTES)) {
      throw new RangeError(`a page is larger than the limit of ${MAX_PARQUET_PAGE_BYTES >> 20} MB`);
    }
    const stored = this.readBytes(header.compressed_page_size);
    this.position += stored.length;
    if (header.crc !== undefined && crc32(stored) !== header.crc >>> 0) throw new RangeError("a page's checksum is wrong");
    if (dictionary) this.readDictionary(this.unpack(stored, size), dictionary.num_values);
    else if (first) {
      const page = this.unpack(stored, size);
      if (this.field.presentLevel > 0 && first.definition_level_encoding !== 'RLE') throw new RangeError('its old encoding of nulls is not supported');
      const valuesStart = this.field.presentLevel > 0 ? 4 + viewOf(page).getUint32(0, true) : 0;
      this.openPage(first.num_values, first.encoding, page.subarray(4, valuesStart), page.subarray(valuesStart));
    } else if (second) {
      const valuesStart = second.repetition_levels_byte_length + second.definition_levels_byte_length;
      const values = second.is_compressed === false ? stored.subarray(valuesStart) : this.unpack(stored.subarray(valuesStart), size - valuesStart);
      this.openPage(second.num_values, second.encoding, stored.subarray(second.repetition_levels_byte_length, valuesStart), values);
    }
  }

  private unpack(stored: Uint8Array, lengthBytes: number): Uint8Array {
    const bytes = lengthBytes === 0 ? stored.subarray(0, 0) : this.decompress(stored, lengthBytes);
    if (bytes.length !== lengthBytes) throw new RangeError('a page has another length than its header gives');
    return bytes;
  }

  private readDictionary(bytes: Uint8Array, count: number): void {
    if (!(count <= bytes.length)) throw new RangeError('a dictionary has more entries than bytes');
    const dictionary = (this.dictionary = { text: newText(), starts: new Int32Array(count), ends: new Int32Array(count) });
    new PlainValues(bytes, this.field.element).read(count, dictionary.text, dictionary.starts, dictionary.ends);
  }

  private openPage(records: number, encoding: Encoding, levelBytes: Uint8Array, bytes: Uint8Array): void {
    const { element, presentLevel } = this.field;
    if (!(records >= 0)) throw new RangeError('a page has a negative number of values');
    const readLevels = (): RunDecoder | undefined => (presentLevel > 0 ? new RunDecoder(levelBytes, 32 - Math.clz32(presentLevel)) : undefined);
    this.recordsLeft = records;
    this.levels = readLevels();
    if (element.type === 'BOOLEAN') this.values = encoding === 'RLE' ? new RunDecoder(bytes.subarray(4), 1) : RunDecoder.ofBits(bytes);
    else if (encoding === 'RLE_DICTIONARY' || encoding === 'PLAIN_DICTIONARY') {
      this.dictionary ??= { text: this.text, starts: new Int32Array(0), ends: new Int32Array(0) };
      this.values = new RunDecoder(bytes.subarray(1), bytes[0] ?? 0);
    } else {
      const counter = encoding === 'PLAIN' ? undefined : readLevels();
      let present = counter ? 0 : records;
      for (let rest = records; counter && rest > 0; rest -= levels.length) present += countPresent(counter, Math.min(rest, levels.length), presentLevel);
      this.values = new PlainValues(toPlain(bytes, encoding, present, element), element);
    }
  }
}

/** Reads the next records' marks into `levels`, and counts those that have a value. */
function countPresent(decoder: RunDecoder, count: number, presentLevel: number): number {
  decoder.read(levels, count);
  let present = 0;
  for (let record = 0; record < count; record++) if (levels[record] === presentLevel) present++;
  return present;
}

function lookUp({ starts: entryStarts, ends: entryEnds }: Dictionary, count: number, starts: Int32Array, ends: Int32Array): void {
  for (let value = 0; value < count; value++) {
    const index = indexes[value];
    if (index >>> 0 >= entryStarts.length) throw new RangeError('a value is not in its dictionary');
    starts[value] = entryStarts[index];
    ends[value] = entryEnds[index];
  }
}
