// Exact integers, and amounts: decimals kept as a whole number of units of 10^-scale.

/** A number while it is a safe integer, and a bigint only beyond. */
export type Integer = number | bigint;

/** As callers see it: an Integer at scale 0, and exact decimal text such as "14.99" at any other. */
export type Amount = Integer | string;

export function narrow(value: bigint): Integer {
  return value >= Number.MIN_SAFE_INTEGER && value <= Number.MAX_SAFE_INTEGER ? Number(value) : value;
}

export function addIntegers(left: Integer, right: Integer): Integer {
  if (typeof left === 'number' && typeof right === 'number' && Number.isSafeInteger(left + right)) return left + right;
  return narrow(BigInt(left) + BigInt(right));
}

export function fitsSigned64(value: Integer): boolean {
  return typeof value === 'number' || BigInt.asIntN(64, value) === value;
}

/** Why text gives no units: it is no number, it has more places than the scale, or it lies outside signed 64 bits. */
export type DecimalProblem = 'syntax' | 'places' | 'range';

const DECIMAL = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d+))?$/;
const MAX_SIGNED_64_DIGITS = 19;

/** Reads `+4`, `12.0`, `.5` or `1.2E3` as units. No float touches the value. */
export function parseUnits(text: string, scale: number): Integer | DecimalProblem {
  const units = parseDigits(text, scale, MAX_SIGNED_64_DIGITS);
  return typeof units === 'string' || fitsSigned64(units) ? units : 'range';
}

/** As `parseUnits`, for what may be a sum: digits that are written out have no limit. An exponent has, or `1e999999999` would fill the memory. */
export function parseSum(text: string, scale: number): Integer | DecimalProblem {
  return parseDigits(text, scale, Math.max(MAX_SIGNED_64_DIGITS, text.length + scale));
}

function parseDigits(text: string, scale: number, mostDigits: number): Integer | DecimalProblem {
  const match = DECIMAL.exec(text);
  if (!match) return 'syntax';
  const [, sign, whole, fraction = '', exponent = '0'] = match;
  const digits = (whole + fraction).replace(/^0+/, '');
  let significant = digits.length;
  while (digits[significant - 1] === '0') significant--;
  if (significant === 0) return 0;
  const zeros = digits.length - significant + Number(exponent) + scale - fraction.length;
  if (zeros < 0) return 'places';
  if (significant + zeros > mostDigits) return 'range';
  return narrow(BigInt(sign + digits.slice(0, significant) + '0'.repeat(zeros)));
}

/** Exact decimal text with `scale` places. */
export function formatUnits(units: Integer, scale: number): string {
  if (scale === 0) return String(units);
  const digits = String(units < 0 ? -units : units).padStart(scale + 1, '0');
  return `${units < 0 ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

export function toAmount(units: Integer, scale: number): Amount {
  return scale === 0 ? units : formatUnits(units, scale);
}

/** Adds up many integers: in a double while that is exact, carrying into a bigint when it would not be. */
export class ExactSum {
  private small = 0;
  private carried = 0n;

  add(value: Integer): void {
    if (typeof value === 'number' && Math.abs(this.small + value) <= Number.MAX_SAFE_INTEGER) this.small += value;
    else this.carried += BigInt(value);
  }

  get value(): Integer {
    return this.carried === 0n ? this.small : narrow(this.carried + BigInt(this.small));
  }
}
