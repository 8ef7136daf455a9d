// Random histories against an eager replay. No option may change an answer.
import t from 'tap';
import { skipSyncs } from '../support/folders.js';
import { forSeeds } from '../support/random.js';
import { History } from './history.js';
import { crowded, tall, varied, wide } from './shapes.js';

skipSyncs();

const SMALL_OPTIONS = [
  { autoCompact: false },
  { autoCompact: true, memoryBytes: 1024, cacheBytes: 0, rowMemoryBytes: 0 },
  { autoCompact: true, cacheBytes: 2000, rowMemoryBytes: 400 },
];

const BULK_OPTIONS = [
  { autoCompact: false, cacheBytes: 30_000 },
  { autoCompact: true, rowMemoryBytes: 100_000 },
  { autoCompact: true, memoryBytes: 300_000, cacheBytes: 0 },
];

forSeeds(t, 'a few keys, under each set of options', 4, async (random) => {
  const seed = random.fraction();
  for (const options of SMALL_OPTIONS) await new History(seed, crowded, options).run();
});

forSeeds(t, 'files of many blocks', 1, (random) => new History(random.fraction(), tall, random.pick(BULK_OPTIONS)).run());
forSeeds(t, 'rows wider than a block', 1, (random) => new History(random.fraction(), wide, random.pick(BULK_OPTIONS)).run());
forSeeds(t, 'more qualifiers and times than a dictionary holds', 0.5, (random) => new History(random.fraction(), varied, { rowMemoryBytes: 1 << 20 }).run());
