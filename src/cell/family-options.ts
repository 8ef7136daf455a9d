import type { Retention } from './column.js';

export interface FamilyOptions {
  /** How many Puts of a column are kept. */
  maxVersions: number;
  /** How long a version lives after its last write. Null for ever. */
  ttlSeconds: number | null;
  /** Decimal places of the family's amounts. */
  scale: number;
}

export const DEFAULT_FAMILY_OPTIONS: FamilyOptions = { maxVersions: 1, ttlSeconds: null, scale: 0 };

export function retentionOf({ maxVersions, ttlSeconds }: FamilyOptions): Retention {
  return { maxVersions, ttlMilliseconds: (ttlSeconds ?? Infinity) * 1000 };
}

export interface FamilyName {
  table: string;
  family: string;
}

/** A family's name cannot have a colon, so this is unique. */
export function familyKey({ table, family }: FamilyName): string {
  return `${family}:${table}`;
}

export function showFamily({ table, family }: FamilyName): string {
  return `family ${JSON.stringify(family)} of table ${JSON.stringify(table)}`;
}
