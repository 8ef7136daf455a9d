// Expands the paths of a load into files, by the habits of Hadoop, Spark and Hive.
import { existsSync, realpathSync, statSync, type Stats } from 'node:fs';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { unescape } from 'node:querystring';
import { diskError, listFolder } from '../base/disk.js';
import { badInput } from './messages.js';
import type { RecordOptions } from './options.js';
import { NULL_TEXT } from './record-batch.js';

export const STANDARD_INPUT = '-';

export interface InputFile {
  /** As the user would name it. */
  path: string;
  realPath: string;
  /** Zero for a stream, as is the time. */
  sizeBytes: number;
  modifiedMilliseconds: number;
  /** Standard input or a pipe, which can be read only once. */
  isStream: boolean;
  /** The `name=value` folders above it, outermost first. */
  partitions: [name: string, value: string][];
  /** The real path of the folder that holds it, if it was found by naming a folder. */
  folder?: string;
}

/** What messages call the file. */
export function nameOf(file: InputFile): string {
  return file.path === STANDARD_INPUT ? 'stdin' : file.path;
}

/** Lists each real file once, in the order given and by name within a folder. It reads no contents. */
export function findInputs(paths: string | readonly string[], { recursive }: RecordOptions = {}): InputFile[] {
  const files = new Map<string, InputFile>();
  for (const path of [paths].flat()) {
    for (const file of filesAt(path, recursive)) if (!files.has(file.realPath)) files.set(file.realPath, file);
  }
  return [...files.values()];
}

export function refuseIfChanged(file: InputFile): void {
  if (file.isStream) return;
  const stats = statSync(file.realPath, { throwIfNoEntry: false });
  if (stats?.size === file.sizeBytes && stats.mtimeMs === file.modifiedMilliseconds) return;
  throw badInput(`${file.path} changed while it was being read. Load it again once it is complete.`);
}

function filesAt(path: string, recursive: boolean | undefined): InputFile[] {
  if (path === STANDARD_INPUT) return [streamAt(path, path)];
  const stats = statOf(path);
  if (stats.isFile()) return [fileAt(path, stats)];
  if (!stats.isDirectory()) return [streamAt(path, resolve(path))];
  for (let above = resolve(path); isPartition(basename(above)); ) refuseUnlessPlainOutput((above = dirname(above)));
  const files = filesInFolder(path, recursive, new Set());
  if (files.length > 0) return files;
  throw badInput(`${path} has no data file${recursive === false ? ' outside its subfolders' : ''}. Names that start with _ or . are not data.`);
}

function filesInFolder(path: string, recursive: boolean | undefined, visited: Set<string>): InputFile[] {
  const folder = realpathSync.native(path);
  if (visited.has(folder)) return [];
  visited.add(folder);
  refuseUnlessPlainOutput(path);
  const entries = listFolder(path).filter(isDataName).sort().map((name) => ({ path: join(path, name), stats: statOf(join(path, name)) }));
  const files = entries.filter(({ stats }) => stats.isFile()).map((entry) => ({ ...fileAt(entry.path, entry.stats), folder }));
  const subfolders = entries.filter(({ stats }) => stats.isDirectory());
  if (recursive === undefined && files.length > 0 && subfolders.length > 0) {
    throw badInput(
      `${path} has both data files and subfolders, such as ${basename(subfolders[0].path)}. ` +
        'Use --recursive to load them all, or --no-recursive for only the files.',
    );
  }
  return recursive === false ? files : [...files, ...subfolders.flatMap((entry) => filesInFolder(entry.path, recursive, visited))];
}

/** Amazon's tools mark each folder with an empty file that ends in _$folder$. */
function isDataName(name: string): boolean {
  return !/^[_.]|_\$folder\$$/.test(name);
}

function refuseUnlessPlainOutput(folder: string): void {
  if (existsSync(join(folder, '_delta_log'))) {
    throw badInput(`${folder} is a Delta table, whose files include deleted and replaced rows. Export it as plain Parquet, and load that.`);
  }
  if (existsSync(join(folder, '_temporary')) && !existsSync(join(folder, '_SUCCESS'))) {
    throw badInput(`${folder} is the output of an unfinished job: it has _temporary and no _SUCCESS. Wait for the job, or name the files one by one.`);
  }
}

function statOf(path: string): Stats {
  try {
    return statSync(path);
  } catch (error) {
    throw diskError(error, 'read', path);
  }
}

function fileAt(path: string, stats: Stats): InputFile {
  const realPath = realpathSync.native(path);
  return { path, realPath, sizeBytes: stats.size, modifiedMilliseconds: stats.mtimeMs, isStream: false, partitions: partitionsAbove(path, realPath) };
}

function streamAt(path: string, realPath: string): InputFile {
  return { path, realPath, sizeBytes: 0, modifiedMilliseconds: 0, isStream: true, partitions: [] };
}

function isPartition(name: string): boolean {
  return name.indexOf('=') > 0;
}

/** A link such as `latest` may hide the partitions of its target. Where both paths have one, the given path wins. */
function partitionsAbove(path: string, realPath: string): [string, string][] {
  const names = [realPath, resolve(path)].flatMap((each) => dirname(each).split(sep)).filter(isPartition);
  const partitions = new Map<string, string>();
  for (const name of names) {
    const at = name.indexOf('=');
    const value = name.slice(at + 1);
    partitions.set(unescape(name.slice(0, at)), value === '__HIVE_DEFAULT_PARTITION__' ? NULL_TEXT : unescape(value));
  }
  return [...partitions];
}
