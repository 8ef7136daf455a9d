import type { Writable } from 'node:stream';
import { DiskFile } from '../base/disk.js';
import { MAX_RECORD_BYTES } from '../base/limits.js';
import { expecting } from '../base/options.js';
import type { Store } from '../store/store.js';
import { cannotHold, delimitedStyle, Survey } from './delimited.js';
import { formatOfPath, TEXT_FORMATS, type TextFormat } from './formats.js';
import { type CommonExportOptions, type ExportReceipt, type Selection, withSelection, writeWhole } from './frame.js';
import { JSON_LINES_STYLE } from './json-lines.js';
import { type LineStyle, LineWriter, writeTo } from './lines.js';

export interface ExportOptions extends CommonExportOptions {
  /** By default it comes from the file's extension, and is otherwise `tsv`. */
  format?: TextFormat;
}

type Sink = (chunk: Buffer) => Promise<void> | void;

const CHECKS = { format: expecting(`one of ${TEXT_FORMATS.join(', ')}`, (value) => TEXT_FORMATS.includes(value as TextFormat)) };
/** What is left of a record when the longest keys have been spelled out. */
const MAX_VALUE_TEXT_BYTES = MAX_RECORD_BYTES - (512 << 10);

export function exportTable(store: Store, table: string, destination: string | Writable, options: ExportOptions = {}): Promise<ExportReceipt> {
  return withSelection(store, table, options, CHECKS, async (selection) => {
    if (isStream(destination)) return writeText(selection, options.format ?? 'tsv', (chunk) => writeTo(destination, chunk));
    return writeWhole(destination, options.overwrite, async (path) => {
      const format = options.format ?? formatOfPath(destination);
      if (format === 'sqlite') throw new TypeError('For a SQLite file use exportSqlite, from "sumstone/sql".');
      const file = new DiskFile(path, 'r+');
      return writeText(selection, format, (chunk) => file.write(chunk, file.size())).finally(() => file.close());
    });
  });
}

/** Not instanceof, which an HTTP response would fail. */
function isStream(destination: unknown): destination is Writable {
  return typeof Object(destination).write === 'function';
}

async function writeText({ table, scan, context }: Selection, format: TextFormat, sink: Sink): Promise<ExportReceipt> {
  const survey = format === 'jsonl' ? undefined : new Survey(format, table);
  await survey?.look(scan(), context);
  const { header, ...style } = survey ? delimitedStyle(survey) : { header: '', ...JSON_LINES_STYLE };
  const writer = new LineWriter(withinRecordLimit(style, format), table);
  let bytes = 0;
  const write = async (chunk: Buffer): Promise<void> => {
    await sink(chunk);
    bytes += chunk.length;
    context.advance(chunk.length);
    await context.pause();
  };
  await write(Buffer.from(header));
  for (const chunk of writer.chunks(scan())) await write(chunk);
  return { cells: writer.cellCount, bytes, ...(survey?.hasFormulas && { hasFormulas: true }) };
}

function withinRecordLimit(style: LineStyle, format: TextFormat): LineStyle {
  return {
    ...style,
    other(cell) {
      const text = style.other(cell);
      if (Buffer.byteLength(text) > MAX_VALUE_TEXT_BYTES) throw cannotHold(cell, 'a value too long for one record', format, 'sqlite');
      return text;
    },
  };
}
