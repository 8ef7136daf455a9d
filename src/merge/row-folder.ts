import { resized } from '../base/bytes.js';
import type { CellBatch } from '../cell/batch.js';
import { COMPOUND } from '../cell/column.js';
import { Fold, type FoldRules, type Mishap } from '../cell/fold.js';

/**
 * Folds the cells that several runs have for one row. Each qualifier has a slot of its own, so cells are added in
 * the order that they come, with no comparisons, and a bit set then gives the slots back in order.
 */
export class RowFolder {
  readonly fold: Fold;
  /** A bit for each slot in use. */
  private used = new Int32Array(1);
  /** The words of `used` that are not zero, so that a narrow row among many qualifiers costs no search. */
  private usedWords = new Int32Array(1);
  private usedWordCount = 0;

  constructor(rules: FoldRules, onMishap: (rank: number, mishap: Mishap) => void) {
    this.fold = new Fold(rules, onMishap);
  }

  reserve(qualifierCount: number): void {
    this.fold.reserve(qualifierCount);
    const words = (qualifierCount + 31) >> 5;
    if (words <= this.used.length) return;
    this.used = resized(this.used, words);
    this.usedWords = resized(this.usedWords, words);
  }

  /** Folds in cells that are newer than those added so far. */
  add(batch: CellBatch, first: number, end: number, unionRanks: Int32Array): void {
    const { ranks, kinds, values, times } = batch;
    const { fold, used } = this;
    for (let cell = first; cell < end; cell++) {
      const rank = unionRanks[ranks[cell]];
      const word = rank >> 5;
      if (used[word] === 0) this.usedWords[this.usedWordCount++] = word;
      used[word] |= 1 << rank;
      const kind = kinds[cell];
      if (kind === COMPOUND) fold.addColumn(rank, batch.columns[values[cell]]);
      else fold.add(rank, kind, values[cell], times[cell]);
    }
  }

  /** Moves the folded cells to the batch, in order. */
  takeAll(output: CellBatch): void {
    const { fold, used, usedWords, usedWordCount } = this;
    if (usedWordCount > 1) sortStart(usedWords, usedWordCount);
    for (let index = 0; index < usedWordCount; index++) {
      const word = usedWords[index];
      for (let bits = used[word]; bits !== 0; bits &= (bits - 1) | 0) {
        const rank = (word << 5) + 31 - Math.clz32(bits & (0 - bits));
        fold.take(rank, rank, output);
      }
      used[word] = 0;
    }
    this.usedWordCount = 0;
  }
}

/** A call into the built-in sort costs more than sorting a few numbers by insertion. */
function sortStart(numbers: Int32Array, count: number): void {
  if (count > 32) {
    numbers.subarray(0, count).sort();
    return;
  }
  for (let index = 1; index < count; index++) {
    const number = numbers[index];
    let place = index;
    for (; place > 0 && numbers[place - 1] > number; place--) numbers[place] = numbers[place - 1];
    numbers[place] = number;
  }
}
