// Seeded randomness, and the knobs by which the environment asks for longer runs.

/** SUMSTONE_TEST_EFFORT=10 runs ten times the seeds. SUMSTONE_TEST_SEED says which is the first, to repeat a failure. */
export function seeds(count) {
  const first = Number(process.env.SUMSTONE_TEST_SEED ?? 1);
  return Array.from({ length: Math.ceil(count * Number(process.env.SUMSTONE_TEST_EFFORT ?? 1)) }, (_, index) => first + index);
}

/** Runs the check once for each seed, as one test that names the seed which failed. */
export function forSeeds(t, name, count, check) {
  t.test(name, async (t) => {
    for (const seed of seeds(count)) {
      try {
        await check(new Random(`${name} ${seed}`));
      } catch (error) {
        t.comment(error.stack);
        return t.fail(`with SUMSTONE_TEST_SEED=${seed}`, { diagnostic: false });
      }
    }
    t.pass(`${seeds(count).length} seeds`);
  });
}

export class Random {
  #state = 0;

  constructor(seed) {
    for (const byte of Buffer.from(String(seed))) this.#state = Math.imul(this.#state ^ byte, 0x01000193);
  }

  /** From 0 up to 1, by SplitMix32. */
  fraction() {
    let bits = (this.#state = (this.#state + 0x9e3779b9) | 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  }

  below(limit) {
    return Math.floor(this.fraction() * limit);
  }

  chance(probability) {
    return this.fraction() < probability;
  }

  pick(items) {
    return items[this.below(items.length)];
  }

  /** A key of `weights`, as likely as its value says. */
  weighted(weights) {
    let left = this.fraction() * Object.values(weights).reduce((sum, weight) => sum + weight, 0);
    return Object.keys(weights).find((key) => (left -= weights[key]) < 0);
  }

  list(count, make) {
    return Array.from({ length: count }, (_, index) => make(index));
  }

  shuffled(items) {
    const result = [...items];
    for (let end = result.length - 1; end > 0; end--) {
      const other = this.below(end + 1);
      [result[end], result[other]] = [result[other], result[end]];
    }
    return result;
  }
}
