import { describe } from './options.js';

/** Whole milliseconds that never go back, whatever the source does. */
export class Clock {
  /** The latest time that was given out or seen. */
  latest = 0;
  private readonly source: () => number;

  constructor(source: () => number) {
    this.source = source;
  }

  now(): number {
    const time = this.source();
    if (!Number.isSafeInteger(Math.floor(time))) throw new TypeError(`The clock must give milliseconds, and it gave ${describe(time)}.`);
    return this.advanceTo(Math.floor(time));
  }

  advanceTo(time: number): number {
    return (this.latest = Math.max(this.latest, time));
  }
}
