// SQLite leaves a scan after LIMIT or EXISTS without a word, and a subquery may leave one for each outer row. So only
// a few scans stay open. The one that has waited longest is closed, and finds its place again if it is wanted after all.
import { type Cell, haveSameRow } from '../query/cell.js';
import type { ScanOptions } from '../query/scan-options.js';
import type { TableReader } from '../store/table-reader.js';

const MAX_OPEN_SCANS = 32;

export class OpenScans {
  /** Counts the scans that have been opened, and serves as the clock. */
  time = 0;
  private readonly open = new Set<ResumableScan>();

  add(scan: ResumableScan): void {
    if (this.open.size >= MAX_OPEN_SCANS) [...this.open].reduce((oldest, each) => (each.usedAt < oldest.usedAt ? each : oldest)).suspend();
    this.open.add(scan);
    this.time++;
  }

  remove(scan: ResumableScan): void {
    this.open.delete(scan);
  }

  close(): void {
    for (const scan of this.open) scan.suspend();
  }
}

export class ResumableScan {
  usedAt = 0;
  private cells: IterableIterator<Cell> | undefined;
  private last: Cell | undefined;
  private takenOfRow = 0;

  /** `table` must be a snapshot's, so that it gives the same cells again. */
  constructor(private readonly scans: OpenScans, private readonly table: TableReader, private readonly options: ScanOptions) {}

  next(): Cell | undefined {
    const cell = (this.cells ?? this.resume()).next().value as Cell | undefined;
    this.usedAt = this.scans.time;
    if (cell) this.takenOfRow = this.last && haveSameRow(cell, this.last) ? this.takenOfRow + 1 : 1;
    else this.suspend();
    return (this.last = cell);
  }

  private resume(): IterableIterator<Cell> {
    const cells = (this.cells = this.table.scan(this.last ? { ...this.options, start: this.last.rowBytes } : this.options));
    this.scans.add(this);
    for (let skipped = 0; skipped < this.takenOfRow; skipped++) cells.next();
    return cells;
  }

  suspend(): void {
    this.cells?.return?.();
    this.cells = undefined;
    this.scans.remove(this);
  }
}
