// Reads one column of one row group, a page at a time, so that memory does not grow with the group.
import type { ColumnMetaData, Encoding } from 'hyparquet';
import { NO_BYTES, Slab, viewOf } from '../../base/bytes.js';
import type { DiskFile } from '../../base/disk.js';
import type { Codec } from '../formats/codecs.js';
import { MAX_BATCH_RECORDS, NULL_TEXT, type FieldColumn } from '../record-batch.js';
import type { ParquetField } from './footer.js';
import { extended, PageReader, type Page } from './pages.js';
import { newText, PlainValues, toPlain } from './plain.js';
import { RunDecoder } from './runs.js';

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

export class ColumnReader {
  private readonly pages: PageReader;
  private readonly field: ParquetField;
  private readonly text = newText();
  private readonly dictionaryText = newText();
  private dictionary: Dictionary | undefined = undefined;
  // The open page.
  private page: Page | undefined = undefined;
  private recordsLeft = 0;
  private levels: RunDecoder | undefined = undefined;
  private values!: PlainValues | RunDecoder;

  constructor(file: DiskFile, field: ParquetField) {
    this.pages = new PageReader(file);
    this.field = field;
  }

  open(chunk: ColumnMetaData, codec: Codec): void {
    if (this.recordsLeft > 0) throw new RangeError('a column has more values than its row group has rows');
    this.pages.open(chunk, codec);
    this.dictionary = this.field.element.type === 'BOOLEAN' ? BOOLEANS : undefined;
  }

  /** Returns how many of the wanted records `fill` can give, which is at least one. */
  async prepare(wanted: number): Promise<number> {
    while (this.recordsLeft === 0) await this.readPage();
    const count = Math.min(wanted, this.recordsLeft);
    if (this.page!.rest) await (this.values as PlainValues).fetch(count, this.page!);
    return count;
  }

  /** Unpacks the open page to its end, where a codec has its own checksum. */
  async finishPage(): Promise<void> {
    while (this.page?.rest && !(await this.page.rest.next()).done);
  }

  /** Stops the unpacking of a page that was not read to its end. */
  async close(): Promise<void> {
    await this.page?.rest?.return?.();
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

  private async readPage(): Promise<void> {
    await this.finishPage();
    const page = (this.page = this.pages.next());
    const { data_page_header: first, data_page_header_v2: second, dictionary_page_header: dictionary } = page.header;
    if (this.field.element.type === 'BOOLEAN') page.bytes = await extended(page.bytes, page, page.header.uncompressed_page_size + 1);
    if (dictionary) this.readDictionary(page.bytes, dictionary.num_values);
    else if (second) this.openPage(second.num_values, second.encoding, page.levels.subarray(second.repetition_levels_byte_length), page.bytes);
    else if (first && this.field.presentLevel === 0) this.openPage(first.num_values, first.encoding, NO_BYTES, page.bytes);
    else if (first) {
      if (first.definition_level_encoding !== 'RLE') throw new RangeError('its old encoding of nulls is not supported');
      const start = await extended(page.bytes, page, 4);
      const valuesStart = 4 + viewOf(start).getUint32(0, true);
      const bytes = await extended(start, page, valuesStart);
      this.openPage(first.num_values, first.encoding, bytes.subarray(4, valuesStart), bytes.subarray(valuesStart));
    }
  }

  private readDictionary(bytes: Uint8Array, count: number): void {
    if (!(count <= bytes.length)) throw new RangeError('a dictionary has more entries than bytes');
    this.dictionaryText.length = NULL_TEXT.length;
    const dictionary = (this.dictionary = { text: this.dictionaryText, starts: new Int32Array(count), ends: new Int32Array(count) });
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
