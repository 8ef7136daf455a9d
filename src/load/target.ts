// Which family a load writes, and at what scale.
import { StoreError } from '../base/errors.js';
import { checkFamilyName } from '../base/names.js';
import { type FamilyName, showFamily } from '../cell/family-options.js';
import type { FamilyScales } from './source.js';

export const DEFAULT_FAMILY = 'c';

export function chooseFamily(table: string, given: string | undefined, known: FamilyScales): string {
  if (given === undefined && known.size > 0 && !known.has(DEFAULT_FAMILY)) {
    const names = [...known.keys()].map((name) => JSON.stringify(name)).join(', ');
    throw new StoreError('BAD_INPUT', `Table ${JSON.stringify(table)} has no family "${DEFAULT_FAMILY}", only ${names}. Name one with --family.`);
  }
  const family = given ?? DEFAULT_FAMILY;
  checkFamilyName(family);
  return family;
}

export function wrongScale(name: FamilyName, scale: number, givenScale: number): StoreError {
  return new StoreError('BAD_INPUT', `The ${showFamily(name)} has scale ${scale}, not ${givenScale}. Leave the scale out, or use another family.`);
}

/** A replacement may take back the very load that fixed the scale, so its scale is judged when it commits. */
export function chooseScale(name: FamilyName, { scale, replace }: { scale?: number; replace?: boolean }, known: FamilyScales): number {
  const fixed = known.get(name.family);
  if (fixed !== undefined && scale !== undefined && scale !== fixed && !replace) throw wrongScale(name, fixed, scale);
  return scale ?? fixed ?? 0;
}
