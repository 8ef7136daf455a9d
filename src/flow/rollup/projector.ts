// The map task of a roll-up: batches of bytes in, every projection's cells out, and no object for a record or a group.
import { MAX_QUALIFIER_BYTES, MAX_ROW_BYTES } from '../../base/limits.js';
import { identityOrder } from '../../base/sort-slices.js';
import { narrow } from '../../cell/amount.js';
import { CellMapper, MAX_BATCH_RECORDS, measuresOf, type FieldColumn, type RecordBatch } from '../../input/index.js';
import type { StepRun } from '../step/step-run.js';
import { packGroups, takeRanges, type Exchange, type PackedGroups } from './exchange.js';
import { GroupCells, rankValues } from './group-cells.js';
import { Groups, type Amounts } from './groups.js';
import { KeyColumn } from './key-column.js';
import type { RollupSpec } from './spec.js';
import { WallClock } from './time-buckets.js';

/** A key column keeps an id and a length in one word, and a slab's offsets are 31 bits. */
const MAX_MEMORY_BYTES = 1 << 30;

interface Projection {
  row: number[];
  /** The parts of the row and the qualifier, each once. */
  parts: number[];
  /** What it is summed from. A wider projection with the same first part is cut into the same ranges, so that sum can wait until after an exchange. */
  from: 'records' | 'any wider' | 'same range';
  /** What a load would do with these fields. It makes the Puts, and rejects the records whose keys are unfit. */
  mapper: CellMapper;
  target: number;
}

function isSource(wide: Projection, parts: readonly number[], from: Projection['from']): boolean {
  return parts.every((part) => wide.parts.includes(part)) && (from === 'same range' ? wide.parts[0] === parts[0] : wide.from !== 'same range');
}

export class Projector {
  private readonly run: StepRun;
  private readonly spec: RollupSpec;
  private readonly scale: number;
  private readonly clock: WallClock;
  /** Widest first, so that each comes after any that it can be derived from. */
  private readonly projections: Projection[];
  private readonly ones: Amounts;
  private readonly memoryBytes: number;
  private keys: KeyColumn[] = [];
  private groups: Groups[] = [];
  private hasFlushed = false;

  constructor(run: StepRun, spec: RollupSpec) {
    const { targets, taskMemoryBytes } = run.job.spec;
    const scale = targets[0].scale;
    const one = narrow(10n ** BigInt(scale));
    this.run = run;
    this.spec = spec;
    this.scale = scale;
    this.clock = new WallClock(spec.zone);
    this.ones = { units: new Float64Array(MAX_BATCH_RECORDS).fill(typeof one === 'number' ? one : NaN), rare: { get: () => one } };
    this.memoryBytes = Math.min(MAX_MEMORY_BYTES, taskMemoryBytes * (spec.put ? 0.5 : 0.75));
    this.projections = spec.projections.map(({ table, row }): Projection => ({
      row,
      parts: [...new Set([...row, spec.qualifier ?? row[0]])],
      from: 'records',
      mapper: new CellMapper({ row, qualifier: spec.qualifier, measures: spec.measures, scale, put: spec.put }),
      target: targets.findIndex((target) => target.table === table),
    })).sort((left, right) => right.parts.length - left.parts.length);
    for (const [index, projection] of this.projections.entries()) {
      const hasSource = (from: Projection['from']): boolean => this.projections.slice(0, index).some((wide) => isSource(wide, projection.parts, from));
      projection.from = (['same range', 'any wider'] as const).find(hasSource) ?? 'records';
    }
    this.reset();
  }

  async add(batch: RecordBatch): Promise<void> {
    const { spec, keys } = this;
    for (const key of keys) key.read(batch);
    if (spec.put) await this.mapPuts(batch);
    else this.sum(batch);
    const sizeBytes = [...keys, ...this.groups].reduce((sum, holder) => sum + holder.sizeBytes, 0);
    if (sizeBytes > this.memoryBytes) await this.flush();
  }

  /** Hands all groups to the tables' sinks, and starts afresh. */
  async flush(): Promise<void> {
    this.hasFlushed = true;
    this.derive('any wider');
    if (!this.spec.put) await this.emit();
    this.reset();
  }

  /** Ends a map task. `keep` is given where other threads read the rest of the input, and can take groups over. */
  async finish(keep: ((groups: PackedGroups) => void) | undefined): Promise<void> {
    if (!keep || this.hasFlushed || this.spec.put) return this.flush();
    this.derive('any wider');
    this.run.counts.recordsOut += this.groups.reduce((sum, { count, measureCount }) => sum + count * measureCount, 0);
    keep(packGroups(this.keys.map(({ values }) => values), this.groups));
  }

  /** Writes one range of the groups that the map tasks kept. */
  async writeRanges({ packs, ranges }: Exchange): Promise<void> {
    for (const pack of packs) {
      this.run.counts.recordsIn += takeRanges(pack, ranges, this.keys.map(({ values }) => values), this.groups);
      await this.run.context.pause();
    }
    await this.emit();
  }

  /** Sums narrow projections from the smallest wider one, whose groups are far fewer than the records. */
  private derive(from: 'any wider' | 'same range'): void {
    const { groups, projections } = this;
    for (const [index, projection] of projections.entries()) {
      if (projection.from !== from) continue;
      const wider = groups.filter((_, other) => other < index && isSource(projections[other], projection.parts, from));
      const source = wider.reduce((best, next) => (next.count < best.count ? next : best));
      groups[index].addSums(source.keyColumns(), this.keys.map(({ values }) => values.count), source.sums, identityOrder(source.count));
    }
  }

  private async emit(): Promise<void> {
    const { run } = this;
    this.derive('same range');
    const parts = this.keys.map(({ values }) => rankValues(values));
    for (const [index, { row, target }] of this.projections.entries()) {
      run.counts.recordsOut += await run.output.addRun(target, new GroupCells(this.groups[index], row, this.spec, parts).batches());
    }
  }

  private reset(): void {
    this.keys = this.spec.parts.map((part) => new KeyColumn(part, this.clock));
    this.groups = this.projections.map(({ parts }) => new Groups(parts, this.spec.measures.length));
  }

  private sum(batch: RecordBatch): void {
    const { keys } = this;
    if (this.projections.some((projection) => this.mayBeUnfit(projection))) this.checkAll(batch);
    let measures = this.spec.measures.map(({ column }) => (column === undefined ? this.ones : measuresOf(batch, column, this.scale)));
    if (batch.rejectedCount > 0) measures = measures.map((amounts) => withoutRejected(amounts, batch));
    const columns = keys.map(({ ids }) => ids);
    const valueCounts = keys.map(({ values }) => values.count);
    for (const [index, { from }] of this.projections.entries()) {
      if (from === 'records') this.groups[index].addRecords(columns, valueCounts, measures, batch.count);
    }
  }

  /** Puts are not summed. */
  private async mapPuts(batch: RecordBatch): Promise<void> {
    const columns = this.checkAll(batch);
    for (const { mapper, target } of this.projections) {
      const cells = mapper.map(batch, columns);
      this.run.counts.recordsOut += cells.count;
      await this.run.output.cells(target, this.memoryBytes / this.projections.length).add(cells);
    }
  }

  /** A record that is bad for one projection is left out of all. */
  private checkAll(batch: RecordBatch): FieldColumn[] {
    const columns = this.keys.map((key) => key.asField(batch.count));
    for (const { mapper } of this.projections) mapper.check(batch, columns);
    return columns;
  }

  private mayBeUnfit({ row }: Projection): boolean {
    const { keys, spec } = this;
    if (spec.qualifier !== undefined && keys[spec.qualifier].longestBytes > MAX_QUALIFIER_BYTES) return true;
    const longestBytes = row.reduce((sum, part) => sum + keys[part].longestBytes, row.length - 1);
    return longestBytes > MAX_ROW_BYTES || (row.length > 1 && row.some((part) => keys[part].hasNul));
  }
}

function withoutRejected({ units, rare }: Amounts, { rejected }: RecordBatch): Amounts {
  return { units: units.map((value, record) => (rejected[record] ? NaN : value)), rare: { get: (record) => (rejected[record] ? undefined : rare.get(record)) } };
}
