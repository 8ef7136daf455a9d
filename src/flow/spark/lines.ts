// Blocks as lines for Spark to carry: BUCKET:CHANNEL:COUNT:CHECKSUM:BASE64. Spark would alter raw keys, and pays for each row.
import { createReadStream, existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { crc32 } from 'node:zlib';
import { asBuffer } from '../../base/bytes.js';
import { listFolder } from '../../base/disk.js';
import { StoreError } from '../../base/errors.js';
import type { BlockSink } from '../shuffle/spool.js';

/** Channels that lead to the driver. Those of pipes are not negative. */
export const REPORT_CHANNEL = -1;
export const DEBUG_CHANNEL = -2;
export const REJECTS_CHANNEL = -3;
export const STORE_FILE_CHANNEL = -4;

export interface LineBlock {
  channel: number;
  bucket: number;
  count: number;
  bytes: Buffer;
}

/** The channel follows once more, as the column by which Spark files the line. */
export function lineSink(write: (line: string) => void): BlockSink {
  return {
    write(channel, bucket, count, bytes) {
      write(`${bucket}:${channel}:${count}:${crc32(bytes)}:${asBuffer(bytes).toString('base64')}\t${channel}\n`);
    },
  };
}

export async function* readLines(input: Readable): AsyncGenerator<LineBlock> {
  for await (const line of linesOf(input)) {
    const [bucket, channel, count, checksum, base64 = ''] = line.split(':');
    const bytes = Buffer.from(base64, 'base64');
    if (crc32(bytes) !== Number(checksum)) throw new StoreError('FLOW_FAILED', 'A block came back from Spark damaged. Nothing was loaded.');
    yield { channel: Number(channel), bucket: Number(bucket), count: Number(count), bytes };
  }
}

/** Not readline, whose iterator queues a thousand lines, and these are long. */
export async function* linesOf(input: Readable): AsyncGenerator<string> {
  let rest = '';
  for await (const chunk of input.setEncoding('latin1') as AsyncIterable<string>) {
    const lines = chunk.split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop()!;
    yield* lines;
  }
  if (rest !== '') yield rest;
}

/** What Spark's committer kept of one channel of a step: the output of exactly one attempt of each task. */
export async function* readChannel(tableFolder: string, channel: number): AsyncGenerator<LineBlock> {
  const folder = join(tableFolder, `channel=${channel}`);
  if (!existsSync(folder)) return;
  for (const name of listFolder(folder).filter((name) => name.startsWith('part-')).sort()) yield* readLines(createReadStream(join(folder, name)));
}
