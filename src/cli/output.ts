// Data goes to stdout: as JSON Lines, as an aligned table on a terminal, or as TSV. Messages go to stderr.
import { hasCode } from '../base/errors.js';
import { writeTo } from '../export/lines.js';
import { Digits, escapeControls, jsonObject, Key, toField, toJson } from '../export/text.js';
import type { Amount } from '../index.js';

const CHUNK_LENGTH = 64 << 10;

/** The reader has all that it wants, as after `| head`. The command then ends quietly. */
export class OutputClosed extends Error {}

/** For a failed write to stdout. Any other broken pipe is a failure. */
export function failOutput(error: unknown): never {
  throw hasCode(error, 'EPIPE') ? new OutputClosed() : error;
}

/** Resolves when stdout has taken the chunk, so a slow reader holds the command back. */
export function write(chunk: string | Uint8Array): Promise<void> {
  return writeTo(process.stdout, chunk).catch(failOutput);
}

/** A message may quote an input, which must not drive the terminal. */
export function note(message: string): void {
  process.stderr.write(`sumstone: ${message.split('\n').map(escapeControls).join('\n')}\n`);
}

/** Marks an amount, so that JSON shows it as a number. */
export function exact(amount: Amount): Digits {
  return new Digits(String(amount));
}

/** Prints what a command did: the object with `--json`, and otherwise the lines. */
export function printResult({ json }: { json?: boolean }, result: object, ...lines: string[]): Promise<void> {
  return write(`${json ? toJson(result) : lines.map(escapeControls).join('\n')}\n`);
}

export interface ListFlags {
  json?: boolean;
  /** Name the fields on the first line of TSV. */
  header?: boolean;
  /** On a terminal, draw a bar for the last field. */
  bars?: boolean;
}

/** Prints records, each with a value for every name, in flat memory however many there are. */
export async function printList({ json, header, bars }: ListFlags, names: string[], records: Iterable<unknown[]>): Promise<void> {
  if (!json && process.stdout.isTTY) return writeLines((await import('./table.js')).tableLines(names, records, bars ? process.stdout.columns : undefined));
  if (json) return writeLines(mapped(records, (record) => jsonObject(names.map((name, index) => [name, record[index]]))));
  if (header) await write(`${names.map(toField).join('\t')}\n`);
  // Under a header a key stays one field, so that each name stands above its own.
  return writeLines(mapped(records, (record) => record.map((value) => toField(header && value instanceof Key ? value.whole : value)).join('\t')));
}

export function* mapped<Item, Result>(items: Iterable<Item>, change: (item: Item) => Result): Generator<Result> {
  for (const item of items) yield change(item);
}

async function writeLines(lines: Iterable<string>): Promise<void> {
  let chunk = '';
  for (const line of lines) {
    if ((chunk += `${line}\n`).length < CHUNK_LENGTH) continue;
    await write(chunk);
    chunk = '';
  }
  if (chunk) await write(chunk);
}
