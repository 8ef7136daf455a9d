// The end of a store file:
//
//   ... | footer (msgpack, sealed) | footer length (4) | format version (4) | "SUMSTONE" | checksum (4)
import { Slab } from '../base/bytes.js';
import { CHECKSUM_BYTES, checkSeal, seal } from '../base/checksum.js';
import { damaged, newerFormat } from '../base/errors.js';
import { pack, unpack } from '../base/pack.js';
import type { PackedIndex } from './block-index.js';
import type { Tally } from './tally.js';

export const FORMAT_VERSION = 1;
export const MAGIC: Buffer = Buffer.from('SUMSTONE');
export const STORE_FILE_SUFFIX = '.cells';
const TRAILER_BYTES = 8 + MAGIC.length + CHECKSUM_BYTES;

/** What the manifest knows of a file. */
export interface FileInfo {
  name: string;
  sizeBytes: number;
  /** Of the footer, which in turn holds a sum over all the file's other checksums. It tells this file from any other. */
  checksum: number;
  firstRow: Uint8Array;
  lastRow: Uint8Array;
  rows: number;
  cells: number;
  /** Cells that are still Increments. */
  increments: number;
}

/** What the cells of a load's file are for, so that the file can be loaded with no options. */
export interface Label {
  family: string;
  scale: number;
}

/** A file as its writer reports it. Only the files of a load have a label and a tally. */
export interface WrittenFile extends FileInfo {
  label?: Label;
  tally?: Tally;
}

export type Extent = [offset: number, length: number];

export interface Footer extends Omit<WrittenFile, 'name' | 'sizeBytes' | 'checksum'> {
  /** Whether every cell is an Increment or a Put of a safe integer, and no row is marked as deleted. */
  isPlain: boolean;
  index: PackedIndex;
  dictionaries: Extent[];
  bloom: Extent;
  checksumSum: number;
}

/** Where a file's bytes come from. */
export interface FileSource {
  readonly path: string;
  size(): number;
  /** Fills `bytes`, or throws. */
  read(bytes: Uint8Array, position: number): void;
  close(): void;
}

/** Appends footer and trailer to a slab whose first byte lies at `slabOffset` of the file. Returns the footer's checksum. */
export function appendFooter(slab: Slab, slabOffset: number, footer: Footer): number {
  const start = slab.length;
  slab.appendBytes(pack(footer));
  const checksum = seal(slab, start, slabOffset + start);
  const trailer = slab.length;
  slab.appendBytes(new Uint8Array(Uint32Array.of(trailer - start, FORMAT_VERSION).buffer));
  slab.appendBytes(MAGIC);
  seal(slab, trailer, slabOffset + trailer);
  return checksum;
}

/** Reads a sealed piece into a slab of its own, which then ends before the checksum. */
export function readSealed(source: FileSource, [offset, length]: Extent): Slab {
  const slab = new Slab(length);
  source.read(slab.bytes.subarray(0, length), offset);
  checkSeal(slab.bytes, 0, length, source.path, offset);
  slab.length = (length - CHECKSUM_BYTES) | 0;
  return slab;
}

export function readFooter(source: FileSource): { footer: Footer; sizeBytes: number; checksum: number } {
  const sizeBytes = source.size();
  const trailerOffset = sizeBytes - TRAILER_BYTES;
  const trailer = Buffer.alloc(TRAILER_BYTES);
  if (trailerOffset >= 0) source.read(trailer, trailerOffset);
  if (!trailer.subarray(8, 8 + MAGIC.length).equals(MAGIC)) throw damaged(source.path, sizeBytes, 'it does not end as a store file does, so it is probably cut short');
  checkSeal(trailer, 0, TRAILER_BYTES, source.path, trailerOffset);
  const [length, version] = [trailer.readUInt32LE(0), trailer.readUInt32LE(4)];
  if (version > FORMAT_VERSION) throw newerFormat(source.path, version, FORMAT_VERSION);
  const { bytes, length: end } = readSealed(source, [trailerOffset - length, length]);
  return { footer: unpack<Footer>(bytes.subarray(0, end)), sizeBytes, checksum: bytes.readInt32LE(end) };
}

/** Leaves out what only a load needs. */
export function toFileInfo({ name, sizeBytes, checksum, firstRow, lastRow, rows, cells, increments }: FileInfo): FileInfo {
  return { name, sizeBytes, checksum, firstRow, lastRow, rows, cells, increments };
}

export function sizeOfFiles(files: readonly FileInfo[]): number {
  return files.reduce((sum, file) => sum + file.sizeBytes, 0);
}
