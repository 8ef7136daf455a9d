// A planned flow, ready to run.
import { EventEmitter } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { diskError } from '../base/disk.js';
import { checkOptions } from '../base/options.js';
import { COMMIT_CHECKS, type CommitOptions } from '../load/options.js';
import { FlowRun, type FlowEvents, type FlowSetup, type RunResult } from './engine/flow-run.js';
import { toDot } from './plan/dot.js';
import { infoOf, type StepInfo } from './plan/plan.js';
import type { Properties } from './properties.js';

/** Those of a load. A dry run goes through every step, and changes no sink. */
export type RunOptions = CommitOptions;

export class Flow extends EventEmitter<FlowEvents> {
  private readonly setup: FlowSetup;
  private running: AbortController | undefined;

  /** @internal */
  constructor(setup: FlowSetup) {
    super();
    this.setup = setup;
  }

  get name(): string {
    return this.setup.plan.name;
  }

  get properties(): Properties {
    return this.setup.plan.properties;
  }

  /** The plan. */
  get steps(): StepInfo[] {
    return this.setup.plan.steps.map(infoOf);
  }

  /** The names of the tables that it writes. */
  get tables(): string[] {
    return [...new Set(this.setup.plan.tableSinks.map(({ tap }) => tap.table))];
  }

  toDot(): string {
    return toDot(this.setup.plan);
  }

  /** Writes the plan for Graphviz. */
  async writeDot(path: string): Promise<void> {
    await writeFile(path, this.toDot()).catch((error: unknown) => Promise.reject(diskError(error, 'write', path)));
  }

  /** Resolves once every sink has its output. If it rejects before the load's commit, no sink has changed. */
  async run(options: RunOptions = {}): Promise<RunResult> {
    checkOptions('run', options, COMMIT_CHECKS);
    if (this.running) throw new TypeError('This flow is running already.');
    this.running = new AbortController();
    const signal = AbortSignal.any([this.running.signal, ...(options.signal ? [options.signal] : [])]);
    let result: RunResult;
    try {
      this.emit('start');
      result = await new FlowRun(this.setup, this, { ...options, signal }).run();
    } catch (error) {
      this.emit('failure', error);
      throw error;
    } finally {
      this.running = undefined;
    }
    this.emit('complete', result);
    return result;
  }

  /** Stops the run, if there is one. Its promise rejects with the reason once all its tasks have ended. */
  cancel(reason?: unknown): void {
    this.running?.abort(reason);
  }
}
