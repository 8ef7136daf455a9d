// --min and --max. No float touches a bound or a value.
import { MAX_SCALE } from '../base/limits.js';
import { isAmount, unitsOf } from '../export/amounts.js';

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
export function valueFilter(min: string | undefined, max: string | undefined): (value: unknown, scale: number) => boolean {
  const byScale = Array.from({ length: MAX_SCALE + 1 }, (_, scale) => ({ least: boundAt(min, scale, 1), most: boundAt(max, scale, -1) }));
  const [leastFloat, mostFloat] = [Number(min ?? -Infinity), Number(max ?? Infinity)];
  return (value, scale) => {
    if (!isAmount(value, scale)) return typeof value === 'number' && value >= leastFloat && value <= mostFloat;
    const units = scale === 0 ? (value as number | bigint) : unitsOf(value as string);
    return units >= byScale[scale].least && units <= byScale[scale].most;
  };
}
