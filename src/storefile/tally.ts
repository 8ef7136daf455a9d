// What a load adds, summed up. The digest is a sum of hashes of (row, qualifier, kind, value), so it comes out the
// same however the cells were ordered or divided among parts, threads and files.
import { Slab } from '../base/bytes.js';
import { hashBytes, mix, secondHalf } from '../base/hash.js';
import { ExactSum } from '../cell/amount.js';
import type { CellBatch } from '../cell/batch.js';
import { type Column, COMPOUND, packColumn } from '../cell/column.js';
import { NO_QUALIFIERS, type Qualifiers } from '../cell/qualifiers.js';

export interface Tally {
  digest: [number, number];
  /** The sum of the integer cells, in units, as decimal text. */
  total: string;
}

export function addTallies(tallies: Tally[]): Tally {
  const half = (index: number): number => tallies.reduce((sum, { digest }) => (sum + digest[index]) | 0, 0);
  return { digest: [half(0), half(1)], total: String(tallies.reduce((sum, { total }) => sum + BigInt(total), 0n)) };
}

const QUALIFIER_SEED = 0x5bd1e995;

/** Returns one half of the hash, as `hashBytes` does. */
function hashColumn(column: Column): number {
  const packed = Slab.of(packColumn(column));
  return hashBytes(packed.view, 0, packed.length, 0);
}

export class TallyBuilder {
  private readonly digest = new Int32Array(2);
  private readonly total = new ExactSum();
  private qualifiers: Qualifiers = NO_QUALIFIERS;
  private qualifierHashes = new Int32Array(0);

  /** Every row has a cell, as in a load. `rowHashes` has both halves of the hash of each row of the batch, from `firstHash` on. */
  add(batch: CellBatch, rowHashes: Int32Array, firstHash: number): void {
    if (batch.qualifiers !== this.qualifiers) this.hashQualifiers(batch.qualifiers);
    const { cellOffsets, ranks, kinds, values, cellCount } = batch;
    const { qualifierHashes, digest } = this;
    let firstSum = digest[0];
    let secondSum = digest[1];
    // One flat loop that steps to the next row by arithmetic: a loop for each row would be mispredicted at its end.
    for (let row = 0, cell = 0; cell < cellCount; cell++) {
      row = (row + ((cellOffsets[row + 1] - cell - 1) >>> 31)) | 0;
      const kind = kinds[cell];
      const value = values[cell];
      let low = value | 0;
      // The bits above the low 32, which for most values are none.
      let high = low === value ? 0 : ((value - low) * 2 ** -32) | 0;
      if (kind === COMPOUND) {
        low = hashColumn(batch.columns[value]);
        high = secondHalf[0];
      }
      const rest = ((high << 2) + kind) | 0;
      const rowAt = (firstHash + (row << 1)) | 0;
      const qualifierAt = ranks[cell] << 1;
      const first = mix(((rowHashes[rowAt] ^ qualifierHashes[qualifierAt]) + Math.imul(low, 0x9e3779b1) + Math.imul(rest, 0x85ebca77)) | 0);
      firstSum = (firstSum + first) | 0;
      secondSum = (secondSum + mix(((rowHashes[rowAt | 1] ^ qualifierHashes[qualifierAt | 1]) + first + rest) | 0)) | 0;
    }
    digest[0] = firstSum;
    digest[1] = secondSum;
    this.total.add(batch.sumOf(0, cellCount) ?? 0);
  }

  private hashQualifiers(qualifiers: Qualifiers): void {
    const { slab, offsets, count } = (this.qualifiers = qualifiers);
    this.qualifierHashes = new Int32Array(2 * count);
    for (let rank = 0; rank < count; rank++) {
      this.qualifierHashes[2 * rank] = hashBytes(slab.view, offsets[rank], offsets[rank + 1], QUALIFIER_SEED);
      this.qualifierHashes[2 * rank + 1] = secondHalf[0];
    }
  }

  finish(): Tally {
    return { digest: [this.digest[0], this.digest[1]], total: String(this.total.value) };
  }
}
