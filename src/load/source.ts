// What a load needs from whatever makes its cells: files, an iterable, prepared store files or a flow.
import type { JobOptions } from '../base/options.js';
import type { FamilyName } from '../cell/family-options.js';
import type { InputFile } from '../input/find.js';
import type { PreviewCell } from '../input/preview.js';
import type { WrittenFile } from '../storefile/footer.js';

export interface Workspace extends JobOptions {
  /** Where the store files go. The load removes it with whatever is left in it. */
  folder: string;
  memoryBytes: number;
}

/** One family's cells: sorted runs of labelled files in the workspace, which may overlap and need not be synced. */
export interface Output extends FamilyName {
  scale: number;
  runs: WrittenFile[][];
}

export interface Produced {
  /** A family may have several. */
  outputs: Output[];
  records: number;
  badRecords: number;
  /** For each input file that was read, in order. */
  files: { checksum: number; sizeBytes: number; records: number }[];
  /** What was taken for granted about the input, in sentences. */
  assumed: string[];
}

export interface LoadSource {
  /** Every table that it may write. */
  tables: string[];
  /** Empty if the cells come from no files. The load then needs an id. */
  files: InputFile[];
  /** How records become cells, as plain data. Counting once compares it as JSON. */
  mapping: unknown;
  /** Whatever else the cells depend on beside the files, as plain data. Without it a retry must be read to be known as one. */
  settings?: unknown;
  /** Makes the cells of these files, which are those that the store does not have yet. It may be called again. */
  produce(files: InputFile[], workspace: Workspace): Promise<Produced>;
  /** For a dry run. */
  preview?(): Promise<{ format: string; firstCells: PreviewCell[] }>;
  /** Called when the load ends, whether or not anything was read. */
  close?(): void;
}

/** The scale of each family that a table has. */
export type FamilyScales = Map<string, number>;
