import { resized } from '../../base/bytes.js';
import { narrow, type Integer } from '../../cell/amount.js';

const CARRY_BYTES = 96;

/** Exact sums by index, in doubles. What would leave the safe integers is carried into a bigint beside them. */
export class Sums {
  /** -0 marks a sum to which nothing was added: adding any integer to it, 0 too, gives that integer. */
  small: Float64Array = new Float64Array(64).fill(-0);
  readonly carried = new Map<number, bigint>();

  get sizeBytes(): number {
    return this.small.byteLength + this.carried.size * CARRY_BYTES;
  }

  reserve(count: number): void {
    const { length } = this.small;
    if (count > length) this.small = resized(this.small, Math.max(count, length * 2)).fill(-0, length);
  }

  add(index: number, value: Integer): void {
    const sum = typeof value === 'number' ? this.small[index] + value : Infinity;
    if (Math.abs(sum) <= Number.MAX_SAFE_INTEGER) {
      this.small[index] = sum + 0;
    } else {
      this.carried.set(index, (this.carried.get(index) ?? 0n) + BigInt(value) + BigInt(this.small[index]));
      this.small[index] = 0;
    }
  }

  /** Null if nothing was added. */
  get(index: number): Integer | null {
    const small = this.small[index];
    const carried = this.carried.size > 0 ? this.carried.get(index) : undefined;
    if (carried !== undefined) return narrow(carried + BigInt(small));
    return Object.is(small, -0) ? null : small;
  }
}
