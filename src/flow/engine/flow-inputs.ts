// The files of a flow's sources: made by their jobs, found, and planned before any step starts.
import { StoreError } from '../../base/errors.js';
import { describe } from '../../base/options.js';
import { closeInputs, findInputs, nameOf, planRecords, WHOLE_LINES, type InputFile, type ReadSummary, type RecordOptions, type RecordPlan } from '../../input/index.js';
import { producedFrom } from '../../load/file-source.js';
import type { Produced } from '../../load/source.js';
import { describePipe, type Pipe } from '../pipe.js';
import { inOrder } from '../plan/graph.js';
import { describeStep, readingOf, type Plan, type Step } from '../plan/plan.js';
import { withBucketAdvice } from '../rollup/spec.js';
import type { FileReading } from '../sources.js';
import type { JobInput } from '../step/job.js';
import { runCommand } from './command.js';

interface FileStep {
  step: Step;
  reading: FileReading;
  files: InputFile[];
  read: RecordPlan;
}

export function planFiles({ paths, columns, rollup, options: { format, ...rest } }: FileReading, signal: AbortSignal): Promise<RecordPlan> {
  const options: RecordOptions = format === 'lines' ? { header: false, ...rest, format: 'tsv', sep: WHOLE_LINES } : { ...rest, format };
  const measures = columns.filter(({ type }) => type !== 'string').map(({ from }) => from);
  // A file sink writes a record of empty texts so. A roll-up must count as a load does, and a number cannot be empty.
  const keepsQuotedEmpty = !rollup && columns.every(({ type, isNullable }) => type === 'string' || isNullable);
  return planRecords(findInputs(paths, options), { ...options, signal }, { fields: columns.map(({ from }) => from), measures, keepsQuotedEmpty });
}

export class FlowInputs {
  private readonly plan: Plan;
  private readonly steps: FileStep[] = [];
  private reads = new Map<Step, RecordPlan>();

  constructor(plan: Plan) {
    this.plan = plan;
  }

  /** Runs the sources' jobs, finds their files and looks at how those start, so that an unknown field shows before any step. */
  async prepare(signal: AbortSignal): Promise<void> {
    for (const step of this.plan.steps) {
      const reading = readingOf(step);
      if (reading?.kind !== 'files') continue;
      if (reading.job) {
        const { command: [program, ...args], cwd, env } = reading.job;
        const failure = await runCommand(program, args, { cwd, env, signal });
        if (failure) throw new StoreError('FLOW_FAILED', `${describeStep(step)} failed, and nothing was loaded. Its job, ${program}, ${failure}`);
      }
      const read = await planFiles(reading, signal).catch((error: unknown) => Promise.reject(reading.rollup ? withBucketAdvice(error) : error));
      this.steps.push({ step, reading, read, files: read.parts.map(({ file }) => file) });
    }
  }

  /** The files that the ledger is to know, each once. */
  get counted(): InputFile[] {
    const files = this.steps.filter(({ reading }) => !reading.isLookup).flatMap((each) => each.files);
    return [...new Map(files.map((file) => [file.realPath, file])).values()];
  }

  get lookups(): InputFile[] {
    return this.steps.filter(({ reading }) => reading.isLookup).flatMap((each) => each.files);
  }

  /** Whether the counted files alone tell one run's data from another's. */
  get areAllFiles(): boolean {
    const counted = this.plan.steps.map(readingOf).filter((reading) => reading && !reading.isLookup);
    return counted.length > 0 && counted.every((reading) => reading!.kind === 'files');
  }

  get origins(): JobInput[] {
    const files = this.steps.flatMap((each) => each.files).map((file) => ({ key: file.realPath, fileName: nameOf(file) }));
    return [...files, ...this.plan.pipes.filter(({ kind }) => kind === 'source').map(({ name }) => ({ key: name }))];
  }

  /** The reading of the lookups, and of those counted files that are `wanted`. */
  readsOf(wanted: readonly InputFile[]): Map<Step, RecordPlan> {
    const paths = new Set(wanted.map(({ realPath }) => realPath));
    this.reads = new Map(this.steps.map(({ step, reading, read }) => {
      const parts = read.parts.filter(({ file }) => reading.isLookup || paths.has(file.realPath));
      if (parts.length < read.parts.length) this.refuseHalfAJoin(step);
      return [step, { ...read, parts }];
    }));
    return this.reads;
  }

  /** What the ledger and the receipt say of the files that those reads took. */
  factsOf(wanted: readonly InputFile[], summaries: Map<Step, ReadSummary>): Omit<Produced, 'outputs'> {
    const facts = { records: 0, badRecords: 0, assumed: [] as string[] };
    const byPath = new Map<string, Produced['files'][number]>();
    for (const { step, reading } of this.steps) {
      const { parts, assumed } = this.reads.get(step)!;
      const { files, records, badRecords } = producedFrom(summaries.get(step)!, assumed);
      parts.forEach(({ file }, index) => byPath.set(file.realPath, files[index]));
      facts.records += reading.isLookup ? 0 : records;
      facts.badRecords += badRecords;
      facts.assumed.push(...assumed);
    }
    return { ...facts, files: wanted.map(({ realPath }) => byPath.get(realPath)!) };
  }

  close(): void {
    closeInputs(this.steps.flatMap(({ files }) => files));
  }

  /** Leaving out the files that were counted before is right only if no new record could have matched theirs. */
  private refuseHalfAJoin({ pipes: [source] }: Step): void {
    const isCounted = (pipe: Pipe): boolean => pipe.operation.kind === 'source' && !pipe.operation.tap.reading.isLookup;
    const join = this.plan.pipes.find(({ kind, inputs }) =>
      kind === 'coGroup' && inOrder(inputs).includes(source) && inputs.every((side) => inOrder([side]).some(isCounted)));
    if (!join) return;
    throw new StoreError('LOAD_CONFLICT', `Files of the source ${describe(source.name)} were counted before, and without them ${describePipe(join)} ` +
      'would miss matches. If that source is a table to look things up in, give it { lookup: true }. Otherwise name only new files. Nothing was loaded.');
  }
}
