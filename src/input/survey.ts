// Looks at the start of one file: its format, its separator and its first records.
import { openBytes } from './byte-source.js';
import { nameOf, type InputFile } from './find.js';
import { sampleText } from './formats/text-sample.js';
import { UnreadableBytes } from './formats/text-window.js';
import { badInput } from './messages.js';
import { isBinary, spelledOut, type Format, type RecordOptions } from './options.js';
import type { Dialect } from './part.js';

export interface SampleRecord {
  fields: string[];
  line: number;
  /** Where the text after it starts, and on which line. */
  end: number;
  endLine: number;
}

export interface Survey {
  dialect: Dialect;
  /** Where the text starts, after any byte order mark and `sep=` line, and on which line. */
  start: number;
  startLine: number;
  /** The names that the format itself gives the fields. Where it gives none, the first record may be a header. */
  names?: string[];
  records: SampleRecord[];
  /** True if the file has nothing but white space. */
  isEmpty: boolean;
}

export interface Head {
  bytes: Buffer;
  /** Whether that is all there is. */
  isWhole: boolean;
}

export interface SurveyHints {
  /** Properties to look for far down a JSON file, as no other part has shown them. */
  wantedNames: string[];
  /** The dialect of the part before, which settles a doubt about the separator. */
  earlier: Dialect | undefined;
  /** Whether to fetch records even where the format names the fields and they are costly. */
  needsRecords: boolean;
  maxBad: number;
}

const MAGIC_BYTES = 10;
const SEQUENCE_HEADER_BYTES = 64 << 10;

const FORMAT_OF_EXTENSION = new Map<string, Format>([
  ['csv', 'csv'], ['json', 'json'], ['jsonl', 'jsonl'], ['ndjson', 'jsonl'], ['parquet', 'parquet'], ['seq', 'sequencefile'],
]);

const BYTE_ORDER_MARKS = [['\xff\xfe', 'utf-16le'], ['\xfe\xff', 'utf-16be'], ['\xef\xbb\xbf', 'utf-8']];

/** How files that cannot be read start, as Latin-1. */
const UNSUPPORTED: [magic: string, what: string][] = [
  ['BZh91AY&SY', 'compressed with bzip2'],
  ['\x28\xb5\x2f\xfd', 'compressed with zstd'],
  ['\xfd7zXZ\0', 'compressed with xz'],
  ['\x04\x22\x4d\x18', 'compressed with LZ4'],
  ['\x89LZO\0', 'compressed with LZO'],
  ['PK\x03\x04', 'a zip archive or an Excel workbook'],
  ['\xd0\xcf\x11\xe0', 'an Excel workbook'],
  ['Obj\x01', 'an Avro file'],
];

export async function readHead(dialect: Dialect, lengthBytes: number): Promise<Head> {
  const { file } = dialect;
  const source = openBytes(dialect, 0, file.isStream ? Infinity : file.sizeBytes);
  try {
    const bytes = Buffer.allocUnsafe(lengthBytes);
    const count = await source.read(bytes);
    // A short read is the end, or comes before a failure that the next read reports.
    const isWhole = count < lengthBytes && (await source.read(bytes.subarray(count))) === 0;
    return { bytes: bytes.subarray(0, count), isWhole };
  } catch (error) {
    throw error instanceof UnreadableBytes ? badInput(`${nameOf(file)}:1: ${error.message}.`) : error;
  } finally {
    await source.close();
  }
}

export async function surveyFile(file: InputFile, options: RecordOptions, hints: SurveyHints): Promise<Survey> {
  const dialect = await dialectOf(file, options);
  if (dialect.format === 'parquet') return (await import('./parquet/index.js')).surveyParquet(dialect, hints.needsRecords);
  if (dialect.format !== 'sequencefile') return sampleText(dialect, (lengthBytes) => readHead(dialect, lengthBytes), hints);
  return (await import('./formats/sequence-file.js')).surveySequenceFile(dialect, await readHead(dialect, SEQUENCE_HEADER_BYTES));
}

async function dialectOf(file: InputFile, options: RecordOptions): Promise<Dialect> {
  const separator = spelledOut(options.sep ?? '');
  const dialect: Dialect = { file, format: 'tsv', isGzip: false, encoding: 'utf-8', separator, escape: options.escape };
  const readMagic = async (): Promise<string> => (await readHead(dialect, MAGIC_BYTES)).bytes.toString('latin1');
  let magic = await readMagic();
  dialect.isGzip = magic.startsWith('\x1f\x8b');
  if (dialect.isGzip) magic = await readMagic();
  const extension = /\.(\w+)(?:\.gz)?$/.exec(file.path.toLowerCase())?.[1] ?? '';
  const format = options.format ?? formatOfMagic(magic) ?? FORMAT_OF_EXTENSION.get(extension) ?? 'tsv';
  if (isBinary(format)) return { ...dialect, format: magic === '' ? 'tsv' : format };
  const isHadoopCodec = magic !== '' && /^(snappy|lz4|deflate|lzo_deflate|bz2)$/.test(extension);
  const unsupported = UNSUPPORTED.find(([start]) => magic.startsWith(start))?.[1] ?? (isHadoopCodec ? `compressed with ${extension}` : undefined);
  if (unsupported) {
    throw badInput(`${nameOf(file)} is ${unsupported}, which is not supported. Give it as plain or gzipped text, through a pipe if need be.`);
  }
  const marked = BYTE_ORDER_MARKS.find(([mark]) => magic.startsWith(mark))?.[1];
  if (format === 'pairs' && extension === 'csv') dialect.separator ||= ',';
  return { ...dialect, format, encoding: marked ?? new TextDecoder(options.encoding).encoding };
}

/** Text can start with these letters too, but not with the byte that follows them here. */
function formatOfMagic(magic: string): Format | undefined {
  if (magic.startsWith('PAR1') && !/^PAR1[\t\n\r -~]/.test(magic)) return 'parquet';
  return magic.startsWith('SEQ') && magic.charCodeAt(3) >= 2 && magic.charCodeAt(3) <= 6 ? 'sequencefile' : undefined;
}
