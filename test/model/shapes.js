// What a random history is made of: its keys, its values, and how often it takes each kind of step.
import { AWKWARD_KEYS } from '../support/keys.js';

export const TABLES = ['t', 'u'];
export const FAMILIES = ['c', 'c2', 'd'];

const LARGE = [2n ** 31n, 2n ** 32n + 1n, 2n ** 52n, 2n ** 53n - 1n, 2n ** 53n, 2n ** 53n + 1n, 2n ** 62n, 2n ** 63n - 1n];
const OTHERS = ['abc', '', '12345678', 'é'.repeat(40), 1.5, 1e300, true, null, Buffer.of(), Buffer.of(1, 2, 3), [1, 'x'], { a: { b: 2 } }, new Date(86_400_000), new Map([[1, 2]])];

export function randomInteger(random, rareShare) {
  if (random.chance(rareShare)) return random.chance(0.05) ? -(2n ** 63n) : random.pick(LARGE) * random.pick([1n, 1n, -1n]);
  return BigInt(random.chance(0.9) ? random.below(9) - 2 : random.below(2 ** random.below(30)));
}

export function randomValue(random, rareShare) {
  if (!random.chance(2 * rareShare)) return randomInteger(random, rareShare);
  return { other: random.chance(0.03) ? 'long '.repeat(4000) : random.pick(OTHERS) };
}

const STEPS = {
  write: 20, batch: 6, burst: 4, load: 14, repeat: 1, unload: 5, replace: 3, expire: 2, configure: 2, tick: 12, turnBack: 1, skipDays: 1,
  flush: 8, minor: 3, mergeAny: 8, major: 3, compactMeanwhile: 2, reopen: 3, snapshot: 2, backup: 1,
};

/** A few keys, so that writes meet each other all the time. */
export function crowded(random) {
  const rows = random.list(1 + random.below(5), () => random.pick(AWKWARD_KEYS));
  const qualifiers = random.list(1 + random.below(4), () => random.pick(AWKWARD_KEYS));
  const [tables, families] = [TABLES, FAMILIES].map((names) => names.slice(0, 1 + random.below(names.length)));
  // Leaving some kinds of step out lets the others build deep states, such as a long history under one run.
  const weights = Object.fromEntries(Object.entries(STEPS).map(([name, weight]) => [name, weight * random.pick([0, 1, 1, 1, 3])]));
  return {
    tables, families, weights, steps: 70, checkShare: 0.5, rareShare: 0.12, mostCells: 6, isEachWriteLater: false,
    place: () => ({ row: random.pick(rows), qualifier: random.pick(qualifiers) }),
  };
}

const BULK = { tables: ['t'], steps: 16, checkShare: 0.2, weights: { ...STEPS, write: 3, batch: 8, burst: 8, load: 16, tick: 4, major: 1 } };

/** Thousands of rows with a few columns each, which make files of many blocks. */
export function tall(random) {
  const stem = random.pick(['', '/blog/2027/', 'p'.repeat(300)]);
  const columnCount = random.pick([1, 3, 40]);
  const row = () => (random.chance(0.01) ? random.pick(AWKWARD_KEYS) : `${stem}${random.below(40)}\0${random.below(4000 / columnCount / 20)}`);
  return {
    ...BULK, families: FAMILIES.slice(0, 1 + random.below(2)), rareShare: random.pick([0, 0.01]), mostCells: 5000, isEachWriteLater: false,
    place: () => ({ row: row(), qualifier: `q${random.below(columnCount)}` }),
  };
}

/** A few rows that span blocks, among narrow ones. */
export function wide(random) {
  const row = () => (random.chance(0.9) ? random.pick(['', 'm', 'm\0']) : random.pick(AWKWARD_KEYS));
  return {
    ...BULK, families: FAMILIES.slice(0, 1 + random.below(2)), rareShare: random.pick([0, 0.01]), mostCells: 9000, isEachWriteLater: false,
    place: () => ({ row: row(), qualifier: random.chance(0.01) ? random.pick(AWKWARD_KEYS) : `day${random.below(4000)}` }),
  };
}

/** More qualifiers, and more times, than one dictionary of a file holds. */
export function varied(random) {
  return {
    tables: ['t'], families: ['c'], steps: 7, checkShare: 0, rareShare: 0.001, mostCells: 30_000, leastCells: 20_000, isEachWriteLater: true,
    weights: { burst: 4, load: 2, flush: 2, minor: 2, unload: 1 },
    place: () => ({ row: `r${random.below(random.chance(0.5) ? 2 : 500)}`, qualifier: `q${random.below(60_000)}` }),
  };
}
