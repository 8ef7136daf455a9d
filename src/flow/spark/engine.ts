// The Spark engine. Spark schedules, retries and shuffles; Node does each task's work, with the local engine's code.
// The inputs and the run's folder must be at the same paths on every executor, as for any file: path in Spark.
import { appendFileSync, closeSync, copyFileSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { serialize } from 'node:v8';
import { makeFolder } from '../../base/disk.js';
import { StoreError, unpackError } from '../../base/errors.js';
import { shellWord } from '../../base/names.js';
import { inlineContext } from '../../base/threads.js';
import { divide, weightOfInput } from '../../input/divide.js';
import { nameOf, type RecordPlan } from '../../input/index.js';
import type { Split } from '../../input/part.js';
import type { Engine, Execution, Outcome } from '../engine/engine.js';
import { bundleForSpark } from '../module.js';
import { describeStep, readingOf, type Plan, type Step } from '../plan/plan.js';
import { Collector } from './collector.js';
import { FAILURE_FILE, JOB_FILE, shareFile, SparkTask, TASK_FILE, taskCommand, type ShareOrder } from './executor.js';
import { findSpark, runScript } from './launch.js';
import { doneLine, scriptOf, type ScriptStep } from './script.js';

/** Spark deals buckets to reducers by a hash, so it takes many of them to come out even. */
const LEAST_BUCKETS = 256;
const BUCKETS_A_REDUCER = 16;
const HADOOP_GLOB = /[*?[\]{}\\]/;
const FAILURE_NAME = new RegExp(`^${FAILURE_FILE}[0-9a-f]+$`);

/** What counting right depends on. These win over the user's. */
const FIXED_PROPERTIES = {
  // By default, a task whose program fails late passes for a success.
  'spark.sql.scriptTransformation.exitTimeoutInSeconds': '86400',
  // With version 2, a failed attempt can leave its files among the committed ones.
  'spark.hadoop.mapreduce.fileoutputcommitter.algorithm.version': '1',
  'spark.sql.files.ignoreMissingFiles': 'false',
  'spark.sql.files.ignoreCorruptFiles': 'false',
  'spark.sql.catalogImplementation': 'in-memory',
  'spark.sql.variable.substitute': 'false',
  'spark.sql.parser.escapedStringLiterals': 'false',
};

export class SparkEngine implements Engine {
  readonly name = 'spark';

  shapeOf({ properties }: Plan): { buckets: number; tasksAtOnce: number } {
    return { buckets: Math.max(LEAST_BUCKETS, (properties.setting('reducers') ?? 0) * BUCKETS_A_REDUCER), tasksAtOnce: 1 };
  }

  execute(execution: Execution): Promise<Outcome> {
    return new SparkRun(execution).run();
  }
}

class SparkRun {
  private readonly execution: Execution;
  private readonly folder: string;
  private readonly collector: Collector;
  /** With no reducers, the map tasks write the store files. */
  private readonly steps: Step[];

  constructor(execution: Execution) {
    const { plan } = execution.job;
    this.execution = execution;
    this.folder = execution.scratch;
    this.collector = new Collector(execution, join(this.folder, 'tables'));
    this.steps = plan.steps.filter(({ kind }) => kind !== 'write' || plan.properties.setting('reducers') !== 0);
  }

  async run(): Promise<Outcome> {
    const { job: { plan, spec } } = this.execution;
    const program = findSpark();
    if (HADOOP_GLOB.test(this.folder)) {
      throw new StoreError('BAD_INPUT', `Spark would read the folder ${this.folder} as a pattern. Set sumstone.tmp to a path without * ? [ ] { } or \\.`);
    }
    this.save(TASK_FILE, await bundleForSpark(spec.recipe?.kind === 'module' ? spec.recipe.path : undefined));
    this.save(JOB_FILE, serialize({ ...spec, sideFiles: this.copySideFiles() }));
    const scriptSteps: ScriptStep[] = [];
    for (const step of this.steps) scriptSteps.push(await this.prepare(step));
    await this.launch(program, this.save('flow.sql', scriptOf(scriptSteps, plan.properties.setting('reducers'))));
    return this.collector.outcome();
  }

  private save(name: string, content: string | Uint8Array): string {
    writeFileSync(join(this.folder, name), content);
    return join(this.folder, name);
  }

  private copySideFiles(): Map<string, string> {
    const folder = join(this.folder, 'side');
    makeFolder(folder);
    return new Map([...this.execution.job.spec.sideFiles].map(([name, path]) => {
      copyFileSync(path, join(folder, name));
      return [name, join(folder, name)];
    }));
  }

  private async prepare(step: Step): Promise<ScriptStep> {
    const { job: { plan }, reads, signal } = this.execution;
    const { number } = step;
    const command = taskCommand(plan.properties.setting('node'), this.folder, number);
    const reading = readingOf(step);
    if (!reading) return { number, command, input: { steps: step.after, channels: plan.channelsInto(step) } };
    if (reading.kind === 'files') return { number, command, input: { shares: this.saveShares(step, reads.get(step)!) } };
    // Only the driver has these records, so it runs the step, and Spark's task merely hands the lines in.
    const path = join(this.folder, `lines-${number}`);
    const descriptor = openSync(path, 'w');
    try {
      const task = new SparkTask(this.execution.job, step, this.folder, inlineContext({ signal }), (line) => appendFileSync(descriptor, line, 'latin1'));
      await task.finish(await task.process({ driver: { signal, folder: this.folder } }));
    } finally {
      closeSync(descriptor);
    }
    return { number, command: `cat ${shellWord(path)}`, input: { shares: 1 } };
  }

  /** CSV files stay whole, since only a reader that started at the top knows whether a line break lies inside quotes. */
  private saveShares(step: Step, plan: RecordPlan): number {
    const stream = plan.parts.find(({ file }) => file.isStream);
    if (stream) throw new StoreError('BAD_INPUT', `Spark's executors cannot read ${nameOf(stream.file)}. Save it as a file, or use the local engine.`);
    const weight = weightOfInput(plan);
    const shares = divide(plan, Math.max(1, Math.ceil(weight / this.execution.job.plan.properties.setting('split'))), false);
    const anywhere = ({ part, ...range }: Split): Split => ({ ...range, part: { ...part, file: { ...part.file, path: part.file.realPath } } });
    for (const [index, splits] of shares.entries()) {
      this.save(shareFile(step.number, index), serialize({ plan: { ...plan, parts: [] }, splits: splits.map(anywhere) } satisfies ShareOrder));
    }
    this.collector.expectShares(step, shares);
    return shares.length;
  }

  private sparkProperties(): Map<string, string> {
    const { name, properties } = this.execution.job.plan;
    const given = [...properties.toMap()].filter(([key]) => key.startsWith('spark.'));
    const warehouse = `file:${join(this.folder, 'tables')}`;
    return new Map([['spark.app.name', `sumstone ${name}`], ...given, ...Object.entries(FIXED_PROPERTIES), ['spark.sql.warehouse.dir', warehouse]]);
  }

  /** The script prints a line as each step ends, and Spark goes on to the next at once. */
  private async launch(program: string, scriptPath: string): Promise<void> {
    const { execution, steps } = this;
    const fault = new AbortController();
    const signal = AbortSignal.any([execution.signal, fault.signal]);
    let done = -1;
    let collecting = Promise.resolve();
    const onLine = (line: string): void => {
      if (line !== doneLine(steps[done]?.number ?? 0)) return;
      const [step, next] = [steps[done++], steps[done]];
      collecting = collecting.then(async () => {
        signal.throwIfAborted();
        if (step) execution.finished(step, await this.collector.collect(step));
        if (next) execution.started(next);
      }).catch((error: unknown) => fault.abort(error));
    };
    // Spark logs the failures that it retries too. The one that counts is the one that it quotes as it gives up.
    let isAborted = false;
    let failureFile: string | undefined;
    const onErrorLine = (line: string): void => {
      isAborted ||= line.includes('Job aborted due to stage failure');
      if (isAborted) failureFile ??= FAILURE_NAME.exec(line)?.[0];
    };
    const failure = await runScript(program, scriptPath, this.sparkProperties(), { signal, onLine, onErrorLine }).finally(() => collecting);
    signal.throwIfAborted();
    if (done === steps.length) return;
    if (failureFile) throw unpackError(JSON.parse(readFileSync(join(this.folder, failureFile), 'utf8')));
    const stage = done < 0 ? 'Starting Spark' : describeStep(steps[done]);
    throw new StoreError('FLOW_FAILED', `${stage} failed, and nothing was loaded. Spark ${failure ?? 'stopped early.'}`);
  }
}
