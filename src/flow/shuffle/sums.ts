import { narrow, type Integer } from '../../cell/amount.js';

const CARRY_BYTES = 96;

/** A copy of the first `used` elements, with much more room. Memory costs nothing until it is written, and copying writes it. */
export function grown<Numbers extends Int32Array | Float64Array>(array: Numbers, used: number, leastLength: number): Numbers {
  const larger = new (array.constructor as new (length: number) => Numbers)(Math.max(leastLength, 4 * array.length));
  larger.set(array.subarray(0, used));
  return larger;
}

/** Exact sums by index, in doubles. What would leave the safe integers is carried into a bigint beside them. */
export class Sums {
  /** -0 marks a sum to which nothing was added: adding any integer to it, 0 too, gives that integer. */
  small: Float64Array = new Float64Array(0);
  readonly carried = new Map<number, bigint>();
  private count = 0;

  get sizeBytes(): number {
    return 12 * this.count + this.carried.size * CARRY_BYTES;
  }

  reserve(count: number): void {
    if (count > this.small.length) this.small = grown(this.small, this.count, count);
    while (this.count < count) this.small[this.count++] = -0;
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
