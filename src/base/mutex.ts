/** Runs asynchronous work one piece at a time, in call order. */
export class Mutex {
  private last: Promise<unknown> = Promise.resolve();

  run<Result>(work: () => Promise<Result> | Result): Promise<Result> {
    const result = this.last.then(work);
    this.last = result.catch(() => undefined);
    return result;
  }

  /** Resolves when all the work given so far has ended, well or not. */
  async idle(): Promise<void> {
    await this.last;
  }
}

/** Like Promise.all, but waits for every promise before it fails, so that no work outlives the call. */
export async function allEnded<Result>(promises: Promise<Result>[]): Promise<Result[]> {
  await Promise.allSettled(promises);
  return Promise.all(promises);
}
