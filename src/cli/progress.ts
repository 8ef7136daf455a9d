import { Presets, SingleBar } from 'cli-progress';
import type { Progress } from '../index.js';
import { showBytes } from './words.js';

/** A bar on stderr for the phase that is under way. It leaves nothing on the screen. */
export class ProgressBar {
  private readonly bar = new SingleBar({ format: '{phase} {bar} {percentage}% {amount}', barsize: 30, clearOnComplete: true, linewrap: true }, Presets.shades_classic);
  private readonly counter = new SingleBar({ format: '{phase} {amount}', clearOnComplete: true, linewrap: true });
  private shown: SingleBar | undefined;

  readonly update = ({ phase, doneBytes, totalBytes }: Progress): void => {
    const bar = totalBytes ? this.bar : this.counter;
    const payload = { phase, amount: totalBytes ? `${showBytes(doneBytes)} of ${showBytes(totalBytes)}` : showBytes(doneBytes) };
    if (bar !== this.shown) {
      this.stop();
      (this.shown = bar).start(totalBytes ?? 0, doneBytes, payload);
    }
    bar.setTotal(totalBytes ?? 0);
    bar.update(doneBytes, payload);
  };

  stop(): void {
    this.shown?.stop();
    this.shown = undefined;
  }
}
