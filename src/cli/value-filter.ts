// --min and --max. No float touches a bound or a value.
import type { TableInfo } from '../index.js';

const DECIMAL = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?$/;

export function isDecimal(text: string): boolean {
  return DECIMAL.test(text);
}

/** The bound in units of a scale, rounded towards the inside of the range: up for the least, and down for the greatest. */
function boundAt(text: string | undefined, scale: number, inward: 1 | -1): number | bigint {
  if (text === undefined) return -inward * Infinity;
  const [, sign, whole, fraction = ''] = DECIMAL.exec(text)!;
  const cut = BigInt(`${sign}0${whole}${fraction.slice(0, scale).padEnd(scale, '0')}`);
  const units = /[1-9]/.test(fraction.slice(scale)) && (sign === '-') === (inward === -1) ? cut + BigInt(inward) : cut;
  // Comparing a number with a bigint is exact, but slow.
  return Number.isSafeInteger(Number(units)) ? Number(units) : units;
}

/** Accepts the numbers from `min` to `max`, both included, and nothing that is not a number. */
export function valueFilter(min: string | undefined, max: string | undefined, { families }: TableInfo): (value: unknown) => boolean {
  const [least, most] = [boundAt(min, 0, 1), boundAt(max, 0, -1)];
  const [leastFloat, mostFloat] = [Number(min ?? -Infinity), Number(max ?? Infinity)];
  const byScale = new Map(families.filter(({ scale }) => scale > 0).map(({ scale }) => [scale, [boundAt(min, scale, 1), boundAt(max, scale, -1)]]));
  return (value) => {
    if (Number.isInteger(value) || typeof value === 'bigint') return (value as number) >= least && (value as number) <= most;
    if (typeof value === 'number') return value >= leastFloat && value <= mostFloat;
    const bounds = typeof value === 'string' && /^-?\d+\.\d+$/.test(value) && byScale.get(value.length - 1 - value.indexOf('.'));
    if (!bounds) return false;
    const digits = value.replace('.', '');
    const units = digits.length < 16 ? Number(digits) : BigInt(digits);
    return units >= bounds[0] && units <= bounds[1];
  };
}
