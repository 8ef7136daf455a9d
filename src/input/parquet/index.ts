// Parquet. hyparquet reads the footer, the page headers and the rare encodings. Values go from pages to slices here,
// since its own reader makes an object of each one and holds a whole row group.
import type { ColumnMetaData, RowGroup } from 'hyparquet';
import { DiskFile } from '../../base/disk.js';
import { StoreError } from '../../base/errors.js';
import { CHUNK_BYTES, FileRange } from '../byte-source.js';
import type { Checksum } from '../checksum.js';
import { nameOf } from '../find.js';
import { loadCodec } from '../formats/codecs.js';
import { SAMPLE_RECORDS, samplePart } from '../formats/sample.js';
import { badInput, shown } from '../messages.js';
import { wholeOf, type Dialect, type Split } from '../part.js';
import { RecordBatch, type FieldColumn } from '../record-batch.js';
import type { SampleRecord, Survey } from '../survey.js';
import { ColumnReader } from './column.js';
import { readFooter, type Footer, type ParquetField } from './footer.js';
import { startOfChunk } from './pages.js';

/** Long values make a batch shorter, as the row group's own sizes foretell. */
const USUAL_BATCH_BYTES = 1 << 20;

export async function surveyParquet(dialect: Dialect, needsRecords: boolean): Promise<Survey> {
  const { file, isGzip } = dialect;
  if (file.isStream || isGzip) {
    throw badInput(`${nameOf(file)} is Parquet, which is read from its end. Give it as a plain file, not gzipped or through a pipe.`);
  }
  const disk = new DiskFile(file.path, 'r');
  let footer: Footer;
  try {
    footer = readFooter(disk, file.sizeBytes);
  } finally {
    disk.close();
  }
  const names = footer.fields.map(({ name }) => name);
  const isEmpty = footer.groups.every((group) => group.num_rows === 0n);
  return { dialect, start: 0, startLine: 1, names, records: needsRecords ? await firstRecords(dialect, names, footer) : [], isEmpty };
}

async function firstRecords(dialect: Dialect, names: string[], { fields }: Footer): Promise<SampleRecord[]> {
  const sources = fields.map(({ column }, index) => (column === undefined ? '[…]' : index));
  for await (const { columns, count } of parquetBatches(wholeOf({ ...samplePart(dialect, names.length, names), sources }))) {
    const texts = Array.from({ length: Math.min(count, SAMPLE_RECORDS) }, (_, record) => columns.map((column) => column.text(record)));
    return texts.map((text, record) => ({ fields: text, line: record + 1, end: 0, endLine: 0 }));
  }
  return [];
}

/** A row group belongs to the split that holds its middle. */
function middleOf({ columns }: RowGroup, sizeBytes: number): number {
  const chunks = columns.map((column) => column.meta_data!);
  const middle = startOfChunk(chunks[0]) + chunks.reduce((sum, chunk) => sum + Number(chunk.total_compressed_size), 0) / 2;
  if (!(middle >= 0 && middle < sizeBytes)) throw new RangeError('a row group lies outside the file');
  return middle;
}

async function openChunk(reader: ColumnReader, path: string, { columns }: RowGroup, { name, column }: ParquetField): Promise<ColumnMetaData> {
  if (column === undefined) throw badInput(`${path}: field ${shown(name)} is a list or a map, which cannot be a key or a value.`);
  const chunk = columns[column].meta_data!;
  const codec = await loadCodec(chunk.codec);
  if (!codec) throw badInput(`${path} is compressed with ${chunk.codec ?? 'a new codec'}, which is not supported. Write it with snappy, gzip or zstd.`);
  reader.open(chunk, codec);
  return chunk;
}

interface WantedColumn {
  field: ParquetField;
  column: FieldColumn;
  reader: ColumnReader;
}

/** Fills the batch again and again from one row group. */
async function* groupBatches(group: RowGroup, wanted: WantedColumn[], batch: RecordBatch): AsyncGenerator<RecordBatch> {
  const rows = Number(group.num_rows);
  let sizeBytes = 1;
  for (const { reader, field } of wanted) sizeBytes += Number((await openChunk(reader, batch.part.file.path, group, field)).total_uncompressed_size);
  const mostRecords = Math.min(batch.capacity, Math.max(1, Math.floor((USUAL_BATCH_BYTES * rows) / sizeBytes) || 1));
  for (let rest = rows; rest > 0; rest -= batch.count, batch.lineBase += batch.count) {
    batch.clear();
    batch.count = Math.min(rest, mostRecords);
    for (const { reader } of wanted) batch.count = await reader.prepare(batch.count);
    for (const { reader, column } of wanted) reader.fill(column, batch.count);
    yield batch;
  }
  for (const { reader } of wanted) await reader.finishPage();
}

/** Decodes only the wanted columns. The checksum is of all the split's bytes, and keeps pace with the rows. */
export async function* parquetBatches({ part, start, end }: Split, checksum?: Checksum): AsyncGenerator<RecordBatch> {
  const { path, sizeBytes } = part.file;
  const batch = new RecordBatch(part);
  const chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, end - start));
  const file = new DiskFile(path, 'r');
  let range: FileRange | undefined;
  let wanted: WantedColumn[] = [];
  batch.lineBase = 1;
  batch.lines.set([...batch.lines.keys()]);
  try {
    range = new FileRange(path, start, end, checksum);
    const { fields, groups } = readFooter(file, sizeBytes);
    wanted = [...batch.ownColumns].map(([index, column]) => ({ field: fields[index], column, reader: new ColumnReader(file, fields[index]) }));
    const isMine = (group: RowGroup): boolean => group.num_rows !== 0n && middleOf(group, sizeBytes) >= start && middleOf(group, sizeBytes) < end;
    const bytesPerRow = (end - start) / groups.filter(isMine).reduce((sum, group) => sum + Number(group.num_rows), 0);
    let rows = 0;
    for (const group of groups) {
      if (!isMine(group)) batch.lineBase += Number(group.num_rows);
      else {
        for await (const { count } of groupBatches(group, wanted, batch)) {
          rows += count;
          while (checksum && checksum.lengthBytes < rows * bytesPerRow && range.read(chunk) > 0);
          yield batch;
        }
      }
    }
    batch.clear();
    while (checksum && range.read(chunk) > 0) yield batch;
  } catch (error) {
    if (error instanceof StoreError) throw error;
    const place = batch.locateLine(batch.lineBase);
    throw badInput(`${place}: cannot read the Parquet data here: ${(error as Error).message}. Copy or write the file again.`, error);
  } finally {
    for (const { reader } of wanted) await reader.close();
    file.close();
    range?.close();
  }
}
