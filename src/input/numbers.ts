// Numbers as people write them. Plain digits never come here: measures.ts reads those.
import { MAX_SCALE } from '../base/limits.js';
import { parseUnits, type Integer } from '../cell/amount.js';
import { NULL_TEXT } from './record-batch.js';

/** Grouping that cannot be a decimal mark: there are two such marks, or a real one follows, or no locale uses it as one. */
const GROUPED = /^([+-]?[1-9]\d{0,2}(?:([,.'’ \u00a0\u202f])\d{3})(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?$/;
const DECIMAL_COMMA = /^[+-]?\d+,\d+$/;
const ONE_MARK = /^[+-]?[1-9]\d{0,2}[.,]\d{3}$/;

export function isNullMeasure(text: string): boolean {
  return text === NULL_TEXT || text === 'None' || text.trim() === '';
}

/** Whether the text is meant as a number, even one that will be refused. Such a field is no header. */
export function looksNumeric(text: string): boolean {
  return /^[\s+\-−($€£]*\.?\d[\d.,'’\s]*(?:e[+-]?\d+)?[\s%)$€£-]*$|^[+-]?(?:nan|inf|infinity)$/i.test(text.slice(0, 100));
}

/** Returns units, or the end of a sentence that says why there are none. `dotMayGroup` is for files from where 1.000 is a thousand. */
export function readNumber(written: string, scale: number, dotMayGroup: boolean): Integer | { fault: string } {
  let text = written.trim().replace('−', '-');
  if (ONE_MARK.test(text)) {
    if (text.includes(',') || (dotMayGroup && scale < 3)) {
      return { fault: 'where the mark could be a thousands separator or a decimal point. Write numbers without thousands separators' };
    }
  } else if (DECIMAL_COMMA.test(text)) text = text.replace(',', '.');
  else text = text.replace(GROUPED, (_, whole: string, mark: string, fraction = '') => `${whole.replaceAll(mark, '')}.${fraction}`);
  const units = parseUnits(text, scale);
  if (typeof units !== 'string') return units;
  if (units === 'syntax') return { fault: `not a number${/^".*"$/.test(text) ? '. For quoted fields use --format csv' : ''}` };
  if (units === 'range') return { fault: `which does not fit in a signed 64-bit integer${scale > 0 ? ` at scale ${scale}` : ''}` };
  if (scale > 0) return { fault: `which has more decimal places than the scale of ${scale}. Round it, or use a larger --scale in a new family` };
  const places = Math.max(2, Math.min(/\.(\d*)/.exec(text)?.[1].length ?? 0, MAX_SCALE));
  return { fault: `not an integer. Use --scale ${places} for decimals${ONE_MARK.test(text) ? ', or remove the dot if it is a thousands separator' : ''}` };
}
