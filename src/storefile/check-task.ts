// Checks store files, or copies them and checks the copies, so that what a load or a backup takes in is known to be sound.
import { crc32 } from 'node:zlib';
import { DiskFile } from '../base/disk.js';
import { hasCode, packError, type PackedError, unpackError } from '../base/errors.js';
import { type JobOptions, progressCounter } from '../base/options.js';
import type { Task, TaskContext } from '../base/tasks.js';
import { runTasks, threadsFor } from '../base/threads.js';
import { checkFile } from './check-file.js';
import { type FileInfo, type FileSource, sizeOfFiles } from './footer.js';
import { StoreFile } from './store-file.js';

const COPY_BYTES = 1 << 20;
const LEAST_BYTES_PER_THREAD = 2 << 20;

export interface CheckRequest {
  path: string;
  info: FileInfo;
  /** If given, the file is copied here, and the copy is what is checked. It is not synced. */
  copyPath?: string;
}

type CheckOutcome = { checksum: number } | { fault: PackedError };

export const checkTask: Task<CheckRequest[], CheckOutcome[]> = {
  name: 'check',
  async run(requests, context) {
    const outcomes: CheckOutcome[] = [];
    for (const request of requests) {
      try {
        outcomes.push({ checksum: await copyAndCheck(request, context) });
      } catch (error) {
        if (!['CORRUPT', 'NEWER_FORMAT', 'NOT_FOUND', 'IO_ERROR'].some((code) => hasCode(error, code))) throw error;
        outcomes.push({ fault: packError(error) });
      }
    }
    return outcomes;
  },
};

/** For each file, in order: the CRC-32 of its bytes if it was copied, or what is wrong with it. It uses all cores. */
export async function checkFiles(requests: CheckRequest[], phase: string, options: JobOptions): Promise<(number | Error)[]> {
  const totalBytes = sizeOfFiles(requests.map(({ info }) => info));
  const threads = threadsFor(totalBytes, LEAST_BYTES_PER_THREAD);
  const shares = Array.from({ length: Math.max(1, Math.min(threads, requests.length)) }, (): CheckRequest[] => []);
  let passedBytes = 0;
  for (const request of requests) {
    shares[Math.floor(((passedBytes + request.info.sizeBytes / 2) / totalBytes) * shares.length)].push(request);
    passedBytes += request.info.sizeBytes;
  }
  const outcomes = await runTasks(checkTask, shares, { inline: threads === 0, signal: options.signal, advance: progressCounter(options, phase, totalBytes) });
  return outcomes.flat().map((outcome) => ('fault' in outcome ? unpackError(outcome.fault) : outcome.checksum));
}

async function copyAndCheck({ path, info, copyPath }: CheckRequest, context: TaskContext): Promise<number> {
  const original = new DiskFile(path, 'r');
  let copy: DiskFile | undefined;
  try {
    if (copyPath !== undefined) copy = new DiskFile(copyPath, 'wx+');
    const checksum = copy ? await copyFile(original, copy, context) : 0;
    const checked = copy ?? original;
    const source: FileSource = { path, size: () => checked.size(), read: (bytes, position) => checked.read(bytes, position), close() {} };
    await checkFile(new StoreFile(source, info), context);
    return checksum;
  } finally {
    original.close();
    copy?.close();
  }
}

async function copyFile(from: DiskFile, to: DiskFile, context: TaskContext): Promise<number> {
  const buffer = Buffer.allocUnsafe(Math.min(COPY_BYTES, from.size()));
  let checksum = 0;
  for (let position = 0, count = from.readSome(buffer, 0); count > 0; count = from.readSome(buffer, (position += count))) {
    to.write(buffer.subarray(0, count), position);
    checksum = crc32(buffer.subarray(0, count), checksum);
    await context.pause();
  }
  return checksum;
}
