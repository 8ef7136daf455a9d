import type { FamilyName } from '../cell/family-options.js';

/** What a store that is open for writing emits. */
export interface StoreEvents {
  /** A load was applied, be it this program's or one that a command handed over. */
  load: [{ id: string; tables: string[]; cells: number; replaced: boolean }];
  flush: [{ families: FamilyName[]; writtenBytes: number; milliseconds: number }];
  compaction: [FamilyName & { major: boolean; runs: number; readBytes: number; writtenBytes: number; milliseconds: number }];
  /** A flush or a compaction that nobody was waiting for has failed. It lost nothing, and will be tried again. */
  backgroundError: [Error];
}

export type Emit = <Name extends keyof StoreEvents>(name: Name, ...details: StoreEvents[Name]) => void;
