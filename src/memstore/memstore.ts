import { ByteTable } from '../base/byte-table.js';
import type { Slab } from '../base/bytes.js';
import type { Payload } from '../base/frames.js';
import { COMPOUND, DELETE, PUT, unpackColumn } from '../cell/column.js';
import { DEFAULT_FAMILY_OPTIONS, familyKey, type FamilyName, type FamilyOptions } from '../cell/family-options.js';
import { CHANGE_HEADER_BYTES, DELETE_FAMILY, DELETE_ROW, SET_FAMILY, SET_TIME } from './changes.js';
import { MemoryFamily } from './memory-family.js';

/** What a memstore needs to know of the store beneath it, and what it tells. */
export interface MemstoreOwner {
  /** The families that a table has. They stay the same for as long as a log is written, but for those that it creates. */
  familiesOf(table: string): { family: string; options: FamilyOptions }[];
  onNewFamily?(family: MemoryFamily): void;
  onIgnored(name: FamilyName, row: Buffer, qualifier: Buffer): void;
}

/** What one write-ahead log holds, in memory. It is filled the same way by live writes, recovery, readers and a flush. */
export class Memstore {
  readonly logNumber: number;
  /** How much of the log it has been given. */
  logBytes = 0;
  newestTime = 0;
  readonly families = new Map<string, MemoryFamily>();
  private readonly owner: MemstoreOwner;
  /** The SET_FAMILY changes met so far, so that each is decoded once. */
  private readonly markers = new ByteTable();
  private readonly destinations: { name: FamilyName; target: MemoryFamily | undefined }[] = [];

  constructor(logNumber: number, owner: MemstoreOwner) {
    this.logNumber = logNumber;
    this.owner = owner;
  }

  apply({ slab, start, end }: Payload): void {
    const { view } = slab;
    let destination = this.destinations[0];
    for (let at = start; at < end; ) {
      const type = view.getUint8(at);
      if (type === SET_TIME) {
        this.newestTime = view.getFloat64(at + 1, true);
        at += 9;
      } else if (type === SET_FAMILY) {
        destination = this.destinationOf(slab, at, (at += 3 + view.getUint8(at + 1) + view.getUint8(at + 2)));
      } else if (type < DELETE_FAMILY && (destination.target ??= this.familyFor(destination.name, type !== DELETE))) {
        at = this.applyToCell(destination.target, type, slab, at);
      } else {
        const row = at + CHANGE_HEADER_BYTES;
        const rowEnd = row + view.getUint16(at + 1, true);
        if (type !== DELETE) this.clearRow(destination.name, type === DELETE_ROW, view, row, rowEnd);
        at = rowEnd + view.getUint16(at + 3, true);
      }
    }
  }

  /** Returns where the next change starts. */
  private applyToCell({ cells }: MemoryFamily, type: number, slab: Slab, at: number): number {
    const { view } = slab;
    const row = at + CHANGE_HEADER_BYTES;
    const qualifier = row + view.getUint16(at + 1, true);
    const value = qualifier + view.getUint16(at + 3, true);
    const cell = cells.cellAt(cells.rows.intern(view, row, qualifier), cells.qualifiers.intern(view, qualifier, value));
    if (type !== COMPOUND) {
      cells.fold.add(cell, type, type <= PUT ? view.getFloat64(value, true) : 0, this.newestTime);
      return type <= PUT ? value + 8 : value;
    }
    const end = value + 4 + view.getUint32(value, true);
    cells.fold.addColumn(cell, unpackColumn(slab.bytes.subarray(value + 4, end), this.newestTime));
    return end;
  }

  private clearRow({ table, family }: FamilyName, isWholeRow: boolean, view: DataView, start: number, end: number): void {
    const created = [...this.families.values()].filter((each) => each.table === table);
    const names = isWholeRow ? [...this.owner.familiesOf(table), ...created].map((each) => each.family) : [family];
    for (const name of names) {
      const cells = this.familyFor({ table, family: name }, false)?.cells;
      cells?.clearRow(cells.rows.intern(view, start, end));
    }
  }

  private destinationOf({ view, bytes }: Slab, start: number, end: number): Memstore['destinations'][number] {
    const family = end - view.getUint8(start + 2);
    return (this.destinations[this.markers.intern(view, start, end)] ??= {
      name: { table: bytes.toString('utf8', start + 3, family), family: bytes.toString('utf8', family, end) },
      target: undefined,
    });
  }

  /** A delete does not create a family. */
  private familyFor(name: FamilyName, mayCreate: boolean): MemoryFamily | undefined {
    let target = this.families.get(familyKey(name));
    if (target) return target;
    const known = this.owner.familiesOf(name.table).find(({ family }) => family === name.family);
    if (!known && !mayCreate) return undefined;
    target = new MemoryFamily(name, known?.options ?? DEFAULT_FAMILY_OPTIONS, this.newestTime, (row, qualifier) => this.owner.onIgnored(name, row, qualifier));
    this.families.set(familyKey(name), target);
    this.owner.onNewFamily?.(target);
    return target;
  }
}
