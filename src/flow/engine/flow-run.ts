// One run of a flow, from the driver's side: find the input, let the load decide what is new, run the steps, commit.
import type { EventEmitter } from 'node:events';
import { compareNames } from '../../base/names.js';
import type { Progress } from '../../base/options.js';
import type { InputFile } from '../../input/index.js';
import type { CommitOptions, Receipt } from '../../load/options.js';
import type { LoadSource, Produced } from '../../load/source.js';
import { open, Store } from '../../store/store.js';
import type { Pipe } from '../pipe.js';
import { infoOf, readingOf, type Plan, type StepInfo } from '../plan/plan.js';
import { bottleneckOf, summarize, type RunReport, type StepReport } from '../report.js';
import { pathOfStore, type StoreReference } from '../sinks.js';
import { Job, type Recipe, type Target } from '../step/job.js';
import { Delivery } from './deliver.js';
import type { Engine, Execution, Outcome } from './engine.js';
import { FlowInputs } from './flow-inputs.js';
import { Scratch } from './scratch.js';
import { settingsOfFlow } from './settings.js';
import { targetsOf } from './tables.js';

export interface FlowSetup {
  plan: Plan;
  recipe: Recipe | undefined;
  engine: Engine;
  sideFiles: Map<string, string>;
  /** The store that a module was given, of which its sinks know only the path. */
  store: StoreReference | undefined;
}

export interface RunResult extends RunReport {
  /** Of the load, if the flow has a table sink. */
  receipt?: Receipt;
}

export interface FlowEvents {
  start: [];
  stepStart: [step: StepInfo];
  progress: [step: StepInfo, progress: Progress];
  /** A step has ended. */
  step: [report: StepReport];
  complete: [result: RunResult];
  /** Cancelling is one too. Temporary files are gone by then. */
  failure: [error: unknown];
}

export class FlowRun {
  private readonly setup: FlowSetup;
  private readonly events: EventEmitter<FlowEvents>;
  private readonly options: CommitOptions & { signal: AbortSignal };
  private readonly delivery: Delivery;
  private readonly inputs: FlowInputs;
  private steps: StepReport[] = [];

  constructor(setup: FlowSetup, events: EventEmitter<FlowEvents>, options: CommitOptions & { signal: AbortSignal }) {
    this.setup = setup;
    this.events = events;
    this.options = options;
    this.delivery = new Delivery(setup.plan);
    this.inputs = new FlowInputs(setup.plan);
  }

  async run(): Promise<RunResult> {
    const { plan, engine } = this.setup;
    const start = performance.now();
    this.options.signal.throwIfAborted();
    try {
      const receipt = plan.tableSinks.length > 0 ? await this.load() : await this.runWithoutTables();
      await this.delivery.commit();
      const report = { name: plan.name, engine: engine.name, steps: this.steps, bottleneck: bottleneckOf(this.steps), milliseconds: performance.now() - start };
      return receipt ? { ...report, receipt } : report;
    } finally {
      this.delivery.discard();
      this.inputs.close();
    }
  }

  private async runWithoutTables(): Promise<undefined> {
    await this.inputs.prepare(this.options.signal);
    await this.execute(this.inputs.counted, [], undefined);
    this.options.signal.throwIfAborted();
    return undefined;
  }

  private async load(): Promise<Receipt> {
    const { inputs, options, setup: { plan } } = this;
    const { store: named } = plan.tableSinks[0].tap;
    const given = this.setup.store && pathOfStore(this.setup.store) === named ? this.setup.store : named;
    if (options.id === undefined && !options.dryRun && !inputs.areAllFiles) {
      throw new TypeError('A flow into tables needs an id (--id) unless it reads only files, so that a retry is not counted twice.');
    }
    // A shared handle takes the lock only to commit, and hands the commit over if another process has it.
    const store = typeof given === 'string' ? await open(given, { shared: true }) : given;
    try {
      const session = Store.sessionOf(store);
      return await session.load(async () => {
        const targets = targetsOf(plan, (table) => session.scalesOf(table), options.replace);
        await inputs.prepare(options.signal);
        return this.loadSource(targets);
      }, options);
    } finally {
      if (store !== given) await store.close();
    }
  }

  private loadSource(targets: Target[]): LoadSource {
    const { plan, recipe } = this.setup;
    const familyOf = (pipe: Pipe): string => targets.find(({ channels }) => channels.includes(plan.channelOf(pipe)))!.family;
    const sinks = plan.tableSinks.map(({ pipe, tap }) => ({ table: tap.table, family: familyOf(pipe), ...tap.mapping }));
    sinks.sort((left, right) => compareNames(JSON.stringify(left), JSON.stringify(right)));
    const zone = recipe?.kind === 'rollup' && recipe.options.zone !== 'UTC' ? recipe.options.zone : undefined;
    return {
      tables: [...new Set(sinks.map(({ table }) => table))],
      files: this.inputs.counted,
      // Not the flow's code: a folder may go on growing after that was changed.
      mapping: JSON.parse(JSON.stringify({ flow: plan.name, zone, sinks })),
      settings: settingsOfFlow(plan, this.inputs.lookups, this.setup.sideFiles),
      produce: async (files, { folder }) => this.produced(files, await this.execute(files, targets, folder)),
    };
  }

  private produced(files: readonly InputFile[], { outputs, summaries }: Outcome): Produced {
    const { steps } = this.setup.plan;
    const fromDriver = this.steps.filter(({ number }) => {
      const reading = readingOf(steps[number - 1]);
      return reading?.kind === 'driver' && !reading.isLookup;
    });
    const read = this.inputs.factsOf(files, summaries);
    return { ...read, outputs, records: fromDriver.reduce((sum, { recordsIn }) => sum + recordsIn, read.records) };
  }

  private async execute(files: readonly InputFile[], targets: Target[], staging: string | undefined): Promise<Outcome> {
    const { plan, recipe, engine, sideFiles } = this.setup;
    const { properties, outline } = plan;
    const { buckets, tasksAtOnce } = engine.shapeOf(plan);
    const taskMemoryBytes = properties.setting('memory') / tasksAtOnce;
    const job = new Job(plan, { recipe, outline, properties: properties.toMap(), sideFiles, targets, inputs: this.inputs.origins, buckets, taskMemoryBytes });
    const reads = this.inputs.readsOf(files);
    this.delivery.check();
    const scratch = new Scratch(properties.temporaryFolder);
    try {
      const outcome = await engine.execute({ job, reads, scratch: scratch.path, staging: staging ?? scratch.path, ...this.watchers() });
      if (!this.options.dryRun) await this.delivery.prepare(outcome.blocksOf);
      return outcome;
    } finally {
      await scratch.remove();
    }
  }

  private watchers(): Pick<Execution, 'signal' | 'started' | 'advanced' | 'finished'> {
    const { events, options: { signal, onProgress } } = this;
    let stepStart = 0;
    this.steps = [];
    return {
      signal,
      started(step) {
        stepStart = performance.now();
        events.emit('stepStart', infoOf(step));
      },
      advanced(step, progress) {
        onProgress?.(progress);
        events.emit('progress', infoOf(step), progress);
      },
      finished: (step, tasks) => {
        this.steps.push(summarize(infoOf(step), tasks, performance.now() - stepStart));
        events.emit('step', this.steps.at(-1)!);
      },
    };
  }
}
